import pytest

from mgc_jax.readers.formats import extract_document
from tests.readers.formats.reading import get_blocks, read_blocks, read_fixture


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("omitted_body.html", "Title\n\nThe essay.\n\nFooter line."),
        ("no_head_end.html", "The essay."),
        ("empty_main.html", "The essay."),
        ("after_html_end.html", "First part.\n\nSecond part."),
        ("depth_3000.html", "Start.\n\nDeep.\n\nEnd."),
    ],
)
def test_the_text_is_what_a_browser_shows(name, expected):
    extraction = read_fixture(name)
    assert extraction.text == expected
    assert {block.kind for block in extraction.blocks} <= {"paragraph", "heading"}


def test_undisplayed_elements_are_hidden():
    assert get_blocks(read_fixture("display_none.html")) == [
        ("paragraph", "Visible."),
        ("hidden", "Hidden one."),
        ("hidden", "Hidden two."),
    ]


@pytest.mark.parametrize(
    ("style_sheet", "expected"),
    [
        (".a { display: none }", "hidden"),
        ("div { visibility: hidden }", "hidden"),
        ("div { visibility: hidden } p { visibility: visible }", "paragraph"),
        ("div { opacity: 0 }", "hidden"),
        ("div { font-size: 10% }", "hidden"),
        ("div { font-size: 0 } p { font: 12pt/1.2 serif }", "paragraph"),
        ("p::before, p { color: hsl(0 0% 100%) }", "hidden"),
        ("p { color: transparent }", "hidden"),
        (":root { --ink: #fff } p { color: var(--ink) }", "hidden"),
        ("p { color: white } body { background: #123 }", "paragraph"),
        ("p { color: white } div { background: url(a.png) }", "paragraph"),
        ("p { position: absolute; left: -9999px }", "hidden"),
        ("div { height: 0; overflow: hidden }", "hidden"),
        ("p { clip: rect(0, 0, 0, 0) }", "hidden"),
        ("#b { display: block } .a { display: none }", "paragraph"),
        ("#b { display: block } p { display: none !important }", "hidden"),
        ("@media screen { p { display: none } }", "hidden"),
        ("@media print { p { display: none } }", "paragraph"),
    ],
)
def test_the_cascade_decides_what_is_hidden(style_sheet, expected):
    page = f"<style>{style_sheet}</style><div><p class=a id=b>Text.</p></div>"
    assert read_blocks(page, ".html") == [(expected, "Text.")]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            "<p>A <!-- two words --> b<script>run()</script><!--[if mso]> x y <![endif]-->",
            [("paragraph", "A"), ("hidden", "two words"), ("paragraph", "b")],
        ),
        (
            "<nav>Home</nav><main>The whole essay.</main><footer>Legal</footer>",
            [
                ("front_matter", "Home"),
                ("paragraph", "The whole essay."),
                ("front_matter", "Legal"),
            ],
        ),
        (
            "<main>A</main><p>The whole essay.",
            [("paragraph", "A"), ("paragraph", "The whole essay.")],
        ),
        (
            '<p><a href="#ftnt_ref1">[1]</a> Note<p>Body<sup><a href="#ftnt1">[1]</a></sup>',
            [("paragraph", "Body"), ("footnote", "Note")],
        ),
        (
            "<blockquote><p>A</blockquote><pre>b\n  c</pre><table><td>d<td>e",
            [("quotation", "A"), ("code", "b\n  c"), ("table", "d"), ("table", "e")],
        ),
    ],
)
def test_markup_decides_the_blocks(page, expected):
    assert read_blocks(page, ".html") == expected


def test_white_letters_between_words_leave_a_space():
    page = b"<p>One<font color=white>x</font>two"
    assert extract_document(page, ".html", "essay").text == "Onex two"
