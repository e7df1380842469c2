"""Excel and OpenDocument workbooks. A formula is read as its stored value."""

import io
import itertools
from collections.abc import Iterable, Iterator

import python_calamine

from mgc_jax.errors import UserError
from mgc_jax.readers import limits
from mgc_jax.readers.header import (
    PREVIEW_ROW_COUNT,
    Cells,
    create_missing_column_error,
    find_header,
    map_rows,
)
from mgc_jax.readers.input_file import InputFile
from mgc_jax.readers.rows import NumberedRows, Table, TableRequest


def read_spreadsheet(file: InputFile, request: TableRequest) -> Table:
    """Reads every visible sheet that has an expected column, and warns about the others."""
    workbook = _open_workbook(file)
    tables: list[NumberedRows] = []
    warnings: list[str] = []
    first_preview: list[Cells] = []
    for metadata in workbook.sheets_metadata:
        if metadata.typ != python_calamine.SheetTypeEnum.WorkSheet:
            continue
        if metadata.visible != python_calamine.SheetVisibleEnum.Visible:
            warnings.append(f"Sheet {metadata.name!r} is hidden, and was not read.")
            continue
        sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
        rows: Iterator[Cells] = sheet.iter_rows(empty_as_none=True)
        preview = list(itertools.islice(rows, PREVIEW_ROW_COUNT))
        if header := find_header(preview, request):
            # The first sheet's rows need no prefix to be unique.
            prefix = f"{metadata.name}!" if tables else ""
            body = itertools.chain(preview[header.row_index + 1 :], rows)
            numbered = _number_rows(body, prefix, first_number=header.row_index + 2)
            tables.append(map_rows(file.name, preview[header.row_index], numbered, request))
        elif sheet.height:
            first_preview = first_preview or preview
            column = request.expected_columns[0]
            warnings.append(f"Sheet {metadata.name!r} has no column {column}, and was not read.")
    if not tables:
        error = create_missing_column_error(file.name, first_preview, request)
        raise UserError(" ".join([str(error), *(x for x in warnings if "is hidden" in x)]))
    return Table(itertools.chain.from_iterable(tables), tuple(warnings))


def _open_workbook(file: InputFile) -> python_calamine.CalamineWorkbook:
    data = file.read_bytes(hint="Save it as .csv, which can be any size.")
    if data.startswith(b"PK"):
        limits.require_unpacked_size(data, file.name, limits.MAX_WHOLE_BYTES)
    try:
        return python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except python_calamine.CalamineError:
        if data.startswith(b"PK") or b"\0" not in data:
            raise
        raise UserError(
            f"{file.name} is encrypted or damaged. Save it as .xlsx without a password."
        ) from None


def _number_rows(
    rows: Iterable[Cells], prefix: str, first_number: int
) -> Iterator[tuple[str, Cells]]:
    for number, cells in enumerate(rows, first_number):
        if any(cell is not None for cell in cells):
            yield f"{prefix}{number}", cells
