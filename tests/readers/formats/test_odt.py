import pytest

from mgc_jax.errors import UserError
from tests.readers.formats.reading import make_zip, read_blocks


def make_odt(body, manifest=""):
    content = f"""<o:document-content xmlns:o="office" xmlns:t="text" xmlns:s="style">
    <o:automatic-styles><s:style s:name="T1" s:family="text"><s:text-properties t:display="none"/>
    </s:style></o:automatic-styles><o:body><o:text>{body}</o:text></o:body></o:document-content>"""
    return make_zip({"content.xml": content, "META-INF/manifest.xml": manifest})


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<t:p>One<t:s/>two<t:tab/>three</t:p>", [("paragraph", "One two\tthree")]),
        (
            '<t:p>One <t:span t:style-name="T1">two</t:span></t:p>',
            [("paragraph", "One"), ("hidden", "two")],
        ),
        ('<t:section t:display="none"><t:p>One</t:p></t:section>', [("hidden", "One")]),
        (
            "<t:tracked-changes><t:p>Deleted</t:p></t:tracked-changes><t:p>Kept</t:p>",
            [("paragraph", "Kept")],
        ),
        (
            "<t:p>One<o:annotation><o:date>2020</o:date><t:p>Why?</t:p></o:annotation> two</t:p>",
            [("hidden", "Why?"), ("paragraph", "One two")],
        ),
        (
            "<t:p><t:frame><t:text-box><t:p>Box</t:p></t:text-box></t:frame>Body</t:p>",
            [("paragraph", "Box"), ("paragraph", "Body")],
        ),
        ("<t:table><t:table-cell><t:p>Cell</t:p></t:table-cell></t:table>", [("table", "Cell")]),
        ("<t:bibliography><t:p>Entry</t:p></t:bibliography>", [("references", "Entry")]),
    ],
)
def test_markup_decides_the_blocks(body, expected):
    assert read_blocks(make_odt(body), ".odt") == expected


def test_an_encrypted_document_is_refused():
    with pytest.raises(UserError, match="is encrypted"):
        read_blocks(make_odt("", "<manifest><encryption-data/></manifest>"), ".odt")
