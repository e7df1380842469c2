"""Reads a benchmark's tables as they are: labels and slices from any column, and RAID's layout."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgc_jax.errors import UserError
from mgc_jax.readers.documents import (
    Columns,
    find_files,
    iter_pending_documents,
    read_documents,
    read_labelled_documents,
    require_both_classes,
)
from mgc_jax.readers.header import format_columns
from mgc_jax.readers.row_documents import parse_label
from mgc_jax.readers.rows import Row, get_cell, normalise_column_name
from mgc_jax.text.characters import escape_surrogates
from mgc_jax.text.records import HUMAN, MACHINE, Document

RAID_TEXT_COLUMN, RAID_ATTACK_COLUMN = "generation", "attack"
_RAID_COLUMNS = {RAID_TEXT_COLUMN, "model", RAID_ATTACK_COLUMN, "domain"}
MAX_SLICE_COUNT = 500  # of one column


class BenchmarkOptions(NamedTuple):
    label_column: str | None = None
    human_label: str | None = None  # if set, every other label means machine
    slice_columns: Sequence[str] = ()


class Benchmark(NamedTuple):
    documents: list[Document]
    slice_values: dict[str, np.ndarray]  # by column, one string per document
    is_raid: bool = False


def read_benchmark(paths: Sequence[Path], columns: Columns, options: BenchmarkOptions) -> Benchmark:
    """Returns labelled documents of both classes, or raises a `UserError`."""
    is_raid = _has_raid_layout(paths)
    if is_raid:
        columns = columns._replace(text=columns.text or RAID_TEXT_COLUMN)
        options = _add_raid_defaults(options)
    has_own_labels = bool(options.label_column) or options.human_label is not None
    columns = columns._replace(keep=has_own_labels or bool(options.slice_columns))
    read = read_documents if has_own_labels else read_labelled_documents
    documents = []
    slice_values: dict[str, list[str]] = {
        normalise_column_name(x): [] for x in options.slice_columns
    }
    for document in read(paths, columns):
        row = _get_row(document)
        for name, values in slice_values.items():
            values.append(_require_cell(document, row, name, "--slice-column"))
        if has_own_labels:
            document = document._replace(label=_read_label(document, row, options))
        if is_raid:
            generator = get_cell(row, "model") if document.label == MACHINE else ""
            # A human text shares its source_id with its generations and their attacked copies.
            group = get_cell(row, "source_id") or document.group
            document = document._replace(generator=generator, group=group)
        documents.append(document._replace(cells=None))
    require_both_classes((x.label for x in documents), ", ".join(map(str, paths)))
    return Benchmark(
        documents, {k: _to_slice_array(k, x) for k, x in slice_values.items()}, is_raid
    )


def _has_raid_layout(paths: Sequence[Path]) -> bool:
    """Examines the first row of the first file, unless that is a pipe, which can be read once."""
    files = [path for path in find_files(paths)[:1] if not path.is_fifo()]
    for read in iter_pending_documents(files, Columns(RAID_TEXT_COLUMN, keep=True)):
        names = _get_row(read()).keys()
        return names >= _RAID_COLUMNS and "text" not in names
    return False


def _add_raid_defaults(options: BenchmarkOptions) -> BenchmarkOptions:
    options = options._replace(slice_columns=[RAID_ATTACK_COLUMN, *options.slice_columns])
    if normalise_column_name(options.label_column or "model") != "model":
        return options
    return options._replace(label_column="model", human_label=options.human_label or "human")


def _get_row(document: Document) -> Row:
    return {normalise_column_name(name): cell for name, cell in (document.cells or {}).items()}


def _require_cell(document: Document, row: Row, name: str, option: str) -> str:
    if name not in row:
        names = f"Its columns are: {format_columns(row)}" if row else "Pass a table"
        raise UserError(f"{document.source_location} has no column {name!r} for {option}. {names}.")
    return escape_surrogates(get_cell(row, name))


def _read_label(document: Document, row: Row, options: BenchmarkOptions) -> int:
    location, name = (
        document.source_location,
        normalise_column_name(options.label_column or "label"),
    )
    if document.pair_id == location:
        raise UserError(
            f"{location} has a human and a machine text, so it takes no label. Leave out "
            "--label-column and --human-label, or name one text with --text-column."
        )
    cell = _require_cell(document, row, name, "--label-column")
    if not cell:
        raise UserError(f"{location} has no label under {name!r}. Add it, or remove the row.")
    if options.human_label is not None:
        return HUMAN if _is_same_label(cell, options.human_label.strip()) else MACHINE
    # The reader has already resolved the class names of a Parquet column named "label".
    label = document.label if name == "label" else parse_label({"label": cell})
    if label not in (HUMAN, MACHINE):
        raise UserError(
            f"{location} has {cell[:60]!r} under {name!r}, which is not 0, 1, human or machine. "
            "Name the value that means human with --human-label: every other then means machine."
        )
    return label


def _is_same_label(first: str, second: str) -> bool:
    """Ignores case, and equates the forms of a number, such as 1 and 1.0."""
    try:
        return float(first.replace(",", ".")) == float(second.replace(",", "."))
    except ValueError:
        return first.lower() == second.lower()


def _to_slice_array(name: str, values: Sequence[str]) -> np.ndarray:
    array = np.array(values, object)
    if (count := len(set(array))) > MAX_SLICE_COUNT:
        raise UserError(
            f"--slice-column {name} has {count:,} distinct values, and the limit is "
            f"{MAX_SLICE_COUNT}. Name a column of categories."
        )
    return array
