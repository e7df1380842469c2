"""CSV and TSV tables. A record with broken quoting does not affect the other records."""

import collections
import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mgc_jax.errors import UserError
from mgc_jax.readers import limits
from mgc_jax.readers.header import (
    PREVIEW_ROW_COUNT,
    Header,
    create_missing_column_error,
    find_expected_column,
    find_header,
    map_rows,
)
from mgc_jax.readers.input_file import InputFile, iter_lines
from mgc_jax.readers.rows import NumberedRows, Table, TableRequest, normalise_column_name

_DELIMITERS = ",;\t|"
# In a table of one column every comma is text. Excel quotes only its locale's delimiter.
_NO_DELIMITER = "\x1f"
_PREVIEW_LINE_COUNT = 500
_PREVIEW_CHARACTERS = limits.MEGABYTE
_MAX_PARSES_PER_LINE = 50  # on average; keeps the time linear when many quotes are left open


class _Preview(NamedTuple):
    """The first rows of a file, as one delimiter splits them."""

    delimiter: str
    rows: list[list[str]]


def read_delimited(file: InputFile, request: TableRequest) -> Table:
    return Table(_iter_rows(file, request))


def is_delimited_table(lines: Iterable[str], expected_columns: Sequence[str]) -> bool:
    """Returns whether text starts with a header that has an expected column, over equal rows."""
    lines = list(itertools.islice(lines, _PREVIEW_LINE_COUNT))
    first_line = lines[0] if lines else ""
    request = TableRequest(expected_columns)
    for delimiter in _DELIMITERS:
        names = [normalise_column_name(name).strip('"') for name in first_line.split(delimiter)]
        if len(names) > 1 and find_expected_column(names, request):
            rows = [cells for cells in _parse_preview(lines, delimiter).rows[1:] if cells]
            complete_rows = rows[:-1] if len(rows) > 2 else rows  # the text may be truncated
            if rows and all(len(cells) == len(names) for cells in complete_rows):
                return True
    return False


def _iter_rows(file: InputFile, request: TableRequest) -> NumberedRows:
    lines = iter_lines(file)
    first_lines = _take_preview_lines(lines)
    header, preview = _detect_layout(first_lines, file.name, request)
    names = preview.rows[header.row_index]
    delimiter = preview.delimiter if len(names) > 1 else _NO_DELIMITER
    records = _iter_records(
        itertools.chain(first_lines, lines), delimiter, len(names), header.row_index
    )
    numbered = ((str(number), cells) for number, cells in enumerate(records, header.row_index + 2))
    try:
        yield from map_rows(file.name, names, numbered, request)
    except csv.Error as error:
        raise UserError(f"{file.name} {error}") from None


def _detect_layout(lines: list[str], name: str, request: TableRequest) -> tuple[Header, _Preview]:
    """Returns the most plausible header, with the preview of the delimiter that gives it."""
    previews = [_parse_preview(lines, delimiter) for delimiter in _DELIMITERS]
    headers = [find_header(preview.rows, request) for preview in previews]
    candidates = [(x, preview) for x, preview in zip(headers, previews, strict=True) if x]
    # Any delimiter that a file lacks makes it one column, so that reading is the last resort.
    split_candidates = [
        (x, preview) for x, preview in candidates if len(preview.rows[x.row_index]) > 1
    ]
    if not split_candidates and not all(headers):
        preview = max(previews, key=_measure_consistency)
        raise create_missing_column_error(name, preview.rows, request)
    return max(split_candidates or candidates, key=lambda candidate: candidate[0].rank)


def _take_preview_lines(lines: Iterator[str]) -> list[str]:
    first_lines, size = [], 0
    for line in itertools.islice(lines, _PREVIEW_LINE_COUNT):
        first_lines.append(line)
        size += len(line)
        if size > _PREVIEW_CHARACTERS:
            break
    return first_lines


def _parse_preview(lines: Iterable[str], delimiter: str) -> _Preview:
    parser = _RecordParser(iter(lines), delimiter)
    return _Preview(delimiter, list(itertools.islice(parser.iter_lenient(), PREVIEW_ROW_COUNT)))


def _measure_consistency(preview: _Preview) -> int:
    """Returns the number of rows that have the most common width, ignoring unsplit rows."""
    width_counts = collections.Counter(len(cells) for cells in preview.rows if len(cells) > 1)
    return max(width_counts.values(), default=0)


def _iter_records(
    lines: Iterator[str], delimiter: str, width: int, header_index: int
) -> Iterator[list[str] | UserError]:
    """Yields the records below the header."""
    parser = _RecordParser(lines, delimiter)
    collections.deque(itertools.islice(parser.iter_lenient(), header_index + 1), maxlen=0)
    # Many TSV files and one-column lists have no quoting, so their quotation marks are text.
    may_be_unquoted = delimiter in ("\t", _NO_DELIMITER)
    while True:
        try:
            cells = parser.parse_record()
        except StopIteration:
            return
        except _QuotingError as error:
            cells = parser.rewind_to_second_line()
            if "field limit" in str(error):
                yield UserError(f"{limits.TOO_LONG}. Split it.")
            elif may_be_unquoted and len(cells) == width:
                yield cells
            else:
                yield UserError(
                    f"has broken quoting ({error}). Put double quotes around the cell, and double "
                    "those inside it."
                )
        else:
            is_merged = delimiter == "\t" and _are_complete_rows(parser.record_lines, width)
            yield parser.rewind_to_second_line() if is_merged else cells


def _are_complete_rows(lines: Sequence[str], width: int) -> bool:
    """Returns whether the lines of one quoted TSV record are in fact a row each.

    A line that starts with a tab is an indented paragraph, and does not count as a row.
    """
    filled_lines = [line for line in lines if line.strip()]
    return len(filled_lines) > 1 and all(
        line.count("\t") == width - 1 and not line.startswith("\t") for line in filled_lines
    )


class _QuotingError(Exception):
    pass


class _RecordParser:
    """A strict CSV parser that can reparse the lines that an open quote has consumed."""

    def __init__(self, lines: Iterator[str], delimiter: str) -> None:
        csv.field_size_limit(2 * limits.MAX_CHARACTERS)
        self.record_lines: list[str] = []
        self._lines = lines
        self._delimiter = delimiter
        self._rewound_lines = collections.deque[str]()
        self._rewind_allowance = _PREVIEW_LINE_COUNT**2

    def parse_record(self) -> list[str]:
        """Returns the next record. Raises `StopIteration` at the end of the file."""
        self.record_lines = []
        lines = iter(self._read_line, None)
        reader = csv.reader(lines, delimiter=self._delimiter, strict=True, skipinitialspace=True)
        try:
            return next(reader)
        except csv.Error as error:
            raise _QuotingError(error) from None

    def rewind_to_second_line(self) -> list[str]:
        """Returns the last record's first line, split without quoting, and unreads the others."""
        first_line, *other_lines = self.record_lines
        self._rewind_allowance -= len(other_lines)
        if self._rewind_allowance < 0:
            raise csv.Error("has too many unclosed quotes. Export it again as CSV.")
        self._rewound_lines.extendleft(reversed(other_lines))
        return first_line.rstrip("\r\n").split(self._delimiter)

    def iter_lenient(self) -> Iterator[list[str]]:
        """Yields records, splitting a line with broken quoting as if it had none."""
        while True:
            try:
                yield self.parse_record()
            except StopIteration:
                return
            except _QuotingError:
                yield self.rewind_to_second_line()

    def _read_line(self) -> str | None:
        if self._rewound_lines:
            line = self._rewound_lines.popleft()
        elif (line := next(self._lines, "")) == "":
            return None
        else:
            self._rewind_allowance += _MAX_PARSES_PER_LINE
        self.record_lines.append(line)
        return line
