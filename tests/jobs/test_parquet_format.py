import contextlib
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from mgc_jax.errors import UserError
from mgc_jax.jobs.detect import write_results
from mgc_jax.jobs.parquet_format import ParquetFormat
from mgc_jax.readers.job_outputs import is_detection_output
from mgc_jax.results import Analysis, Result, SentenceScore, Span
from mgc_jax.text.prose import Exclusion
from mgc_jax.text.records import Document

IDS = ["0", "1", "2"]


def write_rows(path, job_id="one", overwrite=False, interrupt_at=None, row_count=3):
    """Returns the indices of the rows that this run produced."""
    produced = []

    def iter_analyses(skip_count):
        for index in range(skip_count, row_count):
            if index == interrupt_at:
                raise KeyboardInterrupt
            produced.append(index)
            yield [Analysis(Document("", ""), Result(str(index), None, "abstain", "", None, 0))]

    with contextlib.suppress(KeyboardInterrupt):
        counts = write_results(iter_analyses, job_id, path, ParquetFormat(), overwrite)
        assert counts["abstain"] == row_count
    return produced


def read_ids(path):
    return pq.read_table(path)["id"].to_pylist()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.parquet"


def test_a_row_has_every_result_field(path):
    result = Result(
        *("a", 0.75, "machine", "why \udcff", 0.005, 80, 0.5),
        *((Span(1, 12, 0.9),), (Exclusion("code", 3),), "a.txt", ("One.",)),
    )
    chunk = [Analysis(Document("a", ""), result, sentences=(SentenceScore(0, 5, 0.25),))]
    write_results(lambda skip_count: iter([chunk]), "one", path, ParquetFormat(True), False)
    assert pq.read_table(path).to_pylist() == [
        vars(result)
        | {
            "reason": "why \\udcff",
            "spans": [{"start": 1, "end": 12, "score": 0.9}],
            "excluded": [{"kind": "code", "word_count": 3}],
            "warnings": ["One."],
            "sentences": [{"start": 0, "end": 5, "score": 0.25}],
        }
    ]


def test_an_interrupted_job_leaves_no_file_and_resumes(path):
    assert write_rows(path, interrupt_at=2) == [0, 1]
    assert not path.exists()
    journal = path.with_name(".out.parquet.journal")
    journal.write_bytes(journal.read_bytes()[:-9])  # as after a kill during the append
    with pytest.raises(UserError, match=r"An unfinished .*/out.parquet already exists"):
        write_rows(path, job_id="two")
    assert write_rows(path) == [1, 2]
    assert write_rows(path) == []
    assert read_ids(path) == IDS
    assert not list(path.parent.glob("*journal*"))
    assert is_detection_output(path)


@pytest.mark.parametrize("killed_name", [".out.parquet.job", "out.parquet"])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_kill_around_the_final_renames_repeats_no_row(path, monkeypatch, killed_name, is_renamed):
    def replace_and_interrupt(source, target):
        if target.name != killed_name or is_renamed:
            replace(source, target)
        if target.name == killed_name:
            raise KeyboardInterrupt

    replace = Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_and_interrupt)
        write_rows(path)
    assert (write_rows(path), read_ids(path)) == ([], IDS)
    assert not list(path.parent.glob("*journal*"))


def test_an_edited_or_foreign_file_is_replaced_only_with_overwrite(path):
    write_rows(path)
    with pytest.raises(UserError, match="--overwrite"):
        write_rows(path, job_id="two")
    path.write_bytes(b"mine")
    with pytest.raises(UserError, match="--overwrite"):
        write_rows(path)
    assert path.read_bytes() == b"mine"
    assert write_rows(path, overwrite=True, interrupt_at=1) == [0]
    assert (write_rows(path, overwrite=True), read_ids(path)) == ([1, 2], IDS)


def test_an_empty_shard_writes_a_valid_file(path):
    write_rows(path, row_count=0)
    assert read_ids(path) == []
