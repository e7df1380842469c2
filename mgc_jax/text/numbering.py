"""Line numbers, page numbers and running headers."""

import collections
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from mgc_jax.text.blocks import ExcludedRange
from mgc_jax.text.forms import compute_capitalised_fraction, has_sentence_end
from mgc_jax.text.layout import LINE_BREAKS, Segment

_LEFT_NUMBER = re.compile(r"(\d{1,5})(?:[ \t]|$)")
_RIGHT_NUMBER = re.compile(r"[ \t](\d{1,5})$")
_PAGE_NUMBER = re.compile(
    r"(?i)[-–—\[(]? ?(?:page |p\. ?)?\d{1,3}(?: ?(?:of|/) ?\d{1,3})? ?[-–—\])]?|\d+ \| p ?a ?g ?e"
)
_RUNNING_HEADER = re.compile(r"(?i)(\D{2,80}?)[\s|]+(?:page )?(\d{1,3})(?: of \d{1,3})?")
_MIN_NUMBERED_LINES = 3
_MIN_PAGE_LINES = 8


class _LineNumber(NamedTuple):
    line_index: int
    value: int
    start: int
    end: int


def find_line_numbers(text: str, lines: Sequence[Segment]) -> list[ExcludedRange]:
    """Returns the numbers in either margin that count the lines, such as every line or fifth."""
    if len(lines) < _MIN_NUMBERED_LINES:
        return []
    left_numbers, right_numbers = [], []
    for index, line in enumerate(lines):
        if match := _LEFT_NUMBER.match(text, line.start, line.end):
            # Right-aligned numbers have leading spaces, which are not the text's indentation.
            start = line.start
            while start and text[start - 1] == " ":
                start -= 1
            left_numbers.append(_LineNumber(index, int(match[1]), start, match.end()))
        if match := _RIGHT_NUMBER.search(text, max(line.start, line.end - 6), line.end):
            right_numbers.append(_LineNumber(index, int(match[1]), *match.span()))
    ranges = []
    for numbers in (left_numbers, right_numbers):
        runs = _group_into_runs(numbers)
        # A short last page restarts the count, so one convincing run admits the adjacent ones.
        previous_index = -2
        for run in runs:
            if run[0].line_index == previous_index + 1 or _is_margin(text, lines, run):
                ranges += [ExcludedRange(x.start, x.end, "front_matter") for x in run]
                previous_index = run[-1].line_index
    return ranges


def _group_into_runs(numbers: Sequence[_LineNumber]) -> list[list[_LineNumber]]:
    """Groups numbers that grow with the line index. Blank lines may be counted or not."""
    runs: list[list[_LineNumber]] = []
    for number in numbers:
        for run in reversed(runs[-3:]):  # an unrelated number can interrupt a run
            line_distance = number.line_index - run[-1].line_index
            step = number.value - run[-1].value
            is_interval = step in (5, 10) and step / 2 <= line_distance <= step + 2
            if is_interval or (line_distance <= 3 and 1 <= step <= 3 and step >= line_distance - 1):
                run.append(number)
                break
        else:
            runs.append([number])
    return [run for run in runs if len(run) > 1 or run[0].value == 1]


def _is_margin(text: str, lines: Sequence[Segment], run: Sequence[_LineNumber]) -> bool:
    """Margin numbers interrupt sentences, unlike the numbers of notes, lists and table rows."""
    if len(run) < _MIN_NUMBERED_LINES:
        return False
    if len(run) > 0.8 * len(lines):
        return True
    interruption_count = 0
    for number in run:
        line = lines[number.line_index]
        content = (text[line.start : number.start] + text[number.end : line.end]).strip()
        interruption_count += content[:1].islower() and len(content.split()) > 3
    return interruption_count >= 0.25 * len(run)


def find_page_numbers(text: str, lines: Sequence[Segment]) -> list[ExcludedRange]:
    """Returns the lines that are a page number, or a running header such as `Okafor 2`."""
    if len(lines) < 2:
        return []
    indices = []
    headers = collections.defaultdict(list)
    for index, line in enumerate(lines):
        if len(line.text) > 90 or line.kind != "paragraph":
            continue
        if _PAGE_NUMBER.fullmatch(line.text):
            indices.append(index)
        elif has_sentence_end(line.text) or compute_capitalised_fraction(line.text) < 0.7:
            continue
        elif match := _RUNNING_HEADER.fullmatch(line.text):
            headers[match[1]].append(index)
        elif line.text[-1:].isalpha():
            headers[line.text].append(index)
    for occurrences in headers.values():
        distances = [second - first for first, second in itertools.pairwise(occurrences)]
        starts_page = any(_follows_page_break(text, lines[index]) for index in occurrences)
        if starts_page or (distances and min(distances) >= _MIN_PAGE_LINES):
            indices += occurrences if distances or lines[occurrences[0]].text[-1].isdigit() else []
    return [ExcludedRange(lines[i].start, lines[i].end, "front_matter") for i in indices]


def _follows_page_break(text: str, line: Segment) -> bool:
    preceding = text[max(line.start - 100, 0) : line.start]
    return "\f" in preceding[len(preceding.rstrip(LINE_BREAKS + " \t")) :]
