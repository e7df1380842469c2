"""Lines and paragraphs of a text, whether it is hard-wrapped or has one paragraph per line."""

import bisect
import itertools
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from mgc_jax.text.blocks import Block, BlockKind, ExcludedRange
from mgc_jax.text.forms import compute_capitalised_fraction, has_sentence_end

# Marks excluded characters during selection. Unlike a space, it is not indentation, and a line
# that consists of it is not a paragraph break.
MASK = "\0"
LINE_BREAKS = "\n\r\f\v\x85\u2028\u2029"
_RARE_LINE_BREAKS = LINE_BREAKS.replace("\n", "")
LIST_ITEM = re.compile(r"(?:[-+*•◦▪●–]|\(?\d{1,2}[.)]|\(?[a-z]\))\s")
_LINE = re.compile(rf"([^{LINE_BREAKS}]*)(?:\r\n|[{LINE_BREAKS}]|\Z)")
_NOT_LINE_BREAKS = re.compile(rf"[^{LINE_BREAKS}]+")
_LINE_PREFIX = re.compile(r"[\s\0]*")
_QUOTE_PREFIX = re.compile(r">(?![\d=.:<_])[> ]*")
_MAX_WRAP_WIDTH = 160


class Segment(NamedTuple):
    """A line or paragraph at `start:end`, without surrounding white space."""

    start: int
    end: int
    text: str  # on one line, without masked characters
    kind: BlockKind = "paragraph"  # what the markup declares
    indent: int = 0  # the minimum over its lines
    follows_blank_line: bool = False
    line_count: int = 1


def mask_ranges(text: str, ranges: Iterable[ExcludedRange], fill: str = MASK) -> str:
    """Replaces the characters in `ranges`, except line breaks, with `fill`."""
    if not ranges:
        return text
    parts, cursor = [], 0
    for start, end, _ in sorted(ranges):
        if end > cursor:
            start = max(start, cursor)
            masked = _NOT_LINE_BREAKS.sub(lambda match: fill * len(match[0]), text[start:end])
            parts += [text[cursor:start], masked]
            cursor = end
    return "".join([*parts, text[cursor:]])


def split_lines(text: str, blocks: Sequence[Block] = ()) -> list[Segment]:
    """Returns the non-blank lines. A line has the kind of the sorted `blocks` at its start."""
    block_starts = [block.start for block in blocks]
    lines, follows_blank_line = [], True
    for line_start, line in _iter_raw_lines(text):
        content = line.replace(MASK, "").rstrip()
        if not content:
            follows_blank_line = follows_blank_line or MASK not in line
            continue
        prefix = _LINE_PREFIX.match(line)
        start = line_start + (prefix.end() if prefix else 0)
        end = line_start + len(line.replace(MASK, " ").rstrip())
        stripped = content.lstrip()
        indent = len(content[: len(content) - len(stripped)].expandtabs(4))
        kind: BlockKind = "paragraph"
        block_index = bisect.bisect_right(block_starts, start) - 1
        if block_index >= 0 and start < blocks[block_index].end:
            kind = blocks[block_index].kind
        elif quote_prefix := _QUOTE_PREFIX.match(stripped):
            kind, stripped = "quotation", stripped[quote_prefix.end() :]
        lines.append(Segment(start, end, stripped, kind, indent, follows_blank_line))
        follows_blank_line = False
    return lines


def _iter_raw_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yields the offset and the content of every line."""
    if any(map(text.__contains__, _RARE_LINE_BREAKS)):
        yield from ((match.start(), match[1]) for match in _LINE.finditer(text))
        return
    start = 0
    for line in text.split("\n"):  # many times faster than the regex
        yield start, line
        start += len(line) + 1


def join_lines(lines: Sequence[Segment], starts_entry: Callable[[str], bool]) -> list[Segment]:
    """Returns paragraphs. `starts_entry` recognises a line that opens a reference or note."""
    wrap_width = _estimate_wrap_width(lines)
    groups: list[list[Segment]] = []
    for line in lines:
        if groups and _is_continuation(groups[-1][-1], line, wrap_width, starts_entry):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [group[0] if len(group) == 1 else _merge_lines(group) for group in groups]


def _merge_lines(lines: Sequence[Segment]) -> Segment:
    return lines[0]._replace(
        end=lines[-1].end,
        text=" ".join(line.text for line in lines),
        indent=min(line.indent for line in lines),
        line_count=len(lines),
    )


def _estimate_wrap_width(lines: Sequence[Segment]) -> float:
    """Returns the median length of the lines that break mid-sentence, or 0 if there are none."""
    lengths = [
        len(line.text)
        for line, following in itertools.pairwise(lines)
        if following.text[:1].islower()
        and not following.follows_blank_line
        and 25 <= len(line.text) <= _MAX_WRAP_WIDTH
        and line.kind != "code"
        and not has_sentence_end(line.text)
    ]
    return statistics.median(lengths) if lengths else 0


def _is_continuation(
    previous: Segment, line: Segment, wrap_width: float, starts_entry: Callable[[str], bool]
) -> bool:
    if line.follows_blank_line or not line.text or not previous.text:
        return False
    is_mid_sentence = not has_sentence_end(previous.text)
    if previous.text.startswith("#") or line.text.startswith("#"):
        return False
    if line.kind != previous.kind:
        is_lazy_quotation = previous.kind == "quotation" and line.kind == "paragraph"
        return is_lazy_quotation and is_mid_sentence and line.text[0].islower()
    if is_mid_sentence and line.text[0].islower() and len(previous.text) >= 25:
        return True
    first_word = line.text.split(maxsplit=1)[0]
    filled_width = previous.indent + len(previous.text) + 1 + len(first_word)
    if not wrap_width or filled_width < 0.88 * wrap_width or len(previous.text) > 1.5 * wrap_width:
        return False
    if previous.text.endswith((",", "&", " and")):
        return True
    if starts_entry(line.text) or (LIST_ITEM.match(line.text) and not is_mid_sentence):
        return False
    if previous.text.endswith(":") and line.indent > previous.indent:
        return False
    if is_mid_sentence:
        is_title = compute_capitalised_fraction(previous.text) > 0.8
        ends_quotation = line.indent < previous.indent and previous.text.endswith(")")
        return not ends_quotation and (not is_title or starts_entry(previous.text))
    is_label = len(line.text) < 0.8 * wrap_width and line.text.rstrip("*")[-1:].isalpha()
    return line.indent == previous.indent and (not is_label or "://" in line.text)
