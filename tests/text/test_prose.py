import json
import lzma
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgc_jax.text.blocks import Block
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import Exclusion, select_prose
from tests.text.documents import (
    COVERS,
    ESSAY,
    PARAGRAPHS,
    PLAIN_ESSAY,
    PROMPT,
    QUOTATION,
    REFERENCES,
    build_blocks,
    build_submission,
    get_word_counts,
    render_plain_text,
    select_normalised,
)

PLAIN_PARAGRAPHS = PLAIN_ESSAY.split("\n\n")
LAYOUTS = {
    "blank lines": {},
    "one paragraph per line": {"separator": "\n"},
    "unindented": {"separator": "\n", "indent": ""},
    "markdown": {"indent": "> "},
    **{f"wrapped at {width}": {"width": width} for width in (60, 72, 80, 100)},
    **{f"page of {width}": {"width": width, "separator": "\n"} for width in (65, 80, 95)},
}


@pytest.mark.parametrize("style", REFERENCES)
@pytest.mark.parametrize("cover", COVERS)
@pytest.mark.parametrize("heading", ["References", ""])
class TestSubmissionEqualsBareEssay:
    def test_blocks(self, cover, style, heading):
        text, blocks = build_blocks(build_submission(cover, style, heading))
        assert select_normalised(text, blocks, [PROMPT]) == normalise(ESSAY)

    def test_plain_text(self, cover, style, heading):
        for name, layout in LAYOUTS.items():
            text = render_plain_text(build_submission(cover, style, heading), **layout)
            assert select_normalised(text, (), [PROMPT]) == normalise(ESSAY), name

    def test_numbered_lines_with_windows_line_ends(self, cover, style, heading):
        lines = render_plain_text(build_submission(cover, style, heading), width=80).split("\n")
        text = "\r\n".join(f"{number:3} {line}" for number, line in enumerate(lines, 1))
        assert select_normalised(text, (), [PROMPT]) == normalise(ESSAY)


def test_bare_essay_is_unchanged():
    for text in (ESSAY.replace("way:", "way."), PLAIN_ESSAY, normalise(ESSAY), ""):
        assert select_prose(text) == (text, (), (), ())


def test_reports_word_counts_by_kind():
    parts = [
        ("heading", "Open Late"),
        ("paragraph", PLAIN_ESSAY),
        ("quotation", "Be quiet, please."),
    ]
    text, blocks = build_blocks(parts)
    prose = select_prose(text, blocks)
    assert prose.excluded == (Exclusion("quotation", 3), Exclusion("front_matter", 2))
    assert [text[start:end] for start, end, _ in prose.excluded_ranges] == [
        parts[0][1],
        parts[2][1],
    ]
    assert prose.warnings == ()


@pytest.mark.parametrize("whole_document", [False, True])
def test_hidden_text_is_always_excluded_with_a_warning(whole_document):
    text = f"Short and {PLAIN_ESSAY} visible."
    blocks = [Block(0, len(text), "paragraph"), Block(10, len(text) - 9, "hidden")]
    prose = select_prose(text, blocks, whole_document=whole_document)
    assert normalise(prose.text) == "Short and visible."
    assert f"hidden text ({len(PLAIN_ESSAY.split())} words)" in prose.warnings[0]


def test_whole_document_excludes_only_the_given_passages():
    text, blocks = build_blocks(build_submission("apa", "apa"))
    prose = select_prose(text, blocks, [PROMPT], whole_document=True)
    assert prose.text == text.replace(PROMPT, " " * len(PROMPT))


@pytest.mark.parametrize(
    "kind", ["quotation", "code", "table", "heading", "footnote", "references", "front_matter"]
)
def test_essay_in_any_block_kind_is_scored(kind):
    parts = [("heading", "Open Late"), *[(kind, paragraph) for paragraph in PLAIN_PARAGRAPHS]]
    parts += [("paragraph", entry) for entry in REFERENCES["apa"]]
    assert select_normalised(*build_blocks(parts)) == normalise(PLAIN_ESSAY)


@pytest.mark.parametrize(
    "text",
    [
        f'"{PLAIN_ESSAY}"',
        f"“{PLAIN_ESSAY}”",
        f'"{normalise(PLAIN_ESSAY)}"',
        "\n\n".join(f"“{paragraph}”" for paragraph in PLAIN_PARAGRAPHS),
        "\n\n".join(f"“{paragraph}" for paragraph in PLAIN_PARAGRAPHS) + "”",
        "\n>\n".join(f"> {paragraph}" for paragraph in PLAIN_PARAGRAPHS),
        "\n\n".join(f"# {paragraph}" for paragraph in PLAIN_PARAGRAPHS),
        "\n\n".join(f"    {paragraph}" for paragraph in PLAIN_PARAGRAPHS),
        "\n".join(f"| {paragraph} |" for paragraph in PLAIN_PARAGRAPHS),
        f"```text\n{PLAIN_ESSAY}\n```",
        f"References\n\n{PLAIN_ESSAY}",
        f"Works Cited\n{REFERENCES['mla'][0]}\n{PLAIN_ESSAY}\n{REFERENCES['mla'][2]}",
    ],
    ids=range(12),
)
def test_essay_in_any_plain_text_format_is_scored(text):
    assert select_normalised(text) == normalise(PLAIN_ESSAY)


def test_essay_behind_a_citation_or_note_label_is_scored():
    essay = normalise(PLAIN_ESSAY)
    for label in ("References\nOkafor, N. (2021). ", "See the note.[^1]\n\n[^1]: "):
        assert select_normalised(label + essay).endswith(essay)


def test_short_frame_does_not_hide_a_quoted_essay():
    prose = select_prose(f'This is what I have to say about the library, in full: "{PLAIN_ESSAY}"')
    assert normalise(prose.text).endswith(normalise(PLAIN_ESSAY))


def test_restored_quotation_has_a_warning():
    prose = select_prose(*build_blocks([("quotation", PLAIN_ESSAY)]))
    assert "formatted as quotations were scored" in prose.warnings[0]


def test_author_is_scored_beside_a_longer_quotation_with_a_warning():
    prose_text = f"{PARAGRAPHS[0]} {PARAGRAPHS[3]} A chatbot gave me this:"
    prose = select_prose(f'{prose_text} "{QUOTATION} {QUOTATION} {QUOTATION}"')
    assert normalise(prose.text) == prose_text
    assert get_word_counts(prose) == {"quotation": 3 * len(QUOTATION.split())}
    assert "words were not scored" in prose.warnings[0]


def test_reference_list_alone_leaves_no_prose():
    assert select_normalised("\n".join(REFERENCES["apa"] + REFERENCES["mla"])) == ""


FRAGMENTS = [
    *"\n\r\f\t\0 \"“”'>#|1¹.:",
    *["\n\n", "```\n", "<!--", "-->", "[^1]", "[^1]: ", "References\n", "2 ", "---\n", "word "],
    *[PROMPT, QUOTATION, REFERENCES["apa"][0], REFERENCES["ieee"][0], "Name: A\n", "x = 1\n"],
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join))
def test_only_the_reported_ranges_change(text):
    prose = select_prose(text, exclude_texts=[PROMPT, "", "word"])
    expected, previous_end = list(text), 0
    for start, end, _ in prose.excluded_ranges:
        assert previous_end <= start < end <= len(text)
        expected[start:end] = [
            x if x in "\n\r\f\v\x85\u2028\u2029" else " " for x in text[start:end]
        ]
        previous_end = end
    assert prose.text == "".join(expected)


@pytest.mark.skipif("MGC_DATA_DIR" not in os.environ, reason="needs MGC_DATA_DIR")
def test_validation_split_loses_under_half_a_percent_of_each_class():
    word_counts, kept_counts = [0, 0], [0, 0]
    with lzma.open(Path(os.environ["MGC_DATA_DIR"]) / "detector/validation.jsonl.xz") as file:
        for row in map(json.loads, file):
            word_counts[row["label"]] += len(row["text"].split())
            kept_counts[row["label"]] += len(select_prose(row["text"]).text.split())
    assert kept_counts[0] > 0.995 * word_counts[0]
    assert kept_counts[1] > 0.995 * word_counts[1]
