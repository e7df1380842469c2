"""An output file that a killed job can resume, without losing or repeating a row.

A hidden record beside the file is written before each append. It contains only hashes and counts:
those of the file so far, and those of the lines about to be appended.
"""

import collections
import contextlib
import dataclasses
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import filelock
import pydantic

from mgc_jax.errors import UserError
from mgc_jax.files import PARTIAL_SUFFIX, require_parent_directory, wrap_write_errors, write_text
from mgc_jax.readers.job_outputs import get_record_path, get_sidecar_path

_READ_BYTES = 2**20


@dataclasses.dataclass(frozen=True)
class _Record:
    job_id: str
    size: int  # in bytes, before the last append
    sha256: str
    counts: dict[str, int]
    appended_size: int
    appended_line_hashes: list[str]
    appended_counts: dict[str, int]
    is_finished: bool = False


_RECORD_ADAPTER = pydantic.TypeAdapter(_Record)


class ResumableWriter:
    """Appends rows to a file. Create one with `open_resumable_writer`.

    Attributes:
        counts: The number of rows of each kind, including those of earlier runs.
    """

    def __init__(self, path: Path, job_id: str) -> None:
        self._path, self._job_id = path, job_id
        self._size, self._digest = 0, hashlib.sha256()
        self.counts = collections.Counter[str]()

    def append(self, lines: str, kinds: Iterable[str] = ()) -> None:
        """Durably appends whole lines. `kinds` has one item for each of their rows."""
        data, counts = lines.encode(errors="backslashreplace"), collections.Counter(kinds)
        _write_record(
            self._path,
            _Record(
                self._job_id,
                self._size,
                self._digest.hexdigest(),
                dict(self.counts),
                len(data),
                _hash_lines(data),
                dict(counts),
            ),
        )
        with wrap_write_errors(self._path), self._path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self._advance(data)
        self.counts.update(counts)

    def resume(self, record: _Record) -> bool:
        """Returns whether the file is as `record` describes it, and drops a partial append."""
        with self._path.open("rb") as file:
            while block := file.read(min(record.size - self._size, _READ_BYTES)):
                self._advance(block)
            tail = file.read(record.appended_size + 1)
        line_hashes = _hash_lines(tail)
        if (self._digest.hexdigest(), line_hashes) != (
            record.sha256,
            record.appended_line_hashes[: len(line_hashes)],
        ):
            return False
        self.counts.update(record.counts)
        if len(tail) < record.appended_size:
            os.truncate(self._path, record.size)
            return True
        self._advance(tail)
        self.counts.update(record.appended_counts)
        return len(tail) == record.appended_size and line_hashes == record.appended_line_hashes

    def mark_finished(self) -> None:
        if record := _read_record(self._path):
            _write_record(self._path, dataclasses.replace(record, is_finished=True))

    def _advance(self, data: bytes) -> None:
        self._size += len(data)
        self._digest.update(data)


@contextlib.contextmanager
def open_resumable_writer(
    path: Path, job_id: str, header: str = "", overwrite: bool | None = None
) -> Iterator[ResumableWriter]:
    """Locks `path`, and resumes it if it is the unmodified output of this job.

    Args:
        path: The output file.
        job_id: Identifies everything that the rows depend on.
        header: The first lines of a new file.
        overwrite: Whether to replace a file, unless it is this job's and unfinished. None if the
            command has no such option.

    Raises:
        UserError: Another job is writing `path`, or it exists and cannot be resumed.
    """
    require_parent_directory(path)
    with _lock_output(path):
        with wrap_write_errors(path):
            writer = _resume_or_create(path, job_id, header, overwrite, path)
        yield writer
        writer.mark_finished()


@contextlib.contextmanager
def open_journalled_writer(
    path: Path, job_id: str, overwrite: bool, convert_journal: Callable[[Path, Path], None]
) -> Iterator[ResumableWriter]:
    """Does what `open_resumable_writer` does, for a format that cannot be appended to.

    The lines go to a hidden journal. When the block ends, `convert_journal(journal, target)`
    writes the file, which then replaces `path` atomically.
    """
    require_parent_directory(path)
    journal_path = get_sidecar_path(path, ".journal")
    with _lock_output(path):
        with wrap_write_errors(path):
            finished_writer = _resume_or_truncate(path, job_id, overwrite, path)
        if finished_writer:
            yield finished_writer
        else:
            with wrap_write_errors(path):
                writer = _resume_or_create(journal_path, job_id, "", overwrite, path)
                path.resolve().unlink(missing_ok=True)  # an empty file is not valid output
            yield writer
            with wrap_write_errors(path):
                _publish_journal(journal_path, path, job_id, writer.counts, convert_journal)
        with wrap_write_errors(path):
            journal_path.unlink(missing_ok=True)
            get_record_path(journal_path).unlink(missing_ok=True)


def _publish_journal(
    journal_path: Path,
    path: Path,
    job_id: str,
    counts: Mapping[str, int],
    convert_journal: Callable[[Path, Path], None],
) -> None:
    """Writes the record before the file, so that a kill never leaves a file without one."""
    partial_path = get_sidecar_path(path, PARTIAL_SUFFIX)
    try:
        convert_journal(journal_path, partial_path)
        with partial_path.open("r+b") as file:
            digest, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
            os.fsync(file.fileno())
        _write_record(path, _Record(job_id, size, digest, dict(counts), 0, [], {}, True))
        partial_path.replace(path.resolve())
    finally:
        partial_path.unlink(missing_ok=True)


def _resume_or_create(
    path: Path, job_id: str, header: str, overwrite: bool | None, output: Path
) -> ResumableWriter:
    writer = _resume_or_truncate(path, job_id, overwrite, output)
    if writer and path.stat().st_size:  # otherwise the partial append was the header
        return writer
    writer = ResumableWriter(path, job_id)
    writer.append(header)
    return writer


def _resume_or_truncate(
    path: Path, job_id: str, overwrite: bool | None, output: Path
) -> ResumableWriter | None:
    """Returns None if `path` is now missing or empty. It is `output`, or the journal of that."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a regular file. Pass another --output.")
    if not (path.exists() and path.stat().st_size):
        return None
    record, writer = _read_record(path), ResumableWriter(path, job_id)
    is_resumable = record and record.job_id == job_id and not (overwrite and record.is_finished)
    if record and is_resumable and writer.resume(record):
        return writer
    if not overwrite:
        subject = output if path == output else f"An unfinished {output}"
        raise UserError(
            f"{subject} already exists, and was changed or made from other inputs, options or "
            "versions. Pass another --output"
            + ("." if overwrite is None else ", or pass --overwrite.")
        )
    os.truncate(path, 0)
    return None


@contextlib.contextmanager
def _lock_output(path: Path) -> Iterator[None]:
    """The lock file is beside the output, which is the one location that all writers share."""
    lock = filelock.FileLock(get_sidecar_path(path, ".lock"))
    with wrap_write_errors(path):
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"Another job is writing {path}. Pass another --output.") from None
    try:
        yield
    finally:
        lock.release()


def _write_record(path: Path, record: _Record) -> None:
    write_text(get_record_path(path), _RECORD_ADAPTER.dump_json(record).decode())


def _read_record(path: Path) -> _Record | None:
    """Returns None for a record that is missing, damaged or of another version."""
    try:
        return _RECORD_ADAPTER.validate_json(get_record_path(path).read_bytes())
    except (FileNotFoundError, pydantic.ValidationError):
        return None


def _hash_lines(data: bytes) -> list[str]:
    """Ignores a final line without a line feed."""
    return [hashlib.sha256(line).hexdigest()[:16] for line in data.split(b"\n")[:-1]]
