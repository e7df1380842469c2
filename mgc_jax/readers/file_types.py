"""Identifies a file's format from its content and its suffix."""

import dataclasses
import functools
import io
import mimetypes
import re
import zipfile
from collections.abc import Sequence

from mgc_jax.errors import UserError
from mgc_jax.readers import delimited
from mgc_jax.readers.encoding import detect_encoding
from mgc_jax.readers.formats import DOCUMENT_SUFFIXES
from mgc_jax.readers.input_file import COMPRESSION_SUFFIXES, InputFile, get_declared_suffix

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TEXT_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*TEXT_TABLE_SUFFIXES, ".parquet", *SPREADSHEET_SUFFIXES)
READABLE_SUFFIXES = (*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES, ".zip")
# Formats of documents that have no reader. Skipping one would lose a document.
UNREADABLE_DOCUMENT_SUFFIXES = (".doc", ".docm", ".pages", ".epub")

_KNOWN_SUFFIXES = (*READABLE_SUFFIXES, *UNREADABLE_DOCUMENT_SUFFIXES)
_HINTS = {
    ".doc": "It is in an old Office format, or encrypted. Save it as .docx without a password.",
    ".pages": "In Pages, choose File > Export To > Word, and save it as .docx.",
    ".numbers": "In Numbers, choose File > Export To > Excel, and save it as .xlsx.",
    ".gdoc": "It is only a link. In Google Docs, choose File > Download, and save it as .docx.",
    ".gsheet": "It is only a link. In Google Sheets, choose File > Download, and save it as .xlsx.",
    ".icloud": "It is only a placeholder. Download the file from iCloud Drive.",
    ".rtfd": "It is a bundle. Save it as .rtf or .docx.",
    **dict.fromkeys((".7z", ".rar", ".tar", ".tgz"), "Unpack it, or save it as .zip."),
}
_IMAGE_HINT = "It is an image. Recognise its text with OCR, and save it as .docx, .pdf or .txt."
_HEAD_BYTES = 2**16
# Only signatures that prose never starts with: "BM", for example, is a bitmap's.
_BINARY_SIGNATURE_SUFFIXES = (".pdf", ".rtf", ".parquet", *COMPRESSION_SUFFIXES)
_MARKUP_BY_SIGNATURE = {".html": ".html", ".latex": ".tex"}
_MARKUP_SUFFIXES = (".md", ".markdown", ".html", ".htm", ".tex")
_SUFFIX_BY_ZIP_MEMBER = {
    "word/document.xml": ".docx",
    "word/document2.xml": ".docx",
    "xl/workbook.xml": ".xlsx",
    "ppt/presentation.xml": ".pptx",
    "META-INF/container.xml": ".epub",
    "Index/Document.iwa": ".pages",
}
_SUFFIX_BY_ODF_TYPE = {b"text": ".odt", b"spreadsheet": ".ods", b"presentation": ".odp"}
_ODF_TYPE = re.compile(rb"application/vnd\.oasis\.opendocument\.([a-z]+)")
_JSON_OBJECT_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
# Shorter text under a binary format's suffix is more probably a failed download than an essay.
_MIN_RENAMED_TEXT_WORDS = 20


def identify_file(file: InputFile, expected_columns: Sequence[str]) -> tuple[InputFile, str]:
    """Returns `file` with its compression set, and the suffix of its actual format.

    Raises:
        UserError: The file is empty, or no reader handles its format.
    """
    head = _read_head(file)
    signatures = _match_signatures(head)
    if compression := next((s for s in COMPRESSION_SUFFIXES if s in signatures), ""):
        file = dataclasses.replace(file, compression=compression)
        head = _read_head(file)
        signatures = _match_signatures(head)
    declared = get_declared_suffix(file.source)
    if not head and file.name == file.source:  # empty standard input is an empty text
        raise UserError(f"{file.name} is empty.")
    suffix = (
        _detect_binary_suffix(file, head, signatures, declared)
        or _detect_text_suffix(head, declared, expected_columns)
        or declared
    )
    if suffix not in READABLE_SUFFIXES:
        raise create_unsupported_error(file.name, declared if declared in _HINTS else suffix)
    return file, suffix


def create_unsupported_error(name: str, suffix: str) -> UserError:
    is_image = _get_media_type(suffix).startswith("image/")
    default_hint = _IMAGE_HINT if is_image else f"Save it as one of {', '.join(READABLE_SUFFIXES)}."
    return UserError(f"{name} cannot be read. {_HINTS.get(suffix, default_hint)}")


def has_bounded_compression(member: zipfile.ZipInfo) -> bool:
    """`zipfile` decompresses the other methods without a size bound, or not at all."""
    return member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def _read_head(file: InputFile) -> bytes:
    with file.open() as stream:
        return stream.read(_HEAD_BYTES)


def _match_signatures(head: bytes) -> list[str]:
    """Returns the suffixes of the formats whose signature starts `head`."""
    return [
        suffix
        for signature, offset, suffix in _load_signatures()
        if head.startswith(signature, offset)
    ]


@functools.cache
def _load_signatures() -> list[tuple[bytes, int, str]]:
    """Matching all of puremagic's signatures would cost five times as much as reading a file."""
    import puremagic

    suffixes = (*_BINARY_SIGNATURE_SUFFIXES, *_MARKUP_BY_SIGNATURE, ".zip", ".doc")
    return [
        (entry.byte_match, entry.offset, suffix)
        for suffix in suffixes
        for entry in puremagic.magic_extension(suffix)
        if entry.byte_match and entry.offset in (0, 1)  # LaTeX's follows the backslash
    ]


def _detect_binary_suffix(
    file: InputFile, head: bytes, signatures: Sequence[str], declared: str
) -> str | None:
    if ".zip" in signatures:
        return _detect_zip_suffix(file, declared)
    if ".doc" in signatures and b"\0" in head:
        # One container holds .doc, .xls, and encrypted .docx and .xlsx files.
        return declared if declared in (".docx", *SPREADSHEET_SUFFIXES) else ".doc"
    return next((suffix for suffix in _BINARY_SIGNATURE_SUFFIXES if suffix in signatures), None)


def _detect_zip_suffix(file: InputFile, declared: str) -> str:
    """Tells the office formats, which are all ZIP files, from a plain archive."""
    is_package = declared in (".docx", ".odt", *SPREADSHEET_SUFFIXES, *_HINTS)
    try:
        with file.open_seekable() as stream, zipfile.ZipFile(stream) as archive:
            names = set(archive.namelist())
            media_type = b""
            if "mimetype" in names and has_bounded_compression(archive.getinfo("mimetype")):
                with archive.open("mimetype") as member:
                    media_type = member.read(100)
    except zipfile.BadZipFile:
        return declared if declared in READABLE_SUFFIXES else ".zip"
    if odf_type := _ODF_TYPE.match(media_type):
        return _SUFFIX_BY_ODF_TYPE.get(odf_type[1], declared)
    for member_name, suffix in _SUFFIX_BY_ZIP_MEMBER.items():
        if member_name in names:
            return suffix
    has_xml_parts = any(name.endswith((".xml", ".iwa")) for name in names)
    return declared if is_package and has_xml_parts else ".zip"


def _detect_text_suffix(head: bytes, declared: str, expected_columns: Sequence[str]) -> str | None:
    """Returns the format of a text file, or None if the declared suffix stands."""
    if declared in _MARKUP_SUFFIXES or _is_other_text_format(declared):
        return None
    if (encoding := detect_encoding(head)) is None:
        return None
    text = head.decode(encoding, errors="replace")
    if _JSON_OBJECT_START.match(text):
        return ".json" if declared == ".json" else ".jsonl"
    if declared in (".csv", ".tsv"):
        return None
    if delimited.is_delimited_table(io.StringIO(text, newline=""), expected_columns):
        return ".csv"
    if declared in TEXT_TABLE_SUFFIXES:
        return None
    if text.lstrip().startswith(("<", "\\")):
        for signature in _match_signatures(text.lstrip()[:100].lower().encode()):
            if signature in _MARKUP_BY_SIGNATURE:
                return _MARKUP_BY_SIGNATURE[signature]
    is_short = len(text.split(maxsplit=_MIN_RENAMED_TEXT_WORDS)) < _MIN_RENAMED_TEXT_WORDS
    if declared in _KNOWN_SUFFIXES and (is_short or "%PDF-" in text or "{\\rtf" in text):
        return None
    return ".txt"


def _is_other_text_format(suffix: str) -> bool:
    """Returns whether `suffix` names a format without a reader, such as .py, .svg or .gdoc."""
    if suffix in _KNOWN_SUFFIXES:
        return False
    generic_types = ("", "text/plain", "application/octet-stream")
    return suffix in _HINTS or _get_media_type(suffix) not in generic_types


@functools.lru_cache(maxsize=256)
def _get_media_type(suffix: str) -> str:
    # A new instance ignores the system's tables, so every machine reads the same files.
    return mimetypes.MimeTypes().guess_type(f"file{suffix}")[0] or ""
