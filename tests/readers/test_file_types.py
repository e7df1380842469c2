import pytest

from mgc_jax.errors import UserError
from mgc_jax.readers.file_types import identify_file
from mgc_jax.readers.input_file import InputFile

ESSAY = b"We walked to the river after school and talked about the week. " * 2


def detect_suffix(name, content):
    return identify_file(InputFile(name, name, content), ["text", "human", "machine"])[1]


@pytest.mark.parametrize(
    ("name", "content", "expected_suffix"),
    [
        ("essay", b"BMW makes cars.", ".txt"),
        ("Essay v1.2", b"ID3 is an algorithm.", ".txt"),
        ("a.docx", ESSAY, ".txt"),
        ("a.docx", b"Access denied", ".docx"),
        ("a.txt", b"Human, Machine\nAnn Lee, 9A\nWe walked, talked, and left.\n", ".txt"),
        ("a.txt", b"id\ttext\n1\tOne.\n", ".csv"),
        ("a.txt", b"{Draft} We walked.", ".txt"),
        ("a.docx", b"%PDF-1.7\n", ".pdf"),
        ("a.pdf", b"junk\n%PDF-1.7\n" + ESSAY, ".pdf"),
        ("a.doc", b"{\\rtf1\\ansi The essay.}", ".rtf"),
        ("a.doc", "\n<!DOCTYPE html><p>The essay.".encode("utf-16"), ".html"),
        ("a.txt", b"\\documentclass{article}", ".tex"),
        ("a.md", b"<html>", ".md"),
    ],
)
def test_content_decides_the_format(name, content, expected_suffix):
    assert detect_suffix(name, content) == expected_suffix


@pytest.mark.parametrize("name", ["a", "a.zip", "a.pdf", "a.docx", "a.odt"])
def test_zip_based_formats(make_zip, name):
    odt = make_zip({"mimetype": "application/vnd.oasis.opendocument.text"})
    assert detect_suffix(name, odt) == ".odt"
    assert detect_suffix(name, make_zip({"word/document.xml": ""})) == ".docx"
    assert detect_suffix(name, make_zip({"essay.docx": ""})) == ".zip"


@pytest.mark.parametrize(
    ("name", "content", "hint"),
    [
        ("a.gdoc", b'{"doc_id": "1"}', "Google Docs"),
        ("a.doc", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600), "Save it as .docx"),
        ("a", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600), "Save it as .docx"),
        ("a.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF\0\0\0", "OCR"),
        ("a.py", b"print(1)", "Save it as one of"),
        ("a", bytes(range(256)), "Save it as one of"),
    ],
)
def test_unsupported_format_says_how_to_save_it(name, content, hint):
    with pytest.raises(UserError, match=f"{name} cannot be read.*{hint}"):
        detect_suffix(name, content)
