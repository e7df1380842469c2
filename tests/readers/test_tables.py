import gzip
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from mgc_jax.errors import UserError
from mgc_jax.readers.documents import read_labelled_documents
from mgc_jax.readers.tables import get_cell, read_table
from mgc_jax.text.records import UNRECOGNISED_LABEL

TEXT = "A café, “closed”\nuntil May"
CSV = f'text,label\n"{TEXT}",human\nNA,1\n'
RECORDS = [{"text": TEXT, "label": 0}, {"text": "NA", "label": 1}]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()
ESSAY = "We walked to the river after school and talked about the week."


def make_parquet(columns, metadata=None):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), buffer)
    return buffer.getvalue()


def make_workbook(*sheets):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for index, rows in enumerate(sheets):
        sheet = workbook.create_sheet(f"S{index}")
        for row in rows:
            sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


PARQUET = make_parquet({"text": [TEXT, "NA"], "label": [0, 1]})
WORKBOOK = make_workbook([["text", "label"], [TEXT, 0], ["NA", 1]])
EQUIVALENT_FILES = {
    "utf8.csv": CSV.encode(),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "cp1252.csv": CSV.encode("cp1252"),
    "title.CSV": f'Essays\n\n Text ;LABEL\r\n"{TEXT}";Human\r\n;\r\nNA;1,0'.encode(),
    "a.tsv": f'label\ttext\n0\t"{TEXT}"\nmachine\tNA\n'.encode(),
    "pair.jsonl": json.dumps({"human": TEXT, "machine": "NA"}).encode(),
    "array.json": json.dumps(RECORDS, indent=2).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}).encode(),
    "array.jsonl": json.dumps(RECORDS, indent=2).encode(),
    "lines.json": JSON_LINES,
    "a.parquet": PARQUET,
    "a.xlsx": WORKBOOK,
    "a.csv.gz": gzip.compress(CSV.encode("utf-16")),
    "lines.json.gz": gzip.compress(JSON_LINES),
    "a.parquet.gz": gzip.compress(PARQUET),
    "a.jsonl.zst": pyarrow.compress(JSON_LINES, "zstd", asbytes=True),
    "uncompressed.jsonl.gz": JSON_LINES,
    "csv": CSV.encode(),
    "jsonl": JSON_LINES,
    "parquet": PARQUET,
    "xlsx": WORKBOOK,
    "gz": gzip.compress(JSON_LINES),
    "workbook.csv": WORKBOOK,
    "csv.xls": CSV.encode(),
    "jsonl.txt": JSON_LINES,
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_formats_give_equal_documents(tmp_path, name):
    (tmp_path / name).write_bytes(EQUIVALENT_FILES[name])
    documents = read_labelled_documents([tmp_path / name])
    assert [(x.text, x.label) for x in documents] == [(TEXT, 0), ("NA", 1)]
    assert {(x.source, x.is_table_row) for x in documents} == {(str(tmp_path / name), True)}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\nOne, two,0\n", "row 2 has more cells"),
        ("a.csv", 'text,label\n"One,0\nTwo,1\n', "row 2 has broken quoting"),
        ("a.csv", "text,Text,label\nOne,Two,0\n", "two columns named text"),
        ("a.csv", "text,label\nOne,yes\n", "row 2 has no label of"),
        ("a.csv", "text,label\nOne,0\nTwo,0\n", "no machine texts"),
        ("a.csv", "text,label\n", "has no rows"),
        ("a.jsonl", '{"text": "a", "label": 0}\n{"text": ', "row 2 is not valid JSON"),
        ("a.jsonl", '{"human": "a"}', "no text under 'machine'"),
        ("a.jsonl", '{"essay": "a"}', "columns are: essay.*--text-column"),
        ("a.jsonl", "", "is empty"),
        ("a.txt", "One", "has no label"),
        ("a.xlsx", "PK", "is damaged"),
        ("a.parquet", "PAR1", "is damaged"),
    ],
)
def test_error_names_file_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read_labelled_documents([tmp_path / name])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,One\n2,"Never closed\n3,Three\n4,"Four"\n'),
        ("a.csv", "id,text\n1,One\n2,Two, too many\n3,Three\n4,Four\n"),
        ("a.csv", "id,text\n1,One\n2\n3,Three\n4,Four\n"),
        ("a.jsonl", '{"text": "One"}\n{"text\n{"text": "Three"}\n{"TEXT": "Four"}'),
        ("a.json", '["One", {"text": null}, {"text": "Three"}, "Four"]'),
    ],
)
def test_invalid_row_does_not_affect_others(read_content, name, content):
    documents = read_content(name, content)
    assert [document.text for document in documents] == ["One", "", "Three", "Four"]
    assert [bool(document.error) for document in documents] == [False, True, False, False]


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_truncated_compressed_table_ends_in_an_error(read_content, suffix):
    content = "".join(f'{{"text": "Essay {number**3}."}}\n' for number in range(20_000)).encode()
    data = pyarrow.compress(content, {".gz": "gzip", ".zst": "zstd"}[suffix], asbytes=True)
    assert "is damaged" in read_content(f"a.jsonl{suffix}", data[:-1000])[-1].error


@pytest.mark.parametrize(
    ("name", "expected_texts"),
    [
        ("preamble_cell.csv", ["First essay.", "Second essay."]),
        ("semicolon_one_column.csv", ["We walked to the river, and it was cold.", "Nobody swam."]),
        (
            "unquoted.tsv",
            [
                '"Go home, she said and left.',
                "A plain second essay.",
                'The screen measures 27"',
                "Fourth essay.",
            ],
        ),
        ("codebook.xlsx", ["First essay."]),
        ("strict.xlsx", ["First essay."]),
    ],
)
def test_case_file_texts(read_path, cases_directory, name, expected_texts):
    assert [document.text for document in read_path(cases_directory / name)] == expected_texts


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("text_type_cell.csv", "Student, Submission type, Response"),
        ("no_text_column.csv", "id, essay, label"),
        ("no_text_column_two_labels.csv", "id, essay, label, guess"),
    ],
)
def test_data_row_is_not_a_header(read_path, cases_directory, name, columns):
    (document,) = read_path(cases_directory / name)
    assert f"columns are: {columns}. Name the text column with --text-column" in document.error


@pytest.mark.parametrize(
    "rows",
    [
        [["Format", "Text"], [], ["id", "name", "essay"], ["1", "Ann", ESSAY]],
        [["Text"], ["id", "name", "essay"], ["1", "Ann", ESSAY]],
        [["text", "the essay"], ["label", "who wrote it"]],
        [["column", "type"], ["id", "number"], ["essay", "text"], ["grade", "number"]],
        [["name", "type", "essay"], ["Ann", "Text", ESSAY], ["Bob", "Text", ESSAY]],
        [
            ["name", "type", "essay"],
            ["Ann", "File", ""],
            [],
            ["Bob", "Text", ESSAY],
            ["Cy", "Text", ESSAY],
        ],
        [["name", "type", "essay"], ["Ann", "Text", ESSAY], ["Bob", ESSAY, ESSAY]],
        [["essay", "label", "guess"], [ESSAY, "human", "machine"], [ESSAY, "human", "human"]],
    ],
)
def test_table_without_text_column_is_an_error(read_content, rows):
    content = "\n".join(",".join(row) for row in rows)
    for name, data in (("a.csv", content), ("a.xlsx", make_workbook(rows))):
        (document,) = read_content(name, data)
        assert "has no column named text" in document.error


@pytest.mark.parametrize(
    "preamble",
    [
        [],
        [["Text"]],
        [["Class", "9A"]],
        [["Format", "Text"]],
        [["Format", "Text"], []],
        [["Essays"], [], []],
    ],
)
@pytest.mark.parametrize("first_column", ["id", "name", ""])
def test_header_is_found_below_a_preamble(read_content, preamble, first_column):
    rows = [*preamble, [first_column, "text"], ["Ann", ESSAY], ["Bob", "Second."]]
    content = "\n".join(",".join(row) for row in rows)
    for name, data in (("a.csv", content), ("a.xlsx", make_workbook(rows))):
        documents = read_content(name, data)
        assert [document.text for document in documents] == [ESSAY, "Second."]
        assert documents[0].source_location.endswith(f"row {len(preamble) + 2}")


@pytest.mark.parametrize(
    ("name", "content", "expected_texts"),
    [
        (
            "a.tsv",
            'id\ttext\n1\t"Go," he said.\n2\t"Open\n3\tShut\n',
            ['"Go," he said.', '"Open', "Shut"],
        ),
        ("a.tsv", 'id\ttext\n1\t"One.\n\tIndented."\n', ["One.\n\tIndented."]),
        ("a.csv", 'id,text\n1,"Well\nid,text,label\nthen"\n', ["Well\nid,text,label\nthen"]),
        (
            "a.csv",
            'text\nYes, sir\n"Go," he said.\n"a; ""b"""\n',
            ["Yes, sir", '"Go," he said.', 'a; "b"'],
        ),
        ("a.csv", "id,text\n1,One\nid,text\n2,Two\n", ["One", "Two"]),
    ],
)
def test_quoting(read_content, name, content, expected_texts):
    assert [document.text for document in read_content(name, content)] == expected_texts


def test_many_unclosed_quotes_are_refused(read_content):
    documents = read_content("a.csv", "id,text\n" + 'a",b,"c\n' * 5000)
    assert "too many unclosed quotes" in documents[-1].error


def test_skipped_sheets_are_reported_on_the_first_row(read_path, read_content, cases_directory):
    (document,) = read_path(cases_directory / "sheets.xlsx")
    assert document.warnings == (
        "Sheet '9B' has no column text, and was not read.",
        "Sheet 'Old' is hidden, and was not read.",
    )
    sheets = [["text"], ["One."]], [["notes"]], [["text"], ["Two."]]
    first, second = read_content("a.xlsx", make_workbook(*sheets))
    assert (len(first.warnings), len(second.warnings)) == (1, 0)
    assert (first.id[-8:], second.id[-11:]) == ("a.xlsx:2", "a.xlsx:S2!2")


def test_named_columns(read_content):
    rows = [
        ["Class 4"],
        [],
        [None, "Pupil", "The  Essay"],
        [None, "007", TEXT],
        [],
        [None, 8, "NA"],
    ]
    files = {
        "a.xlsx": make_workbook(rows),
        "a.parquet": make_parquet({"Pupil": ["007", "8"], "the essay": [TEXT, "NA"]}),
    }
    for name, content in files.items():
        documents = read_content(name, content, text="The Essay", id="pupil")
        assert [(x.id, x.text) for x in documents] == [("007", TEXT), ("8", "NA")]
        assert (
            "no column name." in read_content(name, content, text="the essay", id="name")[0].error
        )


def test_parquet_types(read_content):
    timestamps = pyarrow.array([1_700_000_000_123_456_789], pyarrow.timestamp("ns"))
    nested = pyarrow.StructArray.from_arrays([timestamps], ["at"])
    columns = {"text": [b"One."], "saved": nested, "id": timestamps, "group": [float("nan")]}
    (document,) = read_content("a.parquet", make_parquet(columns))
    assert (document.text, document.group) == ("One.", None)
    assert document.id == "2023-11-14 22:13:20.123456789"


@pytest.mark.parametrize(
    ("class_names", "expected_labels"),
    [
        (["machine", "human"], [1, 0]),
        (["AI", "Human"], [1, 0]),
        (["LABEL_0", "LABEL_1"], [0, 1]),
        (["fake", "real"], [UNRECOGNISED_LABEL] * 2),
    ],
)
def test_parquet_class_names_decide_labels(read_content, class_names, expected_labels):
    features = {"label": {"names": class_names, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    content = make_parquet({"text": ["a", "b", "c"], "label": [0, 1, -1]}, metadata)
    labels = [document.label for document in read_content("a.parquet", content)]
    assert labels == [*expected_labels, UNRECOGNISED_LABEL]


def test_read_table_yields_numbered_rows(tmp_path):
    (tmp_path / "a.csv").write_text("Scores\nID;Score\nx;0,5\n")
    ((number, row),) = read_table(tmp_path / "a.csv", ["score"])
    assert (number, get_cell(row, "id"), get_cell(row, "score")) == ("3", "x", "0,5")
