"""The documents of a detection job: sharded, resumable, and with the templates they share."""

import contextlib
import itertools
import logging
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from mgc_jax.errors import UserError
from mgc_jax.readers.documents import (
    STDIN,
    Columns,
    UnreadDocument,
    find_files,
    iter_entries,
    iter_human_documents,
    iter_pending_documents,
    read_documents,
    read_standard_input,
)
from mgc_jax.readers.input_file import format_path
from mgc_jax.readers.job_outputs import is_detection_output
from mgc_jax.readers.sharding import Shard, assign_files, hash_relative_path
from mgc_jax.text.blocks import get_hidden_ranges
from mgc_jax.text.layout import mask_ranges
from mgc_jax.text.records import Document
from mgc_jax.text.templates import find_shared_passages

# These bound the time and memory of template detection, whatever the size of the input.
_MAX_SAMPLE_SIZE, _MIN_SAMPLE_SIZE = 200, 10
_MAX_SAMPLE_CHARACTERS = 3_000_000
_MAX_EXAMINED_FILES = 2000
_MAX_EXAMINED_PER_ARCHIVE = 100_000  # documents and table rows
_EXCERPT_CHARACTERS = 20_000  # from each end of a long document
_logger = logging.getLogger(__name__)


class _Position(NamedTuple):
    file: Path
    number: int  # of the document in the file


type _Entry = Document | UnreadDocument

_UNSHARDED = Shard()


class DocumentStream:
    """The documents under some input paths, in a fixed order.

    Attributes:
        files: The files of each input path.
        templates: The shared passages of each directory or archive that has been reached.
    """

    def __init__(
        self, paths: Sequence[Path], columns: Columns, outputs: Sequence[Path] = ()
    ) -> None:
        """Raises a `UserError` if a path is missing, is empty or is one of `outputs`."""
        self.paths, self.columns = paths, columns
        self.files = {path: _list_input_files(path, outputs) for path in paths}
        self.templates: dict[Path, tuple[str, ...]] = {}
        self._sample: dict[_Position, Document] = {}  # so that no document is parsed twice

    def iter_documents(
        self, find_templates: bool, shard: Shard = _UNSHARDED, skip_count: int = 0
    ) -> Iterator[Document]:
        """Yields the documents of `shard` after its first `skip_count`, which are not parsed."""
        for entry in self.iter_entries(find_templates, shard, skip_count):
            yield entry.read() if isinstance(entry, UnreadDocument) else entry

    def iter_entries(
        self, find_templates: bool, shard: Shard = _UNSHARDED, skip_count: int = 0
    ) -> Iterator[_Entry]:
        """Does what `iter_documents` does, but leaves the parsing of files to the caller."""
        for path, position, entry in itertools.islice(self._iter_shard(shard), skip_count, None):
            if isinstance(entry, UnreadDocument) and self._is_member(entry, path):
                if find_templates and not path.is_fifo():
                    self._find_templates(path)
                entry = self._sample.pop(position, None) or entry
            yield self._add_templates(entry, path) if find_templates else entry

    def list_kept_columns(self, shard: Shard) -> list[str]:
        """Returns the name of every column in the tables of `shard`, in one pass over them."""
        for path in self.paths:
            if path.is_fifo():
                raise UserError(
                    f"{path} is a pipe, and --keep-columns with CSV output reads the input twice. "
                    "Pass a file, or end --output in .jsonl or .parquet."
                )
        names: dict[str, None] = {}
        for _, _, entry in self._iter_shard(shard):
            if isinstance(entry, Document) and entry.cells:
                names.update(dict.fromkeys(entry.cells))
        return list(names)

    def iter_human_documents(self) -> Iterator[Document]:
        """Yields the documents that are not labelled machine, with their templates."""
        for path in self.paths:
            for document in iter_human_documents(self.files[path], self.columns):
                yield self._add_templates(document, path)

    def iter_file_signatures(self) -> Iterator[bytes]:
        """Yields values that change when an input does."""
        for path in self.paths:
            yield os.fsencode(path)
            for file in self.files[path]:
                yield read_standard_input() if file == STDIN else _get_file_signature(file)

    def _iter_shard(self, shard: Shard) -> Iterator[tuple[Path, _Position, _Entry]]:
        for path, file, start, step in assign_files(self.paths, self.files, shard):
            entries = enumerate(iter_entries(file, self.columns))
            for number, entry in itertools.islice(entries, start, None, step):
                yield path, _Position(file, number), entry

    def _is_member(self, entry: _Entry, path: Path) -> bool:
        """Returns whether `entry` is a whole file inside the directory or archive `path`."""
        if isinstance(entry, UnreadDocument):
            return entry.file.source != format_path(path)
        return not (entry.is_table_row or entry.error or entry.source == format_path(path))

    def _add_templates[Entry: _Entry](self, entry: Entry, path: Path) -> Entry:
        if not self._is_member(entry, path):
            return entry
        if path.is_fifo():
            warning = "A piped archive is not searched for a template. Pass its path instead."
            return cast(Entry, entry._replace(warnings=(*entry.warnings, warning)))
        return cast(Entry, entry._replace(templates=self._find_templates(path)))

    def _find_templates(self, path: Path) -> tuple[str, ...]:
        if path not in self.templates:
            self._sample = self._read_sample(path)
            excerpts = [_get_visible_excerpt(sampled) for sampled in self._sample.values()]
            self.templates[path] = tuple(find_shared_passages(excerpts))
        return self.templates[path]

    def _read_sample(self, path: Path) -> dict[_Position, Document]:
        """Returns the same sample for every shard and every resumed run."""
        files = sorted(self.files[path], key=lambda file: hash_relative_path(file, path))
        sample, character_count = {}, 0
        for file in files[:_MAX_EXAMINED_FILES]:
            for position, document in self._iter_standalone_documents(file):
                sample[position] = document
                character_count += len(document.text)
                is_large = character_count > _MAX_SAMPLE_CHARACTERS
                if len(sample) >= (_MIN_SAMPLE_SIZE if is_large else _MAX_SAMPLE_SIZE):
                    return sample
        return sample

    def _iter_standalone_documents(self, file: Path) -> Iterator[tuple[_Position, Document]]:
        """Yields the readable documents of `file` that are not table rows."""
        pending = iter_pending_documents([file], self.columns)
        for number, read in enumerate(itertools.islice(pending, _MAX_EXAMINED_PER_ARCHIVE)):
            document = read()
            if document.is_table_row and document.source == format_path(file):
                return
            if not (document.is_table_row or document.error):
                yield _Position(file, number), document


def read_exclude_texts(paths: Iterable[Path]) -> tuple[str, ...]:
    """Returns the text of every document under `paths`. Raises if one cannot be read."""
    return tuple(document.text for document in read_documents(paths))


def _list_input_files(path: Path, outputs: Sequence[Path]) -> list[Path]:
    """Omits from a directory the outputs of this job, of other shards and of earlier jobs."""
    files = find_files([path], outputs)
    if files == [path]:
        return files
    redirections = _stat_standard_streams()
    inputs = []
    for file in files:
        if is_detection_output(file):
            _logger.info("Skipped %r, which is the output of another job.", format_path(file))
        elif not _is_any_of(file, redirections):
            inputs.append(file)
    if not inputs:
        raise UserError(f"{path} holds only the outputs of detection jobs. Check the path.")
    return inputs


def _stat_standard_streams() -> list[os.stat_result]:
    """Returns the status of the regular files to which this process's output is redirected."""
    statuses = []
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            statuses.append(os.fstat(descriptor))
    return [status for status in statuses if stat.S_ISREG(status.st_mode)]


def _is_any_of(file: Path, statuses: Sequence[os.stat_result]) -> bool:
    try:
        return any(os.path.samestat(file.stat(), status) for status in statuses)
    except OSError:
        return False


def _get_file_signature(file: Path) -> bytes:
    try:
        status = file.stat()
    except OSError:
        return os.fsencode(file)
    return ascii((str(file), status.st_size, status.st_mtime_ns)).encode()


def _get_visible_excerpt(document: Document) -> str:
    text = mask_ranges(document.text, get_hidden_ranges(document.blocks), " ")
    if len(text) <= 2 * _EXCERPT_CHARACTERS:
        return text
    return f"{text[:_EXCERPT_CHARACTERS]}\n\n{text[-_EXCERPT_CHARACTERS:]}"
