"""Finds a table's header among title rows, and maps the rows below it to its column names."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgc_jax.errors import UserError
from mgc_jax.readers.rows import (
    PAIR_COLUMNS,
    KeptRow,
    NumberedRows,
    Row,
    TableRequest,
    is_filled,
    make_unique_names,
    normalise_column_name,
)

type Cells = Sequence[object]

MAX_HEADER_ROW = 20
PREVIEW_ROW_COUNT = MAX_HEADER_ROW + 5  # `find_header` also inspects the rows below a candidate
_MIN_PROSE_WORDS = 10


class Header(NamedTuple):
    row_index: int
    known_column_count: int
    has_prose_below: bool
    column_count: int

    @property
    def rank(self) -> tuple[int, bool, int, int]:
        """Orders candidates by plausibility."""
        return self.known_column_count, self.has_prose_below, self.column_count, -self.row_index


def find_header(rows: Sequence[Cells], request: TableRequest) -> Header | None:
    """Returns the most plausible header among the first rows.

    A cell that says "text" can also be a value, a title or a codebook entry. A row with only one
    known column name is therefore a header only if the rows around it agree.
    """
    candidates = []
    for index, cells in enumerate(rows[:MAX_HEADER_ROW]):
        names = [normalise_column_name(cell) for cell in cells]
        if (text_name := find_expected_column(names, request)) is None:
            continue
        column = names.index(text_name)
        # "human" and "machine" are also label values, so together they count as one name.
        known_names = (set(names) & request.all_columns) - set(PAIR_COLUMNS) | {text_name}
        has_prose_below = _has_prose_below(rows, index, column)
        is_certain = len(known_names) > 1 or has_prose_below
        if is_certain or not (_is_data_row(rows, index) or _is_title(rows, index, column, request)):
            candidates.append(
                Header(index, len(known_names), has_prose_below, _count_filled(cells))
            )
        if is_certain:
            break
    return max(candidates, key=lambda header: header.rank, default=None)


def find_expected_column(names: Sequence[str], request: TableRequest) -> str | None:
    """Returns the first expected column in `names`. A paired table needs both of its columns."""
    candidates = [name for name in request.expected_columns if name in names]
    if set(PAIR_COLUMNS) <= set(request.expected_columns) and not set(PAIR_COLUMNS) <= set(names):
        candidates = [name for name in candidates if name not in PAIR_COLUMNS]
    return candidates[0] if candidates else None


def create_missing_column_error(
    name: str, rows: Sequence[Cells], request: TableRequest
) -> UserError:
    """Lists the cells of the first of the widest rows, which is most probably the header."""
    cells = max(rows[:MAX_HEADER_ROW], key=_count_filled, default=())
    if not _count_filled(cells):
        return UserError(f"{name} is empty: it has no rows.")
    expected = request.expected_columns[0]
    hint = "Name the text column with --text-column" if expected == "text" else "Check the name"
    return UserError(
        f"{name} has no column named {expected}. Its columns are: {format_columns(cells)}. "
        f"{hint}, or delete any rows above the header."
    )


def format_columns(names: Iterable[object]) -> str:
    filled_names = itertools.islice(filter(is_filled, names), 30)
    return ", ".join(" ".join(str(name).split())[:60] for name in filled_names)


def map_rows(
    name: str,
    header: Cells,
    rows: Iterable[tuple[str, Cells | UserError]],
    request: TableRequest,
) -> NumberedRows:
    """Keys each row by the header's names, and drops blank rows and repeats of the header."""
    names = [normalise_column_name(cell) for cell in header]
    require_distinct_columns(name, names, request)
    kept_names = make_unique_names(header)
    for number, cells in rows:
        if isinstance(cells, UserError):
            yield number, cells
        elif any(map(is_filled, cells[len(names) :])):
            hint = "Put double quotes around its text."
            yield number, UserError(f"has more cells than the header. {hint}")
        elif any(map(is_filled, cells)) and not _is_repeated_header(cells, names):
            row: Row = dict(itertools.zip_longest(names, cells[: len(names)]))
            if request.keep_columns:
                row = KeptRow(row, dict(itertools.zip_longest(kept_names, cells[: len(names)])))
            yield number, row


def require_distinct_columns(name: str, names: Sequence[str], request: TableRequest) -> None:
    for column in (*request.expected_columns, "label"):
        if names.count(column) > 1:
            raise UserError(f"{name} has two columns named {column}. Rename one.")


def _is_repeated_header(cells: Cells, names: Sequence[str]) -> bool:
    """Concatenated files repeat their header."""
    pairs = itertools.zip_longest(cells, names)
    return all(normalise_column_name(cell) == (name or "") for cell, name in pairs)


def _is_data_row(rows: Sequence[Cells], index: int) -> bool:
    """Returns whether `rows[index]` continues a table that starts above it."""
    rows_above: Iterable[Cells] = reversed(rows[:index])
    if not any(map(_is_prose, rows[index])):  # a blank row separates a header from a preamble
        rows_above = itertools.takewhile(_count_filled, rows_above)
    min_count = max(_count_filled(rows[index]), 2)
    return any(_count_filled(cells) >= min_count for cells in rows_above)


def _is_title(rows: Sequence[Cells], index: int, column: int, request: TableRequest) -> bool:
    """Returns whether `rows[index]` is a title above another header, or a codebook entry."""
    rows_below = _get_filled_rows_below(rows, index)
    if not rows_below:
        return False
    if normalise_column_name(_get_item(rows_below[0], column)) in request.all_columns:
        return True
    next_row = rows_below[0]
    if _get_width(next_row) <= _get_width(rows[index]) or not all(map(_is_name_like, next_row)):
        return False
    # A short text with an unquoted comma also looks like a wider header.
    follows_blank_row = not _count_filled(rows[index + 1])
    has_known_name = any(normalise_column_name(x) in request.all_columns for x in next_row)
    precedes_prose = any(_is_prose(x) for cells in rows_below[1:2] for x in cells[1:])
    return follows_blank_row or has_known_name or precedes_prose


def _has_prose_below(rows: Sequence[Cells], index: int, column: int) -> bool:
    """Returns whether a column of prose starts directly below `rows[index]`."""
    rows_below = _get_filled_rows_below(rows, index)
    if not rows_below or not _is_prose(_get_item(rows_below[0], column)):
        return False
    is_inside_column = index > 0 and column > 0 and _is_prose(_get_item(rows[index - 1], column))
    return not is_inside_column and not any(map(_is_prose, rows[index]))


def _get_filled_rows_below(rows: Sequence[Cells], index: int) -> list[Cells]:
    return [cells for cells in rows[index + 1 :] if _count_filled(cells)]


def _is_prose(cell: object) -> bool:
    return len(str(cell).split(maxsplit=_MIN_PROSE_WORDS)) >= _MIN_PROSE_WORDS


def _is_name_like(cell: object) -> bool:
    text = normalise_column_name(cell)
    return len(text.split()) <= 3 and not text.endswith((".", "!")) and not text[:1].isdigit()


def _get_item(cells: Cells, column: int) -> object:
    return cells[column] if column < len(cells) else None


def _count_filled(cells: Cells) -> int:
    return sum(map(is_filled, cells))


def _get_width(cells: Cells) -> int:
    """Returns the number of cells up to the last filled one."""
    return max((count for count, cell in enumerate(cells, 1) if is_filled(cell)), default=0)
