"""Arranges the words of a page in lines, and the lines in columns."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence

from mgc_jax.readers.formats.pdf.words import Word

Row = list[Word]  # words on one baseline, from left to right
_MIN_GUTTER = 0.75  # em
_MIN_COLUMN_WORDS = 3  # in a row of a column; fewer indicate a table or a list label
_MAX_COLUMN_COUNT = 4


def find_main_size(words: Iterable[Word]) -> float:
    """Returns the largest font size that a quarter of the characters have or exceed."""
    lengths: collections.Counter[float] = collections.Counter()
    for word in words:
        lengths[word.style.size] += len(word.text)
    remaining = lengths.total() / 4
    for size in sorted(lengths, reverse=True):
        remaining -= lengths[size]
        if remaining <= 0:
            return size
    return 0.0


@dataclasses.dataclass
class Line:
    words: Row
    page_index: int
    column: int  # 0 on the full width, else from 1
    margin_left: float = 0.0  # of its column
    margin_right: float = 0.0

    @property
    def indent(self) -> float:
        return self.words[0].left - self.margin_left

    @property
    def remaining_width(self) -> float:
        return self.margin_right - self.words[-1].right

    @functools.cached_property
    def size(self) -> float:
        return find_main_size(self.words)

    @functools.cached_property
    def baseline(self) -> float:
        return max(
            self.words, key=lambda word: (word.style.size == self.size, len(word.text))
        ).baseline

    @functools.cached_property
    def is_bold(self) -> bool:
        alphabetic = [word for word in self.words if any(map(str.isalpha, word.text))]
        return all(word.style.is_bold for word in alphabetic or self.words)

    @functools.cached_property
    def text(self) -> str:
        """The text without superscripts, for tests of how the line starts and ends."""
        pieces = zip(self.get_separators(), self.words, strict=True)
        return "".join(gap + word.text for gap, word in pieces if not self.is_raised(word)).strip()

    def is_raised(self, word: Word) -> bool:
        return (
            word.style.size < 0.9 * self.size and word.baseline < self.baseline - 0.15 * self.size
        )

    def get_gaps(self) -> list[float]:
        """Returns the distances between adjacent words, in em."""
        pairs = itertools.pairwise(self.words)
        return [(second.left - first.right) / self.size for first, second in pairs]

    def get_separators(self) -> list[str]:
        """Returns "" or " " for the position before each word."""
        separators = [""]
        for gap, (previous, word) in zip(
            self.get_gaps(), itertools.pairwise(self.words), strict=True
        ):
            # PDFium reports a line break at a change of baseline, as after a superscript.
            is_space = word.follows_space and self.is_raised(word) == self.is_raised(previous)
            separators.append(" " if is_space or gap > 0.17 else "")
        return separators


def group_rows(words: Iterable[Word], tolerance: float = 0.2) -> list[Row]:
    """Groups words whose baselines differ by less than `tolerance` em, from top to bottom."""
    rows: list[Row] = []
    for word in sorted(words, key=lambda word: word.baseline):
        previous = rows[-1][-1] if rows else None
        if previous and word.baseline - previous.baseline < tolerance * min(
            word.style.size, previous.style.size
        ):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [sorted(row, key=lambda word: word.left) for row in rows]


def build_regions(words: Sequence[Word], page_index: int, column: int = 0) -> list[list[Line]]:
    """Returns the page's full-width parts and columns, in reading order."""
    rows = group_rows(words)
    gutter, bands = _find_column_bands(rows) if column < _MAX_COLUMN_COUNT else (0.0, [])
    regions = []
    start = 0
    for band in bands:
        regions.append(_build_lines(rows[start : band.start], page_index, column))
        left_rows = [[word for word in rows[index] if word.left < gutter] for index in band]
        right_words = [word for index in band for word in rows[index] if word.left >= gutter]
        regions.append(_build_lines(left_rows, page_index, max(column, 1)))
        regions += build_regions(right_words, page_index, max(column, 1) + 1)
        start = band.stop
    regions.append(_build_lines(rows[start:], page_index, column))
    return [region for region in regions if region]


def _build_lines(rows: Sequence[Row], page_index: int, column: int) -> list[Line]:
    # This tolerance joins superscripts and subscripts to their line.
    merged_rows = group_rows(itertools.chain.from_iterable(rows), tolerance=0.75)
    return [Line(row, page_index, column) for row in merged_rows]


def _find_column_bands(rows: Sequence[Row]) -> tuple[float, list[range]]:
    """Returns the x of the leftmost gutter, and the ranges of rows that it divides."""
    if not rows:
        return 0.0, []
    min_gap = _MIN_GUTTER * find_main_size(itertools.chain.from_iterable(rows))
    left, right = min(row[0].left for row in rows), max(row[-1].right for row in rows)
    starts: collections.Counter[int] = collections.Counter()
    for row in rows:
        previous_right = left
        for word in row:
            if word.left - previous_right >= min_gap and word.left > left + 0.2 * (right - left):
                starts[round(word.left)] += 1
            previous_right = word.right
    for start in sorted(x for x, _ in starts.most_common(8)):
        gutter = (start - min_gap + 1, start - 2)
        bands = []
        for is_crossed, group in itertools.groupby(
            range(len(rows)), key=lambda index: _crosses_gutter(rows[index], gutter)
        ):
            indices = list(group)
            if not is_crossed and _has_two_columns([rows[index] for index in indices], start):
                bands.append(range(indices[0], indices[-1] + 1))
        if bands:
            return gutter[1], bands
    return 0.0, []


def _crosses_gutter(row: Row, gutter: tuple[float, float]) -> bool:
    return any(word.left < gutter[1] and word.right > gutter[0] for word in row)


def _has_two_columns(rows: Sequence[Row], start: float) -> bool:
    """Returns whether running text stands on both sides, with the right side flush at `start`."""
    left_count = right_count = 0
    for row in rows:
        right_words = [word for word in row if word.left >= start - 2]
        left_count += _is_running_text(row[: len(row) - len(right_words)])
        right_count += _is_running_text(right_words) and right_words[0].left < start + 1.5
    # The last column of a document can hold a single line.
    return (left_count >= 4 and right_count >= 2) or (left_count >= 8 and right_count == 1)


def _is_running_text(words: Row) -> bool:
    return sum(any(map(str.isalpha, word.text)) for word in words) >= _MIN_COLUMN_WORDS


def assign_margins(lines: Sequence[Line]) -> None:
    """Sets the margins of each line from all lines of its column."""
    columns: dict[int, list[Line]] = collections.defaultdict(list)
    for line in lines:
        columns[line.column].append(line)
    for column_lines in columns.values():
        sides = [[line for line in column_lines if line.page_index % 2 == side] for side in (0, 1)]
        for group in sides if _is_mirrored(sides) else [column_lines]:
            left, right = _find_margins(group)
            for line in group:
                line.margin_left, line.margin_right = left, right


def _is_mirrored(sides: Sequence[Sequence[Line]]) -> bool:
    """Returns whether both edges shift between odd and even pages, as in two-sided layouts."""
    if not all(sides):
        return False
    (odd_left, odd_right), (even_left, even_right) = map(_find_margins, sides)
    shift = even_left - odd_left
    return abs(shift) > 3 and abs(even_right - odd_right - shift) < abs(shift) / 2


def _find_margins(lines: Sequence[Line]) -> tuple[float, float]:
    """Returns the extent of the lines, without the few that stick out."""
    outlier_count = len(lines) // 12
    left = sorted(line.words[0].left for line in lines)[outlier_count]
    right = sorted(line.words[-1].right for line in lines)[-1 - outlier_count]
    return left, right
