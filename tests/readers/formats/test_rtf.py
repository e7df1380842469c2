import pytest

from tests.readers.formats.reading import read_blocks

HEADER = (
    r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 A;}{\f1\fcharset128 B;}}"
    r"{\colortbl;\red255\green255\blue255;\red0\green0\blue128;}"
    r"{\stylesheet{Normal;}{\s1 heading 1;}{\*\cs2 Strong;}}{\info{\title T}}"
)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"caf\'e9 \u8220?x\u8221\'94 \{\}", [("paragraph", "café “x” {}")]),
        (r"{\f1 \'82\'a0}\u-10179?\u-8704?", [("paragraph", "あ😀")]),
        ("One\\\nTwo\r\n words", [("paragraph", "One"), ("paragraph", "Two words")]),
        ("déjà vu", [("paragraph", "déjà vu")]),
        (r"\s1 Title\par\pard Body", [("heading", "Title"), ("paragraph", "Body")]),
        (r"A {\v b} c", [("paragraph", "A"), ("hidden", "b"), ("paragraph", "c")]),
        (r"\cf1 White\par\highlight2 On blue", [("hidden", "White"), ("paragraph", "On blue")]),
        (r"A{\deleted b}{\header Page}{\*\unknown x}{\pict\bin2 }}}c", [("paragraph", "Ac")]),
        (r"{\field{\*\fldinst HYPERLINK x}{\fldrslt link}}", [("paragraph", "link")]),
        (r"A\chftn{\footnote\chftn Note} b", [("paragraph", "A b"), ("footnote", "Note")]),
        (r"\intbl A\cell B\cell\row", [("table", "A"), ("table", "B")]),
        (
            r"{\shp{\*\shpinst{\sp{\sn x}}{\shptxt Box}}{\shprslt Box}}Body",
            [("paragraph", "Box"), ("paragraph", "Body")],
        ),
    ],
)
def test_control_words_decide_the_blocks(body, expected):
    assert read_blocks(HEADER + body + "}", ".rtf") == expected
