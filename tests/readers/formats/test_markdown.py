import pytest

from tests.readers.formats.reading import get_blocks, read_blocks, read_fixture


def test_paragraphs_between_rules_are_not_front_matter():
    assert get_blocks(read_fixture("front_matter.md")) == [
        ("paragraph", "Note: this is how I begin my essay."),
        ("paragraph", "First paragraph of the essay."),
        ("paragraph", "Second part."),
    ]


def test_an_embedded_image_leaves_no_text():
    assert read_fixture("embedded_image.md").text.endswith("without thinking of her.")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "---\ntitle: Tea\ntags:\n  - a\n---\nBody",
            [("front_matter", "title: Tea\ntags:\n  - a"), ("paragraph", "Body")],
        ),
        ("<!-- two words -->\n\nBody", [("hidden", "two words"), ("paragraph", "Body")]),
        ("Body\n\n[//]: # (two words)", [("paragraph", "Body"), ("hidden", "two words")]),
        ("Body[^a].\n\n[^a]: Note.", [("paragraph", "Body."), ("footnote", "Note.")]),
        ("# A\n> b\n\n```\nc\n```", [("heading", "A"), ("quotation", "b"), ("code", "c")]),
        (
            "\tAn indented [first](http://a.example) line.",
            [("paragraph", "An indented first line.")],
        ),
        ("| A |\n|---|\n| 1 |", [("table", "A"), ("table", "1")]),
    ],
)
def test_syntax_decides_the_blocks(source, expected):
    assert read_blocks(source, ".md") == expected
