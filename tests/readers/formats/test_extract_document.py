"""One submission, saved by LibreOffice and pdfLaTeX, and files that cannot be read."""

import io
import zipfile

import pytest

from mgc_jax.errors import UserError
from mgc_jax.readers.formats import DOCUMENT_SUFFIXES, extract_document
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import select_prose
from tests.readers.formats.reading import FIXTURES, get_blocks, read_blocks, read_fixture

SUBMISSIONS = [f"submission.{suffix}" for suffix in ("docx", "odt", "rtf", "html", "pdf", "tex")]
SUBMISSIONS.append("submission_latex.pdf")


@pytest.mark.parametrize("name", SUBMISSIONS)
def test_every_format_has_the_same_blocks(name):
    blocks = get_blocks(read_fixture(name))
    assert [block for block in blocks if block[0] != "hidden"] == [
        ("heading", "On Tea"),
        (
            "paragraph",
            "A well-known café is an example of “good taste” in Northumbria, and the people who "
            "live near it have defended it against every plan to replace it with something more "
            "profitable. One of them wrote:",
        ),
        (
            "quotation",
            "We came for the tea and stayed for the talk, which went on until the owner put the "
            "chairs on the tables and turned out the lights.",
        ),
        ("paragraph", "It closed in May."),  # white on a dark background
        ("footnote", "The plans are in the county archive."),
    ]
    assert " ".join(text for kind, text in blocks if kind == "hidden") == "White words. Tiny words."


@pytest.mark.parametrize("name", SUBMISSIONS)
def test_blocks_are_disjoint_and_cover_the_text(name):
    extraction = read_fixture(name)
    end = 0
    for block in extraction.blocks:
        assert end <= block.start < block.end
        assert not extraction.text[end : block.start].strip()
        end = block.end
    assert end == len(extraction.text)


def test_footnotes_leave_the_same_prose_in_docx_and_pdf():
    docx, pdf = (
        normalise(select_prose(extraction.text, extraction.blocks).text)
        for extraction in map(read_fixture, ("footnotes.docx", "footnotes.pdf"))
    )
    assert docx == pdf
    assert docx.endswith("more humane for generations to come.")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("suffix", "source"),
    [
        (".txt", "A café of “good taste”.\r\n\r\nIt closed in May."),
        (".md", "A *café* of “good taste”.\r\n\r\nIt closed in May."),
        (".html", "<p>A <b>caf</b>&eacute; of\r\n“good taste”.<p>It closed in May."),
        (".tex", "A \\emph{café} of\r\n“good taste”.\r\n\r\nIt closed in May."),
    ],
)
def test_text_formats_are_read_in_any_encoding(suffix, source, encoding):
    text = extract_document(source.encode(encoding), suffix, "essay").text
    assert normalise(text) == 'A café of "good taste." It closed in May.'


def test_plain_text_has_no_blocks():
    assert read_blocks("# Title\n\n> Quoted.", ".txt") == []


def make_oversized_docx():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(65 * 2**20))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "make_data", "cause"),
    [
        (".docx", lambda: b"PK not really", "is damaged"),
        (".docx", lambda: bytes.fromhex("d0cf11e0a1b11ae1"), "is encrypted"),
        (".docx", make_oversized_docx, "unpacks to more than the limit of 64 MB"),
        (".docx", (FIXTURES / "submission.odt").read_bytes, "holds no Word document"),
        (".odt", (FIXTURES / "submission.docx").read_bytes, "holds no OpenDocument text"),
        (".pdf", lambda: b"%PDF-1.4 cut", "is damaged"),
        (".rtf", lambda: b"An essay.", "RTF header"),
        (".rtf", lambda: rb"{\rtf1 An ess", "ends inside an RTF group"),
        (".rtf", lambda: rb"{\rtf1" + b"{" * 2000, "limit of 1,000"),
        (".html", lambda: b"<div>" * 20_000, "limit of 10,000"),
        (".tex", lambda: b"{" * 5000, "too deeply"),
        (".md", lambda: bytes(65 * 2**20), "limit of 64 MB"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_name_and_cause(suffix, make_data, cause):
    with pytest.raises(UserError, match=f"^essay .*{cause}"):
        extract_document(make_data(), suffix, "essay")


@pytest.mark.parametrize(
    "suffix", sorted(set(DOCUMENT_SUFFIXES) - {".docx", ".odt", ".pdf", ".rtf"})
)
def test_an_empty_text_file_has_no_text(suffix):
    assert extract_document(b"", suffix, "essay").text == ""
