import errno
import hashlib
import json
import os

import pytest

from mgc_jax.errors import UserError
from mgc_jax.jobs.resumable_writer import open_resumable_writer

HEADER = "n\n"


def write_rows(path, values, job_id="one", interrupt=False, **options):
    """Appends two rows at a time, and returns how many rows the file already had."""
    with open_resumable_writer(path, job_id, HEADER, **options) as writer:
        existing_count = writer.counts.total()
        for index in range(existing_count, len(values), 2):
            chunk = values[index : index + 2]
            writer.append("".join(f"row {value}\n" for value in chunk), ["row"] * len(chunk))
        if interrupt:
            raise KeyboardInterrupt
    return existing_count


@pytest.mark.parametrize("written_count", [0, 2, 4])
def test_a_kill_at_any_byte_of_an_append_loses_and_repeats_no_row(tmp_path, written_count):
    expected = HEADER + "".join(f"row {value}\n" for value in range(6))
    appended_size = len("row 0\nrow 1\n" if written_count else HEADER)
    for missing_size in range(appended_size + 1):
        path = tmp_path / str(missing_size)
        write_rows(path, range(written_count))
        os.truncate(path, path.stat().st_size - missing_size)
        write_rows(path, range(6))
        assert path.read_text() == expected


@pytest.mark.parametrize(
    ("job_id", "edit"),
    [
        ("two", bytes),
        ("one", lambda data: data + b"a note"),
        ("one", lambda data: data.replace(b"0", b"7")),
        ("one", lambda data: data.replace(b"row 2", b"ok")),
        ("one", lambda data: data[:-1] + b"!"),
        ("one", lambda data: data[:4]),
    ],
)
def test_an_edited_or_foreign_output_is_preserved(tmp_path, job_id, edit):
    path = tmp_path / "rows"
    write_rows(path, range(4))
    path.write_bytes(edited := edit(path.read_bytes()))
    with pytest.raises(UserError, match="--overwrite"):
        write_rows(path, range(4), job_id, overwrite=False)
    assert path.read_bytes() == edited
    write_rows(path, [5], job_id, overwrite=True)
    assert path.read_text() == "n\nrow 5\n"


def test_overwrite_resumes_its_own_unfinished_output_and_replaces_a_finished_one(tmp_path):
    path = tmp_path / "rows"
    with pytest.raises(KeyboardInterrupt):
        write_rows(path, range(2), interrupt=True, overwrite=True)
    assert write_rows(path, range(4), overwrite=True) == 2
    assert write_rows(path, range(4), overwrite=True) == 0


def test_a_second_writer_is_refused_whatever_its_cache_or_link(tmp_path, monkeypatch):
    path, link = tmp_path / "rows", tmp_path / "link"
    link.symlink_to(path)
    with open_resumable_writer(path, "one"):
        monkeypatch.setenv("MGC_CACHE_DIR", str(tmp_path / "other-cache"))
        for name in (path, link):
            with pytest.raises(UserError, match="Another job"):
                write_rows(name, range(2), overwrite=True)
    assert path.read_bytes() == b""


def test_no_hidden_file_keeps_the_text_of_a_row(tmp_path):
    write_rows(tmp_path / "rows", ["confidential"])
    (tmp_path / "rows").unlink()
    contents = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert contents
    assert b"confidential" not in contents


def test_a_full_disk_names_the_file_and_the_job_resumes(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        os.ftruncate(descriptor, os.fstat(descriptor).st_size - 3)
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "rows"
    write_rows(path, range(2))
    with monkeypatch.context() as patch, pytest.raises(UserError) as error:
        patch.setattr(os, "fsync", raise_disk_full)
        write_rows(path, range(4))
    assert str(error.value) == f"Cannot write {path}: No space left on device."
    write_rows(path, range(4))
    assert path.read_text() == "n\nrow 0\nrow 1\nrow 2\nrow 3\n"


VERSION_1_RECORD = {
    "format_version": 1,
    "job": "one",
    "size": 0,
    "sha256": hashlib.sha256().hexdigest(),
    "counts": {"row": 1},
    "last": "row 0\n",
}


@pytest.mark.parametrize("record", [json.dumps(VERSION_1_RECORD).encode(), b"{", b"\xff"])
def test_an_old_or_damaged_record_loses_no_output(tmp_path, record):
    path = tmp_path / "rows"
    path.write_text("row 0\n")
    (tmp_path / ".rows.job").write_bytes(record)
    with pytest.raises(UserError, match="already exists"):
        write_rows(path, range(2))
    assert path.read_text() == "row 0\n"
