"""A PDF's text as it was before it was set in lines, columns and pages."""

import re
import threading
from collections.abc import Sequence

import pypdfium2 as pdfium

from mgc_jax.errors import UserError
from mgc_jax.readers import limits
from mgc_jax.readers.formats.extraction import Extraction, Paragraph, Run, build_extraction
from mgc_jax.readers.formats.pdf.footnotes import separate_footnotes
from mgc_jax.readers.formats.pdf.hyphenation import join_lines
from mgc_jax.readers.formats.pdf.lines import assign_margins, build_regions, find_main_size
from mgc_jax.readers.formats.pdf.margins import remove_margin_text
from mgc_jax.readers.formats.pdf.paragraphs import build_paragraphs, build_runs
from mgc_jax.readers.formats.pdf.words import Page, read_page

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents
_WORDS_PER_SCANNED_PAGE = 300
_UNMAPPED_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\uf8ff\ufffd]")


def extract_text(data: bytes, name: str) -> Extraction:
    with _PDFIUM_LOCK:
        pages = _read_pages(data, name)
    warnings = _check_scanned_pages(pages, name)
    _require_unicode_text(pages, name)
    words_by_page = remove_margin_text(pages)
    body_size = find_main_size(word for words in words_by_page for word in words)
    regions = [
        region
        for index, words in enumerate(words_by_page)
        for region in build_regions(words, index)
    ]
    body, notes = separate_footnotes(regions, body_size)
    assign_margins(body)
    paragraphs = build_paragraphs(body, body_size)
    paragraphs += [Paragraph("footnote", build_runs(lines)) for lines in notes]
    join_lines(paragraphs)
    rotated_texts = dict.fromkeys(page.rotated_text for page in pages)
    paragraphs += [Paragraph("front_matter", [Run(text)]) for text in rotated_texts]
    paragraphs += [Paragraph("hidden", [Run(page.hidden_text)]) for page in pages]
    extraction = build_extraction(paragraphs, warnings)
    return extraction._replace(text=re.sub("[\ud800-\udfff]", "\ufffd", extraction.text))


def _read_pages(data: bytes, name: str) -> list[Page]:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UserError(f"{name} is encrypted. Save a copy without a password.") from None
        raise
    with document:
        if len(document) > limits.MAX_PAGES:
            raise UserError(f"{name} has more than {limits.MAX_PAGES:,} pages. Split it.")
        _require_length_limit(document, name)
        pages = []
        for page in document:
            pages.append(read_page(page))
            page.close()
    return pages


def _require_length_limit(document: pdfium.PdfDocument, name: str) -> None:
    """Counts before the layout analysis, which costs far more than PDFium's plain text."""
    word_count = character_count = 0
    for page in document:
        text = page.get_textpage().get_text_range()
        page.close()
        word_count += len(text.split())
        character_count += len(text)
        if word_count > limits.MAX_WORDS or character_count > limits.MAX_CHARACTERS:
            raise UserError(
                f"{name} is longer than the limit of {limits.MAX_WORDS:,} words or "
                f"{limits.MAX_CHARACTERS:,} characters. Split it."
            )


def _format_pages(numbers: Sequence[int]) -> str:
    """Returns, for example, "page 2" or "pages 2-4, 7"."""
    members = set(numbers)
    starts = [number for number in numbers if number - 1 not in members]
    ends = [number for number in numbers if number + 1 not in members]
    ranges = [str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
    return f"{'page' if len(numbers) == 1 else 'pages'} {', '.join(ranges)}"


def _is_scanned(page: Page) -> bool:
    # A scanner or a platform may stamp a few words on a scanned page.
    max_word_count = 60 if page.image_fraction >= 0.5 else 20
    return (
        page.image_fraction >= 0.1 and len(page.words) < max_word_count and not page.has_ocr_layer
    )


def _check_scanned_pages(pages: Sequence[Page], name: str) -> list[str]:
    """Returns warnings about scanned pages. Raises if they can hold most of the document."""
    scanned = [index + 1 for index, page in enumerate(pages) if _is_scanned(page)]
    warnings = []
    if scanned:
        verb = "is a scan or an image" if len(scanned) == 1 else "are scans or images"
        description = f"{_format_pages(scanned)} of {len(pages)} {verb} with no text layer"
        word_count = sum(len(page.words) for page in pages)
        unread_page_count = 0.5 if scanned == [1] else len(scanned)  # page 1 is often a cover
        if word_count < _WORDS_PER_SCANNED_PAGE * unread_page_count:
            raise UserError(
                f"{name} looks scanned: {description}, and only {word_count} words can be read. "
                "Run OCR on it first, or use the original document."
            )
        warnings.append(f"Not read: {description}.")
    if recognised := [index + 1 for index, page in enumerate(pages) if page.has_ocr_layer]:
        warnings.append(
            f"The text of {_format_pages(recognised)} is a scan's OCR layer, which can differ "
            "from the image."
        )
    return warnings


def _require_unicode_text(pages: Sequence[Page], name: str) -> None:
    text = "".join(word.text for page in pages for word in page.words)
    if len(_UNMAPPED_CHARACTER.findall(text)) > 0.2 * len(text):
        raise UserError(
            f"The fonts of {name} do not map to Unicode, so its text cannot be read. Export it "
            "again, or use the original document."
        )
