import io
import json
import textwrap
import zipfile

import pytest

from mgc_jax.data.detector.readers.registry import READERS
from mgc_jax.data.detector.samples import Snapshot
from mgc_jax.data.detector.sources import Repository
from tests.data.detector.factories import make_prose, make_source

BODY = make_prose("body", 80)
OTHER = make_prose("must not be read", 80)
EXPECTED = f"{BODY} I kept my notes."


def make_zip(name, text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, text)
        archive.writestr("speeches/README", OTHER)
    return buffer.getvalue()


def read_samples(reader, path, content):
    if isinstance(content, dict):
        content = json.dumps(content)
    files = {path: content if isinstance(content, bytes) else content.encode()}
    repository = Repository(name="owner/osbooks-physics", commit="abc")
    source = make_source(group_pattern="[^_]+$")
    return list(READERS[reader](Snapshot(source, repository, files)))


# (reader, path, content, expected group); a group of None stands for the path.
CASES = [
    (
        "markdown",
        "a.md",
        f"\ufeff---\r\n\r\n{OTHER}\r\n\r\n---\r\n\r\n{BODY} I *kept* [my notes](a_(b))[^1].\r\n\r\n"
        f"```\n\n{OTHER}\n\n```\n\n> {OTHER}\n\n- {OTHER}",
        None,
    ),
    ("markdown", "contents.lr", f"{OTHER}\n\nbody:\n{EXPECTED}", None),
    (
        "personal_posts",
        "a.html",
        f"<p>{BODY} I <em>kept</em> m&#121; notes.</p><blockquote>\n\n{EXPECTED}\n\n</blockquote>"
        f"<p>{OTHER}</p><h2>Next</h2><p>{EXPECTED} I used my Python code.</p>",
        None,
    ),
    ("essay_posts", "a.md", f"+++\n\n{OTHER}\n\n+++\n{EXPECTED}", None),
    ("story_posts", "a.md", f"{BODY} <aside>{OTHER}</aside>I kept my notes.", None),
    (
        "restructured_text",
        "pep.rst",
        f"{OTHER}\n\n{BODY} I ``kept`` my notes [1]_.\n\n    {OTHER}\n\nCopyright: public domain",
        None,
    ),
    (
        "latex",
        "a.tex",
        rf"\chapterwithauthor{{A}}{{B}}\section*{{C}}{BODY} I \emph{{kept}} my~notes\footnote{{D}}."
        rf"\begin{{quote}}{OTHER}\end{{quote}}",
        None,
    ),
    (
        "acl_anthology",
        "a.xml",
        f"<c><volume><paper><abstract>{BODY} I <i>kept</i> my notes.</abstract><url>P1</url>"
        f"</paper><paper><abstract><tex-math/>{OTHER}</abstract></paper></volume></c>",
        "P1",
    ),
    (
        "amalgum",
        "out/academic/a.xml",
        f'<text sourceURL="u"><p>{BODY} I kept my notes [3].</p>'
        f"<p>{OTHER} It is shown in .</p></text>",
        "u",
    ),
    (
        "cnxml",
        "modules/m1/index.cnxml",
        f'<document xmlns="urn:cnxml"><content><para>{BODY} I <footnote>No.</footnote>kept my '
        f'notes.</para><section class="review-questions"><para>{OTHER}</para></section>'
        f"<para>{OTHER}<link/></para></content></document>",
        "physics/m1",
    ),
    (
        "jats",
        "a.xml",
        f"<article><permissions>Creative Commons</permissions><body><sec><p>{EXPECTED}</p>"
        f"<p>{OTHER}<inline-formula/></p><fig><p>{OTHER}</p></fig></sec></body></article>",
        None,
    ),
    (
        "epub_prose",
        "a.xhtml",
        f'<html xmlns="urn:xhtml" xmlns:epub="http://www.idpf.org/2007/ops"><p>{BODY} I kept'
        f'<a epub:type="noteref">1</a> my notes.</p><blockquote><p>{OTHER}</p></blockquote></html>',
        "osbooks-physics",
    ),
    (
        "epub_poems",
        "a.xhtml",
        '<html xmlns:epub="http://www.idpf.org/2007/ops"><article epub:type="z3998:poem"><h2>A</h2>'
        f"<p><span>{EXPECTED}</span><br/></p></article><p><span>{OTHER}</span></p></html>",
        "osbooks-physics",
    ),
    ("paragraph_lines", "Draft1/draft_12.txt", f"A title\n{EXPECTED}\n", "12"),
    ("wrapped_reports", "a.txt", f"Summary\n{textwrap.fill(EXPECTED, 67)}\n\n", None),
    (
        "zipped_speeches",
        "a.zip",
        make_zip("speeches/1901-A.txt", f"{BODY} [Applause.] I kept my notes."),
        "speeches/1901-A.txt",
    ),
    (
        "f1000rd",
        "data/itg/1-22/v1.json",
        {
            "nodes": [
                {"ntype": "title", "content": OTHER},
                {"ntype": "p", "content": EXPECTED},
                {"ntype": "p", "content": f"I confirm that I read it. {OTHER}"},
            ]
        },
        "1-22",
    ),
    ("peerread", "a.json", {"reviews": [{"comments": f"- Strengths:\n{EXPECTED}"}]}, None),
    ("pubmedqa", "a.json", {"7": {"CONTEXTS": [BODY], "LONG_ANSWER": "I kept my notes."}}, "7"),
    ("squad", "a.json", {"data": [{"title": "T", "paragraphs": [{"context": EXPECTED}]}]}, "T"),
]


@pytest.mark.parametrize(("reader", "path", "content", "group"), CASES, ids=[c[0] for c in CASES])
def test_reader_extracts_only_the_prose(reader, path, content, group):
    samples = read_samples(reader, path, content)
    assert [(s.text, s.group, s.task) for s in samples] == [(EXPECTED, group or path, "human")]


@pytest.mark.parametrize(
    ("reader", "content"),
    [
        ("restructured_text", f"PEP: 1\n\n{BODY}\n\nCopyright: all rights reserved"),
        (
            "jats",
            f"<a><permissions>All rights reserved</permissions><body><p>{BODY}</p></body></a>",
        ),
    ],
    ids=["pep", "article"],
)
def test_document_without_an_open_licence_is_skipped(reader, content):
    assert read_samples(reader, "a", content) == []


def test_squality_takes_two_summaries_per_question():
    responses = [{"response_text": f"Summary  {n}."} for n in range(4)]
    questions = [{"question_text": "Why?", "responses": responses}]
    story = {"metadata": {"passage_id": "9"}, "questions": questions}
    samples = read_samples("squality", "a.jsonl", story)
    assert len(set(samples)) == 2
    assert {(s.text, s.group) for s in samples} < {(f"Summary {n}.", "9") for n in range(4)}
