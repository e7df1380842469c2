"""JSON Lines and JSON tables. Either is accepted under the other's suffix."""

import contextlib
import itertools
import json

from mgc_jax.errors import UserError
from mgc_jax.readers import limits
from mgc_jax.readers.encoding import decode
from mgc_jax.readers.input_file import InputFile, iter_lines
from mgc_jax.readers.rows import (
    KeptRow,
    NumberedRows,
    Row,
    Table,
    TableRequest,
    normalise_column_name,
)

_DECODER = json.JSONDecoder(strict=False)


def read_json(file: InputFile, request: TableRequest) -> Table:
    if _is_json_lines(file):
        return Table(_iter_json_lines(file, request.keep_columns))
    data = file.read_bytes(hint="Save it as .jsonl, which can be any size.")
    try:
        value = json.loads(decode(data, file.name), strict=False)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{file.name}, line {error.lineno} is not valid JSON ({error.msg}). Correct it."
        ) from None
    text_column = request.expected_columns[0]
    rows = ({text_column: x} if isinstance(x, str) else x for x in _get_items(value, request))
    return Table(
        (str(number), _convert_row(row, request.keep_columns)) for number, row in enumerate(rows, 1)
    )


def _is_json_lines(file: InputFile) -> bool:
    """Returns whether one of the first lines is a whole object, outside any array or object."""
    with contextlib.closing(iter_lines(file)) as lines:
        first_lines = list(itertools.islice(filter(None, map(str.strip, lines)), 3))
    if not first_lines:
        return True
    if len(first_lines) == 1:
        return False  # one value, which may wrap the rows
    if first_lines[0] in ("{", "[") or first_lines[0].startswith(("[{", '["')):
        return False
    is_declared = not file.source.lower().endswith(".json")
    return is_declared or any(isinstance(_parse_line(line), dict) for line in first_lines)


def _iter_json_lines(file: InputFile, keep_columns: bool) -> NumberedRows:
    for number, line in enumerate(iter_lines(file), 1):
        if line.strip():
            yield str(number), _parse_line(line, keep_columns)


def _parse_line(line: str, keep_columns: bool = False) -> Row | UserError:
    if len(line) == limits.MAX_TEXT_BYTES:
        return UserError(f"{limits.TOO_LONG}. Split it.")
    try:
        return _convert_row(_DECODER.decode(line.lstrip("\ufeff")), keep_columns)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or too large")
        return UserError(f"is not valid JSON ({cause}). Correct or remove it.")


def _get_items(value: object, request: TableRequest) -> list[object]:
    """Returns the rows of an array, of an object that wraps one array, or of a single row."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        is_row = any(normalise_column_name(key) in request.expected_columns for key in value)
        arrays = [x for x in value.values() if isinstance(x, list) and x and isinstance(x[0], dict)]
        if not is_row and len(arrays) == 1:
            return arrays[0]
    return [value]


def _convert_row(value: object, keep_columns: bool) -> Row | UserError:
    if not isinstance(value, dict):
        return UserError('is not a JSON object. Write it like {"text": "..."}.')
    if keep_columns and limits.is_deeper_than(value.values(), limits.MAX_KEPT_DEPTH):
        return UserError(
            f"nests values deeper than the limit of {limits.MAX_KEPT_DEPTH}. Flatten them."
        )
    row = {normalise_column_name(key): cell for key, cell in value.items()}
    return KeptRow(row, value) if keep_columns else row
