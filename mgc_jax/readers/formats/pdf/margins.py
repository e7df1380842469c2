"""Removes line numbers, page numbers and running heads."""

import collections
import itertools
import re
from collections.abc import Sequence

from mgc_jax.readers.formats.pdf.lines import Row, group_rows
from mgc_jax.readers.formats.pdf.words import Page, Word

_PAGE_NUMBER = re.compile(
    r"(?:page |p\. ?)?[-– ]*(?:\d{1,4}|[ivx]{1,5})[-– ]*(?: ?(?:of|/) ?\d{1,4})?", re.IGNORECASE
)
_EDGE_ROW_COUNT = 2
_MARGIN_FRACTION = 0.085  # of the page height; body text starts below one inch of eleven


def remove_margin_text(pages: Sequence[Page]) -> list[list[Word]]:
    """Returns the remaining words of each page."""
    rows_by_page = [group_rows(_remove_line_numbers(page.words)) for page in pages]
    edge_rows_by_page = [_get_edge_rows(rows) for rows in rows_by_page]
    counts = collections.Counter(
        key for edge_rows in edge_rows_by_page for key in set(map(_make_key, edge_rows.values()))
    )
    min_count = max(2, len(pages) / 3)  # odd and even pages can have different heads
    remaining = []
    for index, (page, rows) in enumerate(zip(pages, rows_by_page, strict=True)):
        removed = set()
        for row_index, row in edge_rows_by_page[index].items():
            text = " ".join(word.text for word in row)
            is_outermost = row_index in (0, len(rows) - 1)
            is_in_margin = _is_in_margin(row, page)
            if (
                counts[_make_key(row)] >= (2 if is_in_margin else min_count)
                or (_PAGE_NUMBER.fullmatch(text) and (is_in_margin or _is_apart(row_index, rows)))
                or (is_outermost and _is_numbered_head(row, index, is_in_margin, row_index, rows))
            ):
                removed.add(row_index)
        remaining.append([w for i, row in enumerate(rows) if i not in removed for w in row])
    return remaining if any(remaining) else [page.words for page in pages]


def _get_edge_rows(rows: Sequence[Row]) -> dict[int, Row]:
    """Returns the first and last rows by index, except raised note markers."""
    indices = range(len(rows))
    edge_indices = {*indices[:_EDGE_ROW_COUNT], *indices[-_EDGE_ROW_COUNT:]}
    return {index: rows[index] for index in edge_indices if not _is_raised(index, rows)}


def _is_raised(index: int, rows: Sequence[Row]) -> bool:
    if index + 1 == len(rows):
        return False
    below = rows[index + 1][-1]
    return below.baseline - rows[index][0].baseline < 0.6 * below.style.size


def _make_key(row: Row) -> tuple[str, int]:
    """Returns what a running head has in common across pages: its text and its height."""
    return re.sub(r"\d+", "0", "".join(word.text for word in row)), round(row[0].baseline / 6)


def _is_in_margin(row: Row, page: Page) -> bool:
    margin = _MARGIN_FRACTION * (page.bottom - page.top)
    return not page.top + margin < row[0].baseline < page.bottom - 0.9 * margin


def _is_apart(index: int, rows: Sequence[Row]) -> bool:
    """Returns whether the row is outermost, or more than two lines from both of its neighbours."""
    return index in (0, len(rows) - 1) or _get_distance(index, rows) > 2.5


def _get_distance(index: int, rows: Sequence[Row]) -> float:
    """Returns the distance to the nearest other row, in em."""
    word = rows[index][0]
    neighbours = [rows[other] for other in (index - 1, index + 1) if 0 <= other < len(rows)]
    distances = [abs(row[0].baseline - word.baseline) for row in neighbours]
    return min(distances, default=1000.0) / word.style.size


def _is_numbered_head(
    row: Row, page_index: int, is_in_margin: bool, row_index: int, rows: Sequence[Row]
) -> bool:
    """Recognises a head that occurs once, such as MLA's "Name 1", by its page number."""
    page_numbers = {str(page_index), str(page_index + 1)}  # a cover page may be unnumbered
    if row[-1].text not in page_numbers and (row_index > 0 or row[0].text not in page_numbers):
        return False
    gaps = [second.left - first.right for first, second in itertools.pairwise(row)]
    has_tab = max(gaps, default=0) > 4 * row[0].style.size
    is_detached = _get_distance(row_index, rows) > 1.5
    return is_detached and (has_tab or (is_in_margin and len(row) <= 8))


def _remove_line_numbers(words: Sequence[Word]) -> list[Word]:
    """Removes integers that stand in a vertical strip beside the text or between columns."""
    numbers = [word for word in words if re.fullmatch(r"[0-9]{1,5}", word.text)]
    number_ids = set(map(id, numbers))
    others = [word for word in words if id(word) not in number_ids]
    if not numbers or not others:
        return list(words)
    coverage = collections.Counter(cell for word in others for cell in _get_cells(word))
    tolerance = max(coverage.values(), default=0) // 10  # a header may cross the strip
    free = [word for word in numbers if all(coverage[x] <= tolerance for x in _get_cells(word))]
    strips: list[list[Word]] = []
    for word in sorted(free, key=lambda word: word.left):
        if strips and word.left < strips[-1][-1].right:
            strips[-1].append(word)
        else:
            strips.append([word])
    removed_ids = set()
    text_left = min(word.left for word in others)
    text_right = max(word.right for word in others)
    for strip in strips:
        values = [int(word.text) for word in sorted(strip, key=lambda word: word.baseline)]
        steps = [second - first for first, second in itertools.pairwise(values)]
        regular_count = sum(step in (1, 2, 3, 5, 10) for step in steps)
        is_beside_text = all(
            max(text_left - word.right, word.left - text_right) > 0.6 * word.style.size
            for word in strip
        )
        # The count restarts in footnotes. A strip between columns needs more evidence.
        if is_beside_text or regular_count >= max(2, 0.6 * len(steps)):
            removed_ids |= set(map(id, strip))
    return _remove_leading_numbers([word for word in words if id(word) not in removed_ids])


def _get_cells(word: Word) -> range:
    """Returns the indices of the vertical strips, 3 points wide, that the word covers."""
    first = int(word.left // 3)
    return range(first, min(int(word.right // 3), first + 1000) + 1)


def _remove_leading_numbers(words: list[Word]) -> list[Word]:
    """Removes line numbers that were typed as the first word of nearly every line."""
    rows = group_rows(words)
    numbers = [row[0] for row in rows if len(row) > 1 and re.fullmatch(r"[0-9]{1,5}", row[0].text)]
    pairs = itertools.pairwise(int(word.text) for word in numbers)
    if sum(second == first + 1 for first, second in pairs) < max(3, 0.75 * len(rows)):
        return words
    number_ids = set(map(id, numbers))
    return [word for word in words if id(word) not in number_ids]
