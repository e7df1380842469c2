"""The words of a PDF page, with their positions and whether they can be seen."""

import collections
import ctypes
import dataclasses
import math
import re
import statistics
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from mgc_jax.readers.formats.visibility import MIN_CONTRAST, MIN_FONT_SIZE

Box = tuple[float, float, float, float]  # left, bottom, right, top
_RENDER_SIZE = 1200  # pixels on the longer side
_LETTER_HEIGHT = 792.0
_MAX_FORM_DEPTH = 8
_MIN_OUTLINE_COUNT = 300  # paths on a page whose text was converted to outlines
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi$|cmbx|sfbx", re.IGNORECASE)
_MONOSPACE_FONT = re.compile(rb"mono(?!type)|courier|consol|menlo|cmtt|sftt", re.IGNORECASE)
# PDFium's marks for a hyphen at a line end, and TeX's T1 codes in fonts without a Unicode map.
_REPLACEMENTS = {
    0x02: "-", 0xFFFE: "-", 0x10: "“", 0x11: "”", 0x15: "–", 0x16: "—", 0x1B: "ff", 0x1C: "fi",
    0x1D: "fl", 0x1E: "ffi", 0x1F: "ffl", 0xF0B7: "•", 0xF0A7: "•",
}  # fmt: skip
_COMBINING_ACCENTS = dict(
    zip("`´ˆ˜¨˚ˇ¸", "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", strict=True)
)


class TextStyle(NamedTuple):
    size: float
    angle: int  # degrees, anticlockwise
    luminance: float
    is_painted: bool
    is_bold: bool
    is_monospace: bool


@dataclasses.dataclass(slots=True)
class Word:
    """Adjacent characters of one style. The text runs along x, and y grows downwards."""

    text: str
    left: float
    right: float
    baseline: float
    style: TextStyle
    box: Box  # in the page's own coordinates
    follows_space: bool


class Page(NamedTuple):
    words: list[Word]  # visible, in the page's main text direction
    top: float
    bottom: float
    hidden_text: str
    rotated_text: str  # watermarks, stamps and axis labels
    image_fraction: float  # of the page area
    has_ocr_layer: bool


def read_page(page: pdfium.PdfPage) -> Page:
    page.set_rotation(0)  # so that the bitmap has the coordinates of the text
    page_box: Box = page.get_bbox()
    text_page = page.get_textpage()
    words = list(_read_words(text_page.raw))
    text_page.close()
    image_fraction = _measure_image_fraction(page, page_box)
    visible, hidden, has_ocr_layer = _split_by_visibility(words, page, page_box, image_fraction)
    angles = collections.Counter(_round_angle(word.style.angle) for word in visible)
    angle = angles.most_common(1)[0][0] if angles else 0
    upright = [word for word in visible if _is_aligned(word, angle)]
    rotated = [word for word in visible if not _is_aligned(word, angle)]
    hidden = [word for word in hidden if not word.text.isdigit()]  # a white line's line number
    _, top, _, bottom = _rotate_box(page_box, angle)
    return Page(
        upright,
        top,
        bottom,
        _join_words(hidden),
        _join_words(rotated),
        image_fraction,
        has_ocr_layer,
    )


def _round_angle(angle: int) -> int:
    return round(angle / 90) * 90 % 360


def _is_aligned(word: Word, angle: int) -> bool:
    return abs((word.style.angle - angle + 180) % 360 - 180) <= 10


def _rotate_box(box: Box, angle: int) -> Box:
    """Returns `(left, top, right, bottom)` in the frame in which text at `angle` is upright."""
    left, bottom, right, top = box
    if angle == 0:
        return left, -top, right, -bottom
    if angle == 90:
        return bottom, left, top, right
    if angle == 180:
        return -right, bottom, -left, top
    return -top, -right, -bottom, -left


def _merge_boxes(first: Box, second: Box) -> Box:
    left, bottom = min(first[0], second[0]), min(first[1], second[1])
    return left, bottom, max(first[2], second[2]), max(first[3], second[3])


def _join_words(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def _read_style(text_page: raw.FPDF_TEXTPAGE, index: int, box_height: float) -> TextStyle:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    font_size = raw.FPDFText_GetFontSize(text_page, index)
    scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
    size = abs(font_size) * scale
    if size < box_height / 4:  # a Type 3 font can hold its scale in its own matrix
        size = box_height
    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text_page, index))
    is_stroked = mode == raw.FPDF_TEXTRENDERMODE_STROKE
    read_color = raw.FPDFText_GetStrokeColor if is_stroked else raw.FPDFText_GetFillColor
    red, green, blue, alpha = (ctypes.c_uint(value) for value in (0, 0, 0, 255))
    read_color(text_page, index, red, green, blue, alpha)
    font_name = ctypes.create_string_buffer(256)
    raw.FPDFText_GetFontInfo(text_page, index, font_name, len(font_name), None)
    angle = math.degrees(math.atan2(matrix.b, matrix.a)) + (180 if font_size < 0 else 0)
    return TextStyle(
        size=round(size, 1),
        angle=round(angle) % 360,
        luminance=0.3 * red.value + 0.59 * green.value + 0.11 * blue.value,
        is_painted=mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE and alpha.value >= MIN_CONTRAST,
        is_bold=bool(_BOLD_FONT.search(font_name.value)),
        is_monospace=bool(_MONOSPACE_FONT.search(font_name.value)),
    )


def _read_words(text_page: raw.FPDF_TEXTPAGE) -> Iterator[Word]:
    rectangle, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    word: Word | None = None
    object_address, separator, previous_left = b"", " ", 0.0
    for index in range(raw.FPDFText_CountChars(text_page)):
        code = raw.FPDFText_GetUnicode(text_page, index)
        character = _REPLACEMENTS.get(code) or chr(min(code, 0x10FFFF))
        if character.isspace():
            separator += character
            continue
        raw.FPDFText_GetLooseCharBox(text_page, index, rectangle)
        box = (rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
        address = bytes(raw.FPDFText_GetTextObject(text_page, index))
        if word is None or address != object_address:
            object_address = address
            style = _read_style(text_page, index, min(box[3] - box[1], box[2] - box[0]))
            angle = _round_angle(style.angle)
        left, _, right, _ = _rotate_box(box, angle)
        raw.FPDFText_GetCharOrigin(text_page, index, x, y)
        baseline = _rotate_box((x.value, y.value, x.value, y.value), angle)[1]
        if (
            word is not None
            and not separator
            and style == word.style
            and abs(baseline - word.baseline) < 0.2 * style.size
            and word.left - 1 <= left < word.right + 0.5 * style.size
        ):
            is_overprinted = abs(left - previous_left) < 0.15 * style.size
            word.text = _append_character(word.text, character, is_overprinted)
            word.right = max(word.right, right)
            word.box = _merge_boxes(word.box, box)
        else:
            if word is not None:
                yield word
            word = Word(character, left, right, baseline, style, box, bool(separator))
        separator, previous_left = "", left
    if word is not None:
        yield word


def _append_character(text: str, character: str, is_overprinted: bool) -> str:
    """Combines UTF-16 halves, and an accent with the letter that TeX prints below it."""
    if "\udc00" <= character <= "\udfff":
        return (text + character).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if is_overprinted and text[-1] in _COMBINING_ACCENTS and character.isalpha():
        letter = character.replace("ı", "i")
        return text[:-1] + unicodedata.normalize("NFC", letter + _COMBINING_ACCENTS[text[-1]])
    return text + character


def _measure_image_fraction(page: pdfium.PdfPage, page_box: Box) -> float:
    image_area, path_count = 0.0, 0
    object_types = [raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]
    for page_object in page.get_objects(object_types, max_depth=_MAX_FORM_DEPTH):
        if page_object.type == raw.FPDF_PAGEOBJ_PATH:
            path_count += 1
            continue
        left, bottom, right, top = page_object.get_bounds()
        area = (right - left) * (top - bottom)
        while (page_object := page_object.container) is not None:  # a form scales its content
            a, b, c, d, _, _ = page_object.get_matrix().get()
            area *= abs(a * d - b * c)
        image_area += area
    page_area = (page_box[2] - page_box[0]) * (page_box[3] - page_box[1])
    return max(image_area / page_area, 0.25 if path_count >= _MIN_OUTLINE_COUNT else 0.0)


def _split_by_visibility(
    words: list[Word], page: pdfium.PdfPage, page_box: Box, image_fraction: float
) -> tuple[list[Word], list[Word], bool]:
    """Returns the visible words, the hidden words, and whether the page has an OCR layer.

    The rendered page decides, which covers text that is off the page, clipped, under a shape or
    in the colour of its background.
    """
    if not words:
        return [], [], False
    page_size = max(page_box[2] - page_box[0], page_box[3] - page_box[1])
    scale = _RENDER_SIZE / page_size
    bitmap = page.render(scale=scale, grayscale=True, draw_annots=False, may_draw_forms=False)
    pixels = np.array(bitmap.to_numpy())
    bitmap.close()
    has_ink = [_has_ink(word, pixels, page_box, scale) for word in words]
    unpainted = [ink for word, ink in zip(words, has_ink, strict=True) if not word.style.is_painted]
    has_ocr_layer = image_fraction > 0 and sum(unpainted) > 0.6 * len(words)
    if has_ocr_layer:  # OCR estimates a size for every word
        size = statistics.median(word.style.size for word in words)
        for word in words:
            word.style = word.style._replace(size=size, is_painted=True)
    min_size = MIN_FONT_SIZE * min(page_size / _LETTER_HEIGHT, 1)
    visible: list[Word] = []
    hidden: list[Word] = []
    for word, ink in zip(words, has_ink, strict=True):
        is_visible = ink and word.style.is_painted and word.style.size >= min_size
        (visible if is_visible else hidden).append(word)
    return visible, hidden, has_ocr_layer


def _has_ink(word: Word, pixels: np.ndarray, page_box: Box, scale: float) -> bool:
    left, bottom, right, top = word.box
    columns = (left - page_box[0]) * scale - 1, (right - page_box[0]) * scale + 2
    rows = (page_box[3] - top) * scale - 1, (page_box[3] - bottom) * scale + 2
    first_row, last_row, first_column, last_column = (max(int(v), 0) for v in (*rows, *columns))
    region = pixels[first_row:last_row, first_column:last_column]
    if region.size == 0 or int(region.max()) - int(region.min()) < MIN_CONTRAST:
        return False
    if word.style.luminance < 128 or not word.style.is_painted:
        return True
    # White text that overlaps visible text has ink in its box, but not its own.
    return abs(word.style.luminance - float(np.median(region))) >= MIN_CONTRAST
