import pyarrow
import pyarrow.parquet
import pytest

from mgc_jax import UserError
from mgc_jax.data.benchmark_tables import MAX_SLICE_COUNT, BenchmarkOptions, read_benchmark
from mgc_jax.readers.documents import Columns

RAID_ROWS = [
    {"source_id": "s", "model": model, "attack": attack, "domain": "news", "generation": text}
    for model, attack, text in (("human", "none", "One."), ("gpt4", "homoglyph", "Two."))
]


@pytest.mark.parametrize(
    ("values", "human_label"),
    [
        (["Human", "machine"], None),
        ([0, 1.0], None),
        (["1.0", "0"], "1"),
        ([False, True], "false"),
        (["Student", "gpt-4"], "student"),
    ],
)
def test_label_column_replaces_the_column_named_label(write_jsonl, values, human_label):
    path = write_jsonl({"text": "Hi.", "label": 1 - i, "Class": x} for i, x in enumerate(values))
    benchmark = read_benchmark([path], Columns(), BenchmarkOptions("CLASS", human_label))
    assert [document.label for document in benchmark.documents] == [0, 1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"text": "a", "by": "AI"}], ("by",), "row 1 has 'AI' under 'by'.*--human-label"),
        ([{"text": "a", "by": None}], ("by", "human"), "row 1 has no label under 'by'"),
        ([{"text": "a", "by": "person"}], ("by", "human"), "has no human texts"),
        ([{"text": "a", "by": 0}], ("bye",), "no column 'bye'.*are: text, by"),
        ([{"human": "a", "machine": "b", "by": 0}], ("by",), "takes no label"),
        ([{"human": "a", "machine": "b"}], (None, None, ["by"]), "'by' for --slice-column"),
        (
            [{"human": "a", "machine": "b", "by": i} for i in range(MAX_SLICE_COUNT + 1)],
            (None, None, ["by"]),
            "501 distinct values",
        ),
    ],
)
def test_unusable_column_is_named(write_jsonl, rows, options, message):
    with pytest.raises(UserError, match=message):
        read_benchmark([write_jsonl(rows)], Columns(), BenchmarkOptions(*options))


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (Columns(), BenchmarkOptions()),
        (Columns("generation"), BenchmarkOptions("model", None, ["Attack"])),
    ],
)
def test_raid_table_needs_no_options(tmp_path, columns, options):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RAID_ROWS), tmp_path / "raid.parquet")
    documents, slice_values, is_raid = read_benchmark([tmp_path], columns, options)
    actual = [(x.text, x.label, x.generator, x.domain, x.group) for x in documents]
    assert actual == [("One.", 0, "", "news", "s"), ("Two.", 1, "gpt4", "news", "s")]
    assert is_raid
    assert {name: list(x) for name, x in slice_values.items()} == {"attack": ["none", "homoglyph"]}
