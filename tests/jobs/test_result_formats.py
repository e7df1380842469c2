import csv
import json

from mgc_jax.jobs.result_formats import CsvFormat, JsonLinesFormat
from mgc_jax.jobs.row_formats import escape_formula
from mgc_jax.results import Analysis, Result, Span
from mgc_jax.text.prose import Exclusion
from mgc_jax.text.records import Document

RESULT = Result(
    *("a", 0.75, "machine", "why", 0.005, 80),
    machine_fraction=0.5,
    spans=(Span(1, 12, 0.9), Span(40, 90, 0.8)),
    excluded=(Exclusion("references", 30), Exclusion("hidden", 2)),
    source="=class.zip/a.docx",
    warnings=("One.", "Two."),
)
ANALYSES = [Analysis(Document("a", ""), RESULT)]


def test_csv_has_the_six_basic_columns_first_and_flat_cells():
    result_format = CsvFormat()
    lines = result_format.header + result_format.format_lines(ANALYSES)
    assert list(zip(*csv.reader(lines.splitlines()), strict=True)) == [
        ("id", "a"),
        ("score", "0.75"),
        ("verdict", "machine"),
        ("reason", "why"),
        ("p_value", "0.005"),
        ("words", "80"),
        ("machine_fraction", "0.5"),
        ("spans", "1 to 12; 40 to 90"),
        ("excluded", "references: 30; hidden: 2"),
        ("source", "'=class.zip/a.docx"),
        ("warnings", "One. Two."),
    ]


def test_json_lines_nests_spans_and_exclusions():
    row = json.loads(JsonLinesFormat().format_lines(ANALYSES))
    assert row["spans"][0] == {"start": 1, "end": 12, "score": 0.9}
    assert row["excluded"][0] == {"kind": "references", "word_count": 30}
    assert row["warnings"] == ["One.", "Two."]
    assert "sentences" not in row


def test_a_cell_is_never_a_formula():
    actual = [escape_formula(cell) for cell in ("=1+1", " @a", "-1+1", "-5", "-", "a=b")]
    assert actual == ["'=1+1", "' @a", "'-1+1", "-5", "-", "a=b"]
