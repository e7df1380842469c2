"""Reads a table of any supported format as a stream of numbered rows."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mgc_jax.errors import UserError
from mgc_jax.readers.delimited import read_delimited
from mgc_jax.readers.file_types import SPREADSHEET_SUFFIXES, TABLE_SUFFIXES, identify_file
from mgc_jax.readers.input_file import InputFile, create_input_file, wrap_read_errors
from mgc_jax.readers.json_tables import read_json
from mgc_jax.readers.rows import (
    METADATA_COLUMNS,
    NumberedRows,
    Row,
    Table,
    TableRequest,
    get_cell,
    normalise_column_name,
)

__all__ = ["Row", "get_cell", "normalise_column_name", "open_table", "read_table"]

_logger = logging.getLogger(__name__)


def read_table(
    path: Path, expected_columns: Sequence[str], optional_columns: Sequence[str] = METADATA_COLUMNS
) -> NumberedRows:
    """Yields each row's number, and its cells or a `UserError` that continues "row 3 ...".

    Args:
        path: The table.
        expected_columns: Normalised column names, of which the header has at least one.
        optional_columns: Other columns in use. Parquet rows omit all further columns.

    Raises:
        UserError: The file as a whole cannot be read.
    """
    with wrap_read_errors(str(path)):
        file, suffix = identify_file(create_input_file(path), expected_columns)
    if suffix not in TABLE_SUFFIXES:
        raise UserError(f"{path} is not a table. Save it as one of {', '.join(TABLE_SUFFIXES)}.")
    with wrap_read_errors(file.name, suffix):
        table = open_table(file, suffix, TableRequest(expected_columns, optional_columns))
        for warning in table.warnings:
            _logger.warning("%s: %s", file.name, warning)
        yield from table.rows


def open_table(file: InputFile, suffix: str, request: TableRequest) -> Table:
    """Both this call and iteration over the rows can raise a format library's exceptions."""
    if suffix in SPREADSHEET_SUFFIXES:
        from mgc_jax.readers.spreadsheets import read_spreadsheet

        return read_spreadsheet(file, request)
    if suffix == ".parquet":
        from mgc_jax.readers.parquet import read_parquet

        return read_parquet(file, request)
    if suffix in (".csv", ".tsv"):
        return read_delimited(file, request)
    return read_json(file, request)
