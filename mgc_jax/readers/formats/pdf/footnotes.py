"""Separates the footnotes at the bottom of a page or column from the body."""

import dataclasses
import re
from collections.abc import Sequence
from typing import NamedTuple

from mgc_jax.readers.formats.extraction import NOTE_MARKER
from mgc_jax.readers.formats.pdf.lines import Line

_SIZE_TOLERANCE = 0.4  # points
_LEADING_MARKER = re.compile(rf"({NOTE_MARKER.pattern})(?:[.)]?$|(?=[A-Z“\"]))")


class SeparatedLines(NamedTuple):
    body: list[Line]
    notes: list[list[Line]]


def separate_footnotes(regions: Sequence[Sequence[Line]], body_size: float) -> SeparatedLines:
    """Splits off the notes, and removes their markers from them and from the body."""
    body: list[Line] = []
    notes: list[list[Line]] = []
    references: dict[str, tuple[Line, int]] = {}  # the line and index of each raised marker
    matched: list[tuple[Line, int]] = []
    previous_has_notes = False
    for lines in regions:
        for line in lines:
            for index, word in enumerate(line.words):
                if index > 0 and line.is_raised(word) and NOTE_MARKER.fullmatch(word.text):
                    references[word.text] = (line, index)
        starts = {
            index: marker
            for index in range(_find_tail(lines), len(lines))
            if (marker := _get_note_marker(lines[index], references, body_size))
        }
        first_index = min(starts, default=len(lines))
        if previous_has_notes:
            first_index = _find_continuation(lines, first_index, body_size)
        body += lines[:first_index]
        for index in range(first_index, len(lines)):
            line = lines[index]
            if index in starts:
                notes.append([])
                if starts[index] in references:
                    matched.append(references.pop(starts[index]))
                line = _remove_marker(line)
            notes[-1].append(line)
        previous_has_notes = first_index < len(lines)
    for line, index in matched:
        line.words[index].text = ""  # the word stays, since its width affects line breaking
    return SeparatedLines(body, notes)


def _find_tail(lines: Sequence[Line]) -> int:
    """Returns the index from which all lines have about the size of the last line."""
    index = len(lines) - 1
    while index > 0 and abs(lines[index - 1].size - lines[-1].size) <= _SIZE_TOLERANCE:
        index -= 1
    return index


def _get_note_marker(
    line: Line, references: dict[str, tuple[Line, int]], body_size: float
) -> str | None:
    """Returns the marker that starts a note. It has two of: raised, small and referenced."""
    match = _LEADING_MARKER.match(line.words[0].text)
    if match is None or line.text == match[0]:
        return None
    marker = match[1]
    evidence = (
        line.is_raised(line.words[0]),
        line.size < body_size - _SIZE_TOLERANCE,
        marker in references,
    )
    return marker if sum(evidence) >= 2 else None


def _remove_marker(line: Line) -> Line:
    first, *others = line.words
    if text := _LEADING_MARKER.sub("", first.text, count=1):  # no space follows the marker
        others.insert(0, dataclasses.replace(first, text=text))
    return Line(others, line.page_index, line.column)


def _find_continuation(lines: Sequence[Line], first_index: int, body_size: float) -> int:
    """Returns the index of the rest of the previous page's last note, or else `first_index`."""
    index = _find_tail(lines)
    if not 0 < index < first_index or lines[index].size >= body_size - _SIZE_TOLERANCE:
        return first_index
    above, line = lines[index - 1], lines[index]
    is_below_body = abs(above.size - body_size) <= _SIZE_TOLERANCE and not above.is_bold
    is_adjacent_to_notes = first_index < len(lines) and (
        lines[first_index].baseline - lines[first_index - 1].baseline < 1.5 * line.size
    )
    return (
        index
        if is_below_body and (line.text[:1].islower() or is_adjacent_to_notes)
        else first_index
    )
