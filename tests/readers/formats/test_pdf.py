import io
import textwrap

import pytest
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from mgc_jax.errors import UserError
from mgc_jax.readers.formats import extract_document
from tests.readers.formats.reading import get_blocks, read_blocks, read_fixture

SENTENCE = "The café by the river opened early and closed when the last of the regulars went home."
PARAGRAPH = " ".join([SENTENCE] * 3)


def make_pdf(*pages, **options):
    """Each page is a function that draws on the canvas."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pagesize=(612, 792), **options)
    for draw_page in pages:
        draw_page(canvas)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def draw_lines(canvas, lines, x=72, y=700, render_mode=0):
    for index, line in enumerate(lines):
        canvas.drawString(x, y - 14 * index, line, mode=render_mode)


def draw_paragraph(canvas, text=PARAGRAPH, width=80, **options):
    draw_lines(canvas, textwrap.wrap(text, width), **options)


def draw_scan(canvas):
    image = Image.new("L", (612, 792), 255)
    for y in range(60, 700, 4):
        ImageDraw.Draw(image).line((60, y, 560, y))
    canvas.drawImage(ImageReader(image), 0, 0, 612, 792)


def test_hyphens_and_margins_leave_no_trace():
    first = ["Tea Quarterly 1", "A well-", "known café is an exam-", "ple of taste in North-", "1"]
    second = ["Tea Quarterly 2", "umbria.", "It closed in May.", "Page 2 of 2"]
    data = make_pdf(lambda page: draw_lines(page, first), lambda page: draw_lines(page, second))
    words = extract_document(data, ".pdf", "essay").text.split()
    assert " ".join(words) == (
        "A well-known café is an example of taste in Northumbria. It closed in May."
    )


def test_line_numbers_are_removed():
    text = read_fixture("line_numbers.pdf").text
    assert text.startswith("The school asks that every pupil reads this sheet before handing in")
    assert not any(map(str.isdigit, text))


def test_numbers_that_start_lines_of_prose_are_kept():
    lines = [
        "The trial had three groups of pupils, of whom",
        "12 were in the first group and",
        "13 were in the second.",
    ]
    text = extract_document(make_pdf(lambda page: draw_lines(page, lines)), ".pdf", "essay").text
    assert text.split() == " ".join(lines).split()


def test_columns_that_are_drawn_by_row_are_read_left_then_right():
    (_, left), (_, right) = get_blocks(read_fixture("two_columns_row_order.pdf"))
    assert left.startswith("The school asks that every pupil reads this sheet before handing in")
    assert left.endswith("has agreed to more time in writing.")
    assert right.startswith("My grandmother’s kitchen was never quiet. She’d hum")


def test_a_paragraph_continues_across_columns_below_a_full_width_title():
    lines = textwrap.wrap(f"{PARAGRAPH} {PARAGRAPH}", 26)

    def draw_page(canvas):
        for index in range(3):
            draw_lines(canvas, lines[8 * index : 8 * index + 8], x=60 + 175 * index)
        canvas.setFontSize(20)
        canvas.drawString(60, 725, "A title that spans all three of the columns")

    blocks = read_blocks(make_pdf(draw_page), ".pdf")
    assert blocks[0] == ("heading", "A title that spans all three of the columns")
    assert [kind for kind, _ in blocks[1:]] == ["paragraph"] * len(blocks[1:])
    assert " ".join(text for _, text in blocks[1:]) == " ".join(lines)


def test_a_footnote_that_continues_on_the_next_page_does_not_interrupt_the_body():
    lines = textwrap.wrap(f"{PARAGRAPH} {PARAGRAPH}", 80)

    def draw_first_page(canvas):
        draw_lines(canvas, lines[:3])
        canvas.setFontSize(7)
        canvas.drawString(72 + canvas.stringWidth(lines[1], "Helvetica", 12), 690, "1")
        canvas.setFontSize(9)
        canvas.drawString(72, 100, "1 A note that goes")

    def draw_second_page(canvas):
        draw_lines(canvas, lines[3:])
        canvas.setFontSize(9)
        canvas.drawString(72, 100, "on to the next page.")

    assert read_blocks(make_pdf(draw_first_page, draw_second_page), ".pdf") == [
        ("paragraph", f"{PARAGRAPH} {PARAGRAPH}"),
        ("footnote", "A note that goes on to the next page."),
    ]


@pytest.mark.parametrize(
    "method", ["mode", "white", "overlap", "alpha", "tiny", "off_page", "covered"]
)
def test_unseen_text_is_hidden(method):
    def draw_page(canvas):
        canvas.saveState()
        canvas.setFillGray(1 if method in ("white", "overlap") else 0)
        canvas.setFillAlpha(0 if method == "alpha" else 1)
        canvas.setFontSize(1 if method == "tiny" else 12)
        y = {"off_page": -50, "overlap": 700}.get(method, 400)
        canvas.drawString(72, y, "Secret words here.", mode=3 if method == "mode" else 0)
        if method == "covered":
            canvas.setFillGray(1)
            canvas.rect(60, 380, 300, 50, stroke=0, fill=1)
        canvas.restoreState()
        draw_paragraph(canvas)

    blocks = read_blocks(make_pdf(draw_page), ".pdf")
    assert blocks == [("paragraph", PARAGRAPH), ("hidden", "Secret words here.")]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_rotated_page_is_read(angle):
    def draw_page(canvas):
        canvas.translate(306, 396)
        canvas.rotate(angle)
        draw_paragraph(canvas, x=-230, y=100)

    assert read_blocks(make_pdf(draw_page), ".pdf") == [("paragraph", PARAGRAPH)]


def test_an_ocr_layer_is_the_text_of_its_scan():
    def draw_page(canvas):
        draw_scan(canvas)
        draw_paragraph(canvas, render_mode=3)

    extraction = extract_document(make_pdf(draw_page), ".pdf", "essay")
    assert get_blocks(extraction) == [("paragraph", PARAGRAPH)]
    assert "page 1 is a scan's OCR layer" in extraction.warnings[0]


def test_a_cover_sheet_before_a_scan_is_refused():
    with pytest.raises(UserError, match="looks scanned: page 2 of 2 is a scan"):
        read_fixture("cover_sheet_and_scan.pdf")


def test_scanned_pages_in_a_long_document_are_reported():
    data = make_pdf(lambda page: draw_paragraph(page, f"{PARAGRAPH} " * 13), draw_scan, draw_scan)
    (warning,) = extract_document(data, ".pdf", "essay").warnings
    assert "pages 2-3 of 3 are scans" in warning


def test_an_encrypted_file_is_refused():
    with pytest.raises(UserError, match="is encrypted"):
        read_blocks(make_pdf(draw_paragraph, encrypt="secret"), ".pdf")
