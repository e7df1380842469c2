"""`--keep-columns` in each output format."""

import csv
import datetime
import decimal
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mgc_jax.runtime.runtime import Runtime
from tests.fakes import read_jsonl

TYPED = pa.table(
    {
        "text": ["One.", "Two.", None],
        "Count": pa.array([1, None, 3], pa.int16()),
        "time": pa.array([1, 2, 3], pa.timestamp("ns", "UTC")),
        "price": [decimal.Decimal("1.10"), None, decimal.Decimal("2.25")],
        "raw": [b"\xff\x00", b"", None],
        "language": pa.array(["en", "de", "en"]).dictionary_encode(),
        "nested": pa.array([{"at": [1]}] * 3, pa.struct({"at": pa.list_(pa.timestamp("ns"))})),
        "ratio": pa.array([float("inf"), 0.5, None], pa.float32()),
    }
)


@pytest.fixture
def detect(mgc, calibrated, tmp_path):
    def run(suffix, *arguments):
        output = tmp_path / f"out{suffix}"
        mgc("detect", *arguments, "--model", calibrated, "--keep-columns", "--output", output)
        return output

    return run


@pytest.fixture
def typed_table(tmp_path):
    pq.write_table(TYPED, tmp_path / "typed.parquet")
    return tmp_path / "typed.parquet"


def test_parquet_columns_keep_their_types_and_values(detect, typed_table):
    expected = pq.read_table(typed_table)
    actual = pq.read_table(detect(".parquet", typed_table))
    assert actual.select(TYPED.column_names).equals(expected)
    assert actual["source"].to_pylist() == [str(typed_table)] * 3
    shard = pq.read_table(detect("-0.parquet", typed_table, "--shard=0/2"))
    assert shard["Count"].to_pylist() == [1, 3]


def test_json_lines_has_only_valid_json_values(detect, typed_table):
    row = read_jsonl(detect(".jsonl", typed_table))[0]
    assert {name: row[name] for name in TYPED.column_names} == {
        "text": "One.",
        "Count": 1,
        "time": "1970-01-01 00:00:00.000000001Z",
        "price": "1.10",
        "raw": "/wA=",
        "language": "en",
        "nested": {"at": ["1970-01-01 00:00:00.000000001"]},
        "ratio": None,
    }


def test_a_column_never_replaces_a_result_field_or_another_column(detect, write_jsonl):
    path = write_jsonl([{"text": "One.", "id": 7, "Score": 1, "score": 2, "input_score": 3}])
    (row,) = read_jsonl(detect(".jsonl", path))
    assert (row["id"], row["score"]) == ("7", None)
    names = ["input_id", "input_Score", "input_score", "input_input_score"]
    assert [row[name] for name in names] == [7, 1, 2, 3]


def test_csv_has_the_columns_of_every_row_and_no_formula(detect, write_jsonl, tmp_path):
    first = write_jsonl([{"text": "=A1", "n": -1e-9}, {"text": "Two.", "@late": ["é", True]}])
    (tmp_path / "b.csv").write_text("text,url,url,\nThree.,007,+1,x\n")
    (tmp_path / "c.txt").write_text("Four.")
    with detect(".csv", first, tmp_path / "b.csv", tmp_path / "c.txt").open() as file:
        assert [row[11:] for row in csv.reader(file)] == [
            ["text", "n", "'@late", "url", "url_2", "column_4"],
            ["'=A1", "-1e-09", "", "", "", ""],
            ["Two.", "", '["é", true]', "", "", ""],
            ["Three.", "", "", "007", "'+1", "x"],
            [""] * 6,
        ]


@pytest.mark.parametrize("chunk_characters", [1, 10_000])
def test_json_columns_get_a_common_type_or_become_text(
    detect, write_jsonl, monkeypatch, chunk_characters
):
    monkeypatch.setattr(Runtime, "chunk_characters", chunk_characters)
    deep = json.loads("[" * 100 + "]" * 100)
    columns = {  # the input, and the expected output
        "number": ([1, 2.5], [1.0, 2.5]),
        "late": ([None, "a"], [None, "a"]),
        "object": ([{"a": 1}, {"b": "x"}], [{"a": 1, "b": None}, {"a": None, "b": "x"}]),
        "mixed": ([1, "a"], ["1", "a"]),
        "flag": ([True, 2], ["true", "2"]),
        "huge": ([2**70, 1], [str(2**70), "1"]),
        "inexact": ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        "empty": ([{}, {}], ["{}", "{}"]),
        "surrogate": (["\ud800", "a"], ["\\ud800", "a"]),
        "deep": ([deep, None], [json.dumps(deep), None]),
    }
    rows = [{"text": "A."} | {name: x[0][i] for name, x in columns.items()} for i in (0, 1)]
    actual = pq.read_table(detect(".parquet", write_jsonl(rows)), columns=list(columns))
    assert actual.to_pydict() == {name: expected for name, (_, expected) in columns.items()}


def test_a_row_too_deep_to_write_gets_an_error(detect, write_jsonl):
    rows = [{"text": "A.", "deep": json.loads("[" * n + "]" * n)} for n in (100, 101)]
    kept, refused = read_jsonl(detect(".jsonl", write_jsonl(rows)))
    assert kept["deep"] == rows[0]["deep"]
    assert "row 2 nests values deeper than the limit of 100" in refused["reason"]


def test_dates_among_times_lose_nothing(detect, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["text", "due"])
    workbook.active.append(["One.", datetime.date(2020, 1, 2)])
    workbook.active.append(["Two.", datetime.datetime(2020, 1, 2, 3, 4)])
    workbook.save(tmp_path / "a.xlsx")
    actual = pq.read_table(detect(".parquet", tmp_path / "a.xlsx"))["due"].to_pylist()
    assert actual == ["2020-01-02", "2020-01-02 03:04:00"]


def test_keeping_columns_needs_an_output(mgc, typed_table):
    mgc("detect", typed_table, "--keep-columns").assert_refused("needs an output")
