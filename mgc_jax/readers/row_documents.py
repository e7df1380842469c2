"""Converts table rows to documents."""

from collections.abc import Iterator
from typing import NamedTuple

from mgc_jax.errors import UserError
from mgc_jax.readers import limits, upstream
from mgc_jax.readers.encoding import find_invalid_byte
from mgc_jax.readers.header import format_columns
from mgc_jax.readers.input_file import InputFile, wrap_read_errors
from mgc_jax.readers.rows import (
    METADATA_COLUMNS,
    PAIR_COLUMNS,
    KeptRow,
    Row,
    TableRequest,
    get_cell,
    normalise_column_name,
)
from mgc_jax.readers.tables import open_table
from mgc_jax.text.characters import escape_surrogates
from mgc_jax.text.records import HUMAN, MACHINE, UNRECOGNISED_LABEL, Document, make_pair

_LABELS = {"0": HUMAN, "human": HUMAN, "1": MACHINE, "machine": MACHINE}
_DESCRIPTIVE_COLUMNS = frozenset(METADATA_COLUMNS) - {"id"}
_MAX_NUL_COUNT = 2


class Columns(NamedTuple):
    """The column options that the user has passed."""

    text: str | None = None
    id: str | None = None
    keep: bool = False  # each document gets the `cells` of its row


def create_table_request(columns: Columns) -> TableRequest:
    id_column = normalise_column_name(columns.id or "id")
    if columns.text:
        text_column = normalise_column_name(columns.text)
        return TableRequest([text_column], [id_column, *METADATA_COLUMNS], columns.keep)
    return TableRequest(
        ["text", *PAIR_COLUMNS, *upstream.TEXT_COLUMNS],
        [id_column, *METADATA_COLUMNS, *upstream.OTHER_COLUMNS],
        columns.keep,
    )


def iter_table_documents(file: InputFile, suffix: str, columns: Columns) -> Iterator[Document]:
    """Yields one document per row, or two per paired row. Errors become documents too."""
    row_count = document_count = 0
    try:
        with wrap_read_errors(file.name, suffix):
            rows, warnings = open_table(file, suffix, create_table_request(columns))
            for number, row in rows:
                row_count += 1
                template = Document(
                    f"{file.id}:{number}",
                    "",
                    source=file.source,
                    source_location=f"{file.name}, row {number}",
                    is_table_row=True,
                    cells=row.cells if isinstance(row, KeptRow) else None,
                )
                for document in convert_row(row, template, columns):
                    yield document if document_count else document._replace(warnings=warnings)
                    document_count += 1
        if not document_count:
            raise UserError(" ".join([f"{file.name} is empty: it has no rows.", *warnings]))
    except UserError as error:
        progress = f" Only its first {row_count:,} rows were read." if row_count else ""
        yield create_file_document(file)._replace(error=f"{error}{progress}")


def create_file_document(file: InputFile) -> Document:
    """Returns an empty document that identifies `file`."""
    return Document(file.id, "", source=file.source, source_location=file.name)


def convert_row(row: Row | UserError, template: Document, columns: Columns) -> list[Document]:
    """Returns the row's documents. `template` has its location, and its id if it has none."""
    if isinstance(row, UserError):
        return [_set_error(template, str(row))]
    if (cells := row if columns.text else upstream.convert_upstream_row(row)) is None:
        return []
    id_column = normalise_column_name(columns.id or "id")
    document = _add_metadata(template, cells, id_column)
    if columns.id and id_column not in cells:
        return [_set_error(document, f"has no column {columns.id}. Check the name.")]
    if not columns.text and "text" not in cells and cells.keys() & PAIR_COLUMNS:
        return _convert_paired_row(cells, document)
    if "label" in cells or "pair_id" in cells:
        pair_id = _get_metadata(cells, "pair_id") or None
        document = document._replace(
            label=parse_label(cells), pair_id=pair_id, group=document.group or pair_id
        )
    return [_set_text(document, cells, normalise_column_name(columns.text or "text"))]


def validate_text(document: Document) -> Document:
    """Returns `document`, or an error document if its text is too long or is not text."""
    if limits.is_too_long(document.text):
        return _set_error(document, f"{limits.TOO_LONG}. Split it.")
    if document.text.count("\0") > _MAX_NUL_COUNT:
        return _set_error(document, "holds binary data, not text. Check its format.")
    if (byte := find_invalid_byte(document.text)) is not None:
        return _set_error(
            document,
            f"has the byte 0x{byte:02X}, which is invalid in the encoding of the rest of the "
            "file. Save the file as UTF-8.",
        )
    return document


def _add_metadata(template: Document, row: Row, id_column: str) -> Document:
    document = template._replace(id=_get_metadata(row, id_column) or template.id)
    if _DESCRIPTIVE_COLUMNS.isdisjoint(row):  # as in most rows of a crawl
        return document
    return document._replace(
        group=_get_metadata(row, "group") or None,
        domain=_get_metadata(row, "domain"),
        generator=_get_metadata(row, "generator"),
        genre=_get_metadata(row, "genre"),
        task=_get_metadata(row, "task"),
        population=_get_metadata(row, "population"),
        true_rewrite=get_cell(row, "true_rewrite").lower() not in ("false", "0", "0.0", "no"),
    )


def _convert_paired_row(row: Row, document: Document) -> list[Document]:
    # Ids can repeat, and a group can be an author. Only the location is unique.
    pair_id = document.source_location
    human, machine = (
        document._replace(id=side.id, label=side.label, group=side.group, pair_id=pair_id)
        for side in make_pair(document.id, "", "", document.group or pair_id)
    )
    human = human._replace(generator="", task="")
    return [_set_text(human, row, "human"), _set_text(machine, row, "machine")]


def parse_label(row: Row) -> int | None:
    if "label" not in row:
        return None
    label = get_cell(row, "label").lower()
    if label in _LABELS:
        return _LABELS[label]
    try:  # a spreadsheet can format the number as 1.0, 1,00 or 1.0E+00
        number = float(label.replace(",", "."))
    except ValueError:
        return UNRECOGNISED_LABEL
    return int(number) if number in (HUMAN, MACHINE) else UNRECOGNISED_LABEL


def _get_metadata(row: Row, name: str) -> str:
    """Returns the cell with any undecodable byte escaped, so that it can be written as UTF-8."""
    return escape_surrogates(get_cell(row, name))


def _set_text(document: Document, row: Row, column: str) -> Document:
    if isinstance(text := row.get(column), str):
        return validate_text(document._replace(text=text))
    cause = f"has no text under {column!r}."
    if column not in row:
        cause += (
            f" Its columns are: {format_columns(row)}. Name the text column with --text-column."
        )
    return _set_error(document, cause)


def _set_error(document: Document, cause: str) -> Document:
    return document._replace(text="", blocks=(), error=f"{document.source_location} {cause}")
