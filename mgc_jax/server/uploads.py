"""Reads uploaded files as `mgc detect` reads a directory. No user's file name reaches the disk."""

import collections
import itertools
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fastapi import HTTPException

from mgc_jax.errors import UserError
from mgc_jax.readers.directories import is_system_file
from mgc_jax.readers.document_stream import DocumentStream
from mgc_jax.readers.documents import Columns, iter_pending_documents
from mgc_jax.server.limits import Limits
from mgc_jax.text.records import Document

_SUFFIXES = r"(?:\.[A-Za-z0-9]{1,12}){0,2}"  # such as ".csv.gz"
_MAX_NAME_LENGTH = 500


class Upload(NamedTuple):
    name: str  # as the client gave it, with any directories
    content: BinaryIO


class ReadingOptions(NamedTuple):
    columns: Columns = Columns()
    find_templates: bool = False
    group_loose_files: bool = False  # searches files outside any directory for a template too


def read_uploads(
    uploads: Sequence[Upload], options: ReadingOptions, limits: Limits, parent_directory: Path
) -> list[Document]:
    """Returns the documents, named after their uploads. One that cannot be read has an `error`.

    Raises:
        HTTPException: With status 413, as soon as the documents exceed `limits`.
    """
    with tempfile.TemporaryDirectory(dir=parent_directory) as directory:
        staged = _StagedFiles(Path(directory), uploads, options.group_loose_files)
        try:
            # Counting parses no document, so an archive of too many is refused quickly.
            pending = iter_pending_documents(staged.files, options.columns)
            count = sum(1 for _ in itertools.islice(pending, limits.max_documents + 1))
            require_document_count(count, limits)
            stream = DocumentStream(staged.input_paths, options.columns)
            documents = stream.iter_documents(options.find_templates)
            return list(limit_text_size(map(staged.restore_names, documents), limits))
        except UserError as error:
            raise UserError(staged.replace_paths(str(error))) from None


def require_document_count(count: int, limits: Limits) -> None:
    if count > limits.max_documents:
        message = f"The limit is {limits.max_documents:,} documents at a time. Send fewer."
        raise HTTPException(413, message)


def limit_text_size(documents: Iterable[Document], limits: Limits) -> Iterator[Document]:
    """Yields `documents`, and raises with status 413 once their total size exceeds `limits`."""
    word_count = character_count = 0
    for document in documents:
        character_count += len(document.text)
        word_count += len(document.text.split(maxsplit=limits.max_words))
        if word_count > limits.max_words or character_count > limits.max_characters:
            raise HTTPException(
                413,
                f"The limit is {limits.max_words:,} words and {limits.max_characters:,} "
                "characters at a time. Send fewer documents.",
            )
        yield document


class _StagedFiles:
    """Stores each upload as `root/GROUP/NUMBER.SUFFIX`. A group stands for a top directory.

    Attributes:
        files: The stored files.
        input_paths: What `mgc detect` would be given: each group's directory, and each other file.
    """

    def __init__(self, root: Path, uploads: Sequence[Upload], group_loose_files: bool) -> None:
        self._names: dict[str, str] = {}  # by path
        self._path_pattern = re.compile(rf"{re.escape(str(root))}.\d+(?:.\d{{6}}{_SUFFIXES})?")
        self.files: list[Path] = []
        self.input_paths: list[Path] = []
        directories: dict[str | None, Path] = {}
        name_counts = collections.Counter[str]()
        for index, upload in enumerate(uploads):
            parts = _split_name(upload.name)
            name, group = "/".join(parts), _get_group(parts, group_loose_files)
            if any(map(is_system_file, parts if group == "" else parts[1:])):
                continue
            directory = directories.setdefault(group, root / str(len(directories)))
            path = directory / f"{index:06}{_get_suffixes(name)}"
            directory.mkdir(exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(upload.content, file)
            name_counts[name] += 1
            count = name_counts[name]
            self._names[str(path)] = name if count == 1 else f"{name} ({count})"
            self._names[str(directory)] = group or "The upload"
            self.files.append(path)
            input_path = path if group is None else directory
            if input_path not in self.input_paths:
                self.input_paths.append(input_path)

    def replace_paths(self, text: str) -> str:
        return self._path_pattern.sub(lambda match: self._names.get(match[0], ""), text)

    def restore_names(self, document: Document) -> Document:
        return document._replace(
            id=self.replace_paths(document.id),
            source=self.replace_paths(document.source),
            source_location=self.replace_paths(document.source_location),
            warnings=tuple(map(self.replace_paths, document.warnings)),
            error=self.replace_paths(document.error.replace("--text-column", "the option for it")),
        )


def _split_name(name: str) -> list[str]:
    parts = re.split(r"[/\\]", name[-_MAX_NAME_LENGTH:])
    return [part for part in parts if part not in ("", ".", "..")] or ["unnamed"]


def _get_group(parts: Sequence[str], group_loose_files: bool) -> str | None:
    """Returns the top directory, "" for a loose file in a group, or None for a separate input."""
    if len(parts) > 1:
        return parts[0]
    is_archive = parts[0].lower().endswith(".zip")  # each can hold another assignment
    return "" if group_loose_files and not is_archive else None


def _get_suffixes(name: str) -> str:
    match = re.search(rf"{_SUFFIXES}\Z", name.rstrip())
    return match[0] if match else ""
