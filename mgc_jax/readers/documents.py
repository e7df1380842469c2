"""Reads files, directories, archives and standard input as documents."""

import functools
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mgc_jax.errors import UserError
from mgc_jax.readers import limits
from mgc_jax.readers.archives import IdentifiedFile, expand_file
from mgc_jax.readers.directories import find_files, require_readable_entry
from mgc_jax.readers.file_types import TABLE_SUFFIXES, UNREADABLE_DOCUMENT_SUFFIXES
from mgc_jax.readers.formats import DOCUMENT_SUFFIXES, extract_document
from mgc_jax.readers.input_file import (
    STDIN,
    InputFile,
    create_input_file,
    format_path,
    get_declared_suffix,
    read_standard_input,
    wrap_read_errors,
)
from mgc_jax.readers.row_documents import (
    Columns,
    create_file_document,
    create_table_request,
    iter_table_documents,
    validate_text,
)
from mgc_jax.text.records import HUMAN, MACHINE, UNRECOGNISED_LABEL, Document

__all__ = [
    "STDIN",
    "Columns",
    "PendingDocument",
    "UnreadDocument",
    "find_files",
    "iter_entries",
    "iter_human_documents",
    "iter_pending_documents",
    "read_documents",
    "read_labelled_documents",
    "read_standard_input",
    "require_both_classes",
    "require_labels",
]

type PendingDocument = Callable[[], Document]

_DEFAULT_COLUMNS = Columns()
_DATA_SUFFIXES = (*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES, *UNREADABLE_DOCUMENT_SUFFIXES)
_BINARY_DOCUMENT_SUFFIXES = (".docx", ".odt", ".rtf", ".pdf")  # these embed images
_DESCRIPTOR_PREFIXES = ("/dev/stdin", "/dev/fd/", "/proc/self/")  # valid only in this process
_logger = logging.getLogger(__name__)


class UnreadDocument(NamedTuple):
    """A file with one document, which any process can parse."""

    file: InputFile
    suffix: str  # of its actual format
    templates: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # added to the reader's

    def read(self) -> Document:
        """Does not raise: a file that cannot be read gives a document with an `error`."""
        document = _read_document(self.file, self.suffix)
        if document.error:
            return document
        warnings = document.warnings + self.warnings
        return document._replace(templates=self.templates, warnings=warnings)


def iter_pending_documents(files: Iterable[Path], columns: Columns) -> Iterator[PendingDocument]:
    """Yields one callable per document, so that a job can skip a document without parsing it.

    A callable can be pickled, and stays valid after the iterator has advanced. It does not raise:
    a file or row that cannot be read gives a document with an `error`.
    """
    for path in files:
        for entry in iter_entries(path, columns):
            yield entry.read if isinstance(entry, UnreadDocument) else _wrap_document(entry)


def iter_entries(path: Path, columns: Columns) -> Iterator[Document | UnreadDocument]:
    """Yields the table rows and errors of one file, and its other documents unparsed."""
    for file, suffix, error in _expand_path(path, columns):
        if error:
            yield create_file_document(file)._replace(error=error)
        elif suffix in TABLE_SUFFIXES:
            yield from iter_table_documents(file, suffix, columns)
        elif path.as_posix().startswith(_DESCRIPTOR_PREFIXES):
            yield _read_document(file, suffix)
        else:
            yield UnreadDocument(file, suffix)


def read_documents(
    paths: Iterable[Path], columns: Columns = _DEFAULT_COLUMNS, ignored: Iterable[Path] = ()
) -> Iterator[Document]:
    """Yields every document. Unrelated files in a directory, such as images, are skipped.

    Raises:
        UserError: A document cannot be read.
    """
    return _read_documents(list(paths), columns, needs_labels=False, ignored=ignored)


def read_labelled_documents(
    paths: Sequence[Path], columns: Columns = _DEFAULT_COLUMNS
) -> list[Document]:
    """Returns labelled documents, and raises a `UserError` unless both classes are present."""
    documents = list(require_labels(_read_documents(paths, columns, needs_labels=True)))
    require_both_classes({document.label for document in documents}, ", ".join(map(str, paths)))
    return documents


def iter_human_documents(files: Iterable[Path], columns: Columns) -> Iterator[Document]:
    """Yields the documents that are not labelled machine, including those with an `error`."""
    all_documents = (read() for read in iter_pending_documents(files, columns))
    documents = _skip_unrelated_files(all_documents, named_sources=(), needs_labels=False)
    return (x for x in require_labels(documents, optional=True) if x.label != MACHINE)


def require_labels(documents: Iterable[Document], optional: bool = False) -> Iterator[Document]:
    """Raises on an unrecognised label, so that "AI" is never taken for human.

    If `optional` is true, documents without a label and documents with an `error` are accepted.
    """
    for document in documents:
        if document.error and not optional:
            raise UserError(document.error)
        if document.label == UNRECOGNISED_LABEL or (document.label is None and not optional):
            raise UserError(
                f"{document.source_location} has no label of 0, 1, human or machine. Pass a table "
                "with the columns text and label, or human and machine."
            )
        yield document


def require_both_classes(labels: Iterable[int | None], name: str) -> None:
    present_labels = set(labels)
    for label, class_name in ((HUMAN, "human"), (MACHINE, "machine")):
        if label not in present_labels:
            raise UserError(f"{name} has no {class_name} texts. Both classes are needed: add some.")


def _expand_path(path: Path, columns: Columns) -> Iterable[IdentifiedFile]:
    source = format_path(path)
    try:
        with wrap_read_errors(source):
            require_readable_entry(path)
            file = create_input_file(path)
    except UserError as error:
        return [IdentifiedFile(InputFile(source, source, b""), error=str(error))]
    return expand_file(file, create_table_request(columns).expected_columns)


def _wrap_document(document: Document) -> PendingDocument:
    return functools.partial(Document, *document)


def _read_document(file: InputFile, suffix: str) -> Document:
    document = create_file_document(file)
    is_binary = suffix in _BINARY_DOCUMENT_SUFFIXES
    try:
        with wrap_read_errors(file.name, suffix):
            data = file.read_bytes(limits.MAX_WHOLE_BYTES if is_binary else limits.MAX_TEXT_BYTES)
            text, blocks, warnings = extract_document(data, suffix, file.name)
    except UserError as error:
        return document._replace(error=str(error))
    return validate_text(document._replace(text=text, blocks=blocks, warnings=warnings))


def _read_documents(
    paths: Sequence[Path], columns: Columns, needs_labels: bool, ignored: Iterable[Path] = ()
) -> Iterator[Document]:
    documents = (read() for read in iter_pending_documents(find_files(paths, ignored), columns))
    named_sources = {format_path(path) for path in paths}
    for document in _skip_unrelated_files(documents, named_sources, needs_labels):
        if document.error:
            raise UserError(document.error)
        yield document


def _skip_unrelated_files(
    documents: Iterable[Document], named_sources: Collection[str], needs_labels: bool
) -> Iterator[Document]:
    """Drops unusable files that have no document or table suffix, unless there is nothing else.

    There is no result row to hold a warning here, so warnings are logged.
    """
    first_skipped, has_documents = None, False
    for document in documents:
        is_usable = document.is_table_row or not (document.error or needs_labels)
        is_data_file = get_declared_suffix(document.source) in _DATA_SUFFIXES
        if is_usable or is_data_file or document.source in named_sources:
            for warning in document.warnings:
                _logger.warning("%r: %s", document.source, warning)
            has_documents = True
            yield document
        else:
            _logger.warning("Skipped: %r", document.error or f"{document.source} has no labels.")
            first_skipped = first_skipped or document
    if first_skipped and not has_documents:
        yield first_skipped
