"""The form rules, through `select_prose`."""

import textwrap

import pytest

from mgc_jax.text.blocks import Block
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import select_prose
from tests.text.documents import (
    NOTES,
    PARAGRAPHS,
    PLAIN_ESSAY,
    PROMPT,
    QUOTATION,
    REFERENCES,
    build_blocks,
    get_word_counts,
    select_normalised,
)

BEFORE, AFTER = PARAGRAPHS[0], f"{PARAGRAPHS[2]}\n\n{PARAGRAPHS[3]}"
LINES = textwrap.wrap(normalise(PLAIN_ESSAY), 50)
CODE = """import csv

def count_rows(path):
    rows = list(csv.reader(open(path)))
    return len(rows)"""


@pytest.mark.parametrize(
    ("kind", "insertion"),
    [
        ("code", CODE),
        ("code", f"```python\n{CODE}\n```"),
        ("code", "for (int i = 0; i < n; i++) {\n  total += visits[i];\n}"),
        ("code", "| Year | Visits |\n|---|---|\n| 2018 | 1,200 |\n| 2019 | 1,680 |"),
        ("code", "Year\tVisits\tTown\n2018\t1,200\tLeeds\n2019\t1,680\tYork"),
        ("code", "Leeds 1,200 14%\nYork 1,680 40%"),
        ("code", f"![chart](data:image/png;base64,{'iVBORw0KGgo+/' * 90}==)"),
        ("code", f"![][image1]\n\n[image1]: <data:image/png;base64,{'iVBORw0KGgo+/' * 90}>"),
        ("hidden", f"<!-- {QUOTATION}\n\nAnd more. -->"),
        ("hidden", "[//]: # (nobody sees this remark)"),
        ("front_matter", "## What would it cost?"),
        ("front_matter", "**The cost**"),
        ("front_matter", "II. THE COST\n\nStaff and Heating"),
        ("front_matter", "Figure 1. Visits to the library by hour of the day."),
        ("front_matter", "Page 2 of 3"),
        ("quotation", "> Be quiet, and read.\n\n— A sign on the door"),
        ("quotation", f"“{QUOTATION}” (Okafor, 2021, p. 4)."),
        ("quotation", f"‘{QUOTATION}’"),
        ("quotation", f'"{QUOTATION}\n\n"It is "free" as well."'),
        ("quotation", textwrap.indent(textwrap.fill(QUOTATION), "\t")),
        ("references", "\n".join(REFERENCES["harvard"])),
    ],
    ids=range(21),
)
def test_insertion_is_excluded(kind, insertion):
    prose = select_prose(f"{BEFORE}\n\n{insertion}\n\n{AFTER}")
    assert normalise(prose.text) == normalise(f"{BEFORE} {AFTER}")
    assert set(get_word_counts(prose)) == {kind}


@pytest.mark.parametrize(
    "insertion",
    [
        "Okafor (2021) argues that evening visits doubled. Berg (2018) disagrees.",
        "However, Maya. That was in 2019, and it is over.",
        "In Leeds, York and Hull, the libraries closed in 2019.",
        "J. K. Rowling, who wrote in cafes until 1997, would have liked it.",
        "There are three reasons:\n\n1. It is warm.\n2. It is free.\n3. It is quiet.",
        "We need:\n- longer hours\n- more chairs\n- a kettle",
        "The lamps go out\nThe doors are shut\nThe books all sleep\nAnd so do I\nUntil the morning",
        "12 people came on Monday, and they stayed until the end.",
        "Why does this matter?",
        "It didn't.",
        "Note: this is how I see it.",
        "The students' union and the teachers' union have met since the '90s, by the 6\" step.",
        f'"{QUOTATION[:-1]}," she said.',
        f'"Are you coming?"\n\n"Not yet," Tom said.\n\n"{QUOTATION}"\n\n"Fine."',
        f"```\n{QUOTATION}\n```",
        f"My reasoning is simple:\n\n{QUOTATION}",
        "A comment opens with `<!--` and closes with `-->` in a page.",
    ],
    ids=range(17),
)
def test_prose_is_kept(insertion):
    text = f"{BEFORE}\n\n{insertion}\n\n{AFTER}"
    assert select_normalised(text) == normalise(text)


@pytest.mark.parametrize(
    "text",
    [
        f"Dear Councillor,\n\n{PLAIN_ESSAY}\n\nYours sincerely,\nMaya Lindqvist",
        f"{PLAIN_ESSAY}\n\nAnd another thing that I",
        PLAIN_ESSAY.replace("\n\n", "\n\t"),
        "\n".join(LINES),
        "\n\n".join(LINES),
        "\n".join(textwrap.wrap(PLAIN_ESSAY.lower().replace(".", ""), 30)),
        "---\nNote: this is how I begin my essay.\n\nFirst paragraph.\n\n---\nSecond part.",
        f"<!-- {PLAIN_ESSAY}",
    ],
    ids=range(8),
)
def test_document_is_unchanged(text):
    assert select_prose(text).text == text


@pytest.mark.parametrize(
    "header",
    [
        "---\ntitle: Open late\ntags:\n  - libraries\n---",
        f"Prompt: {PROMPT}",
        f"Maya Lindqvist\n\nEssay question\n\n{PROMPT}",
        "Libraries are closing. Write a short essay in which you argue for or against this.",
        "Contents\nIntroduction ........ 1\nThe cost ........ 2",
    ],
    ids=range(5),
)
def test_header_is_excluded(header):
    assert select_normalised(f"{header}\n\n{PLAIN_ESSAY}") == normalise(PLAIN_ESSAY)


@pytest.mark.parametrize(
    "lines",
    [
        [f"{n % 8 + 1} {line}" for n, line in enumerate(LINES)],
        [f"{n:<4}{line}" if n % 5 == 0 else f"    {line}" for n, line in enumerate(LINES, 1)],
        [f"{line:60}{n}" for n, line in enumerate(LINES, 1)],
        [f"{n}\n{line}" for n, line in enumerate(LINES, 1)],
        [*LINES[:5], "", "- 1 -", "\f", *LINES[5:], "- 2 -"],
        ["Lindqvist 1", *LINES[:9], "Lindqvist 2", *LINES[9:]],
        [*LINES[:4], "\fLindqvist 2", *LINES[4:]],
    ],
    ids=range(7),
)
def test_line_and_page_numbers_are_excluded(lines):
    assert select_normalised("\n".join(lines)) == normalise(PLAIN_ESSAY)


@pytest.mark.parametrize(
    ("markers", "labels"),
    [
        (["1", "2"], ["1 ", "2 "]),
        (["1", "2"], ["Notes\n1. ", "2. "]),
        (["¹", "²"], ["¹", "² "]),
        (["[1]", "[2]"], ["[1] ", "[2] "]),
        (["[^bus]", "[^2]"], ["[^bus]: ", "[^2]: "]),
    ],
)
def test_notes_and_their_markers_are_excluded(markers, labels):
    body = PLAIN_ESSAY.replace("bus.", f"bus.{markers[0]}").replace("paid,", f"paid,{markers[1]}")
    prose = select_prose(f"{body}\n\n{labels[0]}{NOTES[0]}\n{labels[1]}{NOTES[1]}")
    assert normalise(prose.text) == normalise(PLAIN_ESSAY)
    assert set(get_word_counts(prose)) == {"footnote"}


def test_numbered_notes_after_the_essay_need_no_markers():
    assert select_normalised(f"{PLAIN_ESSAY}\n1 {NOTES[0]}\n2 {NOTES[1]}") == normalise(PLAIN_ESSAY)


def test_note_at_the_foot_of_a_page_does_not_take_the_next_page():
    first_page = "\n".join(LINES[:6]).replace("bus.", "bus.1")
    text = f"{first_page}\n1 {textwrap.fill(NOTES[0], 50)}\n\f" + "\n".join(LINES[6:])
    assert select_normalised(text) == normalise(PLAIN_ESSAY)


@pytest.mark.parametrize("style", REFERENCES)
@pytest.mark.parametrize("heading", ["References ", ""])
def test_references_in_a_single_line_are_excluded(style, heading):
    text = f"{normalise(PLAIN_ESSAY)} {heading}{' '.join(REFERENCES[style])}"
    assert select_normalised(text) == normalise(PLAIN_ESSAY)


def test_hanging_indents_are_references():
    entries = [textwrap.fill(x, 60, subsequent_indent="     ") for x in REFERENCES["apa"]]
    prose = select_prose("\n".join([PLAIN_ESSAY, "", "Bibliography", *entries]))
    assert normalise(prose.text) == normalise(PLAIN_ESSAY)
    assert set(get_word_counts(prose)) == {"references"}


def test_table_keeps_its_sentences_and_loses_its_figures():
    cells = [("table", cell) for cell in ("Year", "Visits per day", "2019", "1,680", PARAGRAPHS[3])]
    text, blocks = build_blocks([("paragraph", BEFORE), *cells])
    assert select_normalised(text, blocks) == f"{BEFORE} {PARAGRAPHS[3]}"


def test_note_inside_a_paragraph_is_excluded():
    text = f"{BEFORE} {NOTES[0]} {AFTER}"
    note = Block(len(BEFORE) + 1, len(BEFORE) + 1 + len(NOTES[0]), "footnote")
    assert select_normalised(text, [note]) == normalise(f"{BEFORE} {AFTER}")


def test_comment_syntax_is_visible_text_in_a_document_with_blocks():
    text, blocks = build_blocks([("paragraph", f"{BEFORE} <!-- {PARAGRAPHS[3]} -->")])
    assert select_prose(text, blocks).text == text


def test_document_of_only_code_is_left_to_the_eligibility_check():
    assert select_prose(CODE).text == CODE
