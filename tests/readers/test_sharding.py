import json
import zipfile

import pytest

from mgc_jax.readers import document_stream
from mgc_jax.readers.document_stream import DocumentStream
from mgc_jax.readers.documents import Columns
from mgc_jax.readers.sharding import Shard


def write_tables(directory, count):
    paths = [directory / f"{index}.jsonl" for index in range(count)]
    for path in paths:
        rows = [{"id": f"{path.stem}{letter}", "text": "Some text."} for letter in "abc"]
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return paths


def read_ids(paths, number, total):
    documents = DocumentStream(paths, Columns()).iter_documents(True, Shard(number, total))
    return [document.id for document in documents]


@pytest.mark.parametrize("as_directory", [False, True])
def test_a_shard_reads_only_its_own_files(tmp_path, monkeypatch, as_directory):
    tables, read_files, iter_entries = write_tables(tmp_path, 4), [], document_stream.iter_entries

    def record_file(file, columns):
        read_files.append(file)
        return iter_entries(file, columns)

    monkeypatch.setattr(document_stream, "iter_entries", record_file)
    ids = read_ids([tmp_path] if as_directory else tables, 1, 2)
    assert (ids, read_files) == (["1a", "1b", "1c", "3a", "3b", "3c"], [tables[1], tables[3]])


def test_with_fewer_files_than_shards_each_takes_every_nth_row(tmp_path):
    tables = write_tables(tmp_path, 2)
    assert [read_ids(tables[:1], number, 2) for number in (0, 1)] == [["0a", "0c"], ["0b"]]
    assert [read_ids(tables, n, 3) for n in range(3)] == [["0a", "1c"], ["0b", "1a"], ["0c", "1b"]]


@pytest.mark.parametrize("total", [2, 3, 5, 30])
def test_every_document_of_a_mixed_input_is_in_one_shard(tmp_path, total):
    write_tables(tmp_path, 3)
    for name in ("a.txt", "b.md", "c.txt", "no_suffix", "d.png"):
        (tmp_path / name).write_text("Some text.")
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        archive.writestr("x.txt", "One.")
        archive.writestr("y.txt", "Two.")
    paths = [tmp_path, tmp_path / "0.jsonl"]
    ids = [id for number in range(total) for id in read_ids(paths, number, total)]
    assert sorted(ids) == sorted(read_ids(paths, 0, 1))
    assert len(ids) == 9 + 5 + 2 + 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("0-redirected.jsonl", ""),
        ("0-redirected.jsonl", '{"id": "x", "score": null, "verdict": "error"}\n'),
        ("0-timings.csv", "text\nslow\n"),
    ],
)
def test_a_file_that_another_shard_writes_moves_no_table(tmp_path, name, content):
    write_tables(tmp_path, 2)
    (tmp_path / name).write_text(content)
    assert [id for id in read_ids([tmp_path], 1, 2) if len(id) == 2] == ["1a", "1b", "1c"]
