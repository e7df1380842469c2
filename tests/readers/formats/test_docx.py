import pytest

from mgc_jax.errors import UserError
from tests.readers.formats.reading import get_blocks, make_zip, read_blocks, read_fixture

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)
STYLES = """
<w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:styleId="Child"><w:basedOn w:val="Secret"/></w:style>
<w:style w:styleId="Zitat"><w:name w:val="Quote"/></w:style>
<w:style w:styleId="Cycle"><w:basedOn w:val="Cycle"/></w:style>"""


def make_docx(body, chunk_name="chunk.txt", chunk=""):
    return make_zip(
        {
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/styles.xml": f"<w:styles {NAMESPACES}>{STYLES}</w:styles>",
            f"word/{chunk_name}": chunk,
            "word/_rels/document.xml.rels": (
                '<Relationships><Relationship Id="1" Type="x/styles" Target="styles.xml"/>'
                f'<Relationship Id="2" Type="x/aFChunk" Target="/word/{chunk_name}"/>'
                "</Relationships>"
            ),
        }
    )


def make_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def make_paragraph(runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("strict.docx", [("paragraph", "The essay.")]),
        ("text_box.docx", [("paragraph", "Figure one"), ("paragraph", "The essay starts here.")]),
        (
            "hidden_text.docx",
            [
                ("paragraph", "Visible start."),
                ("hidden", "Hidden instructions."),
                ("paragraph", "Visible end."),
            ],
        ),
    ],
)
def test_fixture_has_the_expected_blocks(name, expected):
    assert get_blocks(read_fixture(name)) == expected


@pytest.mark.parametrize(
    ("paragraph_properties", "run_properties", "expected"),
    [
        ('<w:pStyle w:val="Child"/>', "", "hidden"),
        ("", '<w:rStyle w:val="Child"/>', "hidden"),
        ('<w:pStyle w:val="Child"/>', '<w:vanish w:val="0"/>', "paragraph"),
        ('<w:pStyle w:val="Child"/>', '<w:rStyle w:val="Child"/>', "paragraph"),
        ("", '<w:color w:val="FEFEFE"/>', "hidden"),
        ("", '<w:color w:val="FFFFFF"/><w:highlight w:val="darkBlue"/>', "paragraph"),
        ("", '<w:color w:val="000000"/><w:shd w:fill="000000"/>', "hidden"),
        ("", '<w:sz w:val="2"/>', "hidden"),
        ('<w:pStyle w:val="Zitat"/>', "", "quotation"),
        ('<w:pStyle w:val="Cycle"/>', "", "paragraph"),
        ('<w:outlineLvl w:val="1"/>', "", "heading"),
        ('<w:ind w:left="720"/>', "", "quotation"),
        ('<w:ind w:left="720" w:hanging="720"/>', "", "paragraph"),
        ('<w:ind w:left="720"/><w:numPr/>', "", "paragraph"),
    ],
)
def test_formatting_decides_the_kind(paragraph_properties, run_properties, expected):
    body = make_paragraph(make_run("The body."))
    body += make_paragraph(make_run("Text.", run_properties), paragraph_properties)
    assert read_blocks(make_docx(body), ".docx") == [
        ("paragraph", "The body."),
        (expected, "Text."),
    ]


def test_an_essay_that_is_wholly_indented_is_no_quotation():
    body = make_paragraph(make_run("Text."), '<w:ind w:left="720"/>')
    assert read_blocks(make_docx(body), ".docx") == [("paragraph", "Text.")]


def test_tracked_changes_are_accepted_and_tables_are_read():
    body = make_paragraph(
        make_run("A caf")
        + "<w:del><w:r><w:delText>eteria</w:delText><w:br/></w:r></w:del>"
        + f"<w:moveFrom>{make_run('moved')}</w:moveFrom><w:ins>{make_run('é')}</w:ins>",
        "<w:rPr><w:del/></w:rPr>",
    )
    body += make_paragraph(make_run(" closed."))
    cell = '<w:tcPr><w:shd w:fill="112233"/></w:tcPr>' + make_paragraph(
        make_run("Cell", '<w:color w:val="FFFFFF"/>')
    )
    body += f"<w:tbl><w:tr><w:tc>{cell}</w:tc></w:tr></w:tbl>"
    assert read_blocks(make_docx(body), ".docx") == [
        ("paragraph", "A café closed."),
        ("table", "Cell"),
    ]


def test_a_typed_note_marker_is_removed_and_an_exponent_is_kept():
    raised = make_run("2", '<w:vertAlign w:val="superscript"/>')
    body = make_paragraph(make_run("Ten m") + raised + make_run(" of land.") + raised)
    assert read_blocks(make_docx(body), ".docx") == [("paragraph", "Ten m2 of land.")]


@pytest.mark.parametrize(
    ("chunk_name", "chunk"),
    [
        ("a.html", "<p>Embedded."),
        ("a.txt", "Embedded."),
        ("a.rtf", r"{\rtf1 Embedded.}"),
        (
            "a.mht",
            "Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\nEmbedded=2E",
        ),
        ("a.docx", make_docx(make_paragraph(make_run("Embedded.")))),
    ],
    ids=["html", "txt", "rtf", "mht", "docx"],
)
def test_an_embedded_part_is_read_in_position(chunk_name, chunk):
    body = '<w:altChunk r:id="2"/>' + make_paragraph(make_run("After."))
    blocks = read_blocks(make_docx(body, chunk_name, chunk), ".docx")
    assert blocks == [("paragraph", "Embedded."), ("paragraph", "After.")]


def test_an_embedded_part_of_a_full_package_is_read():
    assert read_fixture("alt_chunk.docx").text.endswith("onions without thinking of her.")


def test_an_unsupported_embedded_part_is_refused():
    with pytest.raises(UserError, match=r"embeds the part 'word/a\.bin'"):
        read_blocks(make_docx('<w:altChunk r:id="2"/>', "a.bin", "x"), ".docx")
