"""Joins the lines of a PDF's body into paragraphs, and infers their kinds from the layout."""

import collections
import itertools
import re
from collections.abc import Sequence

from mgc_jax.readers.formats.extraction import Paragraph, Run
from mgc_jax.readers.formats.pdf.lines import Line
from mgc_jax.text.blocks import BlockKind

_FINAL_PUNCTUATION = re.compile(r"[.!?:…][\"'”’)\]]*$")
_SENTENCE_END = re.compile(rf"{_FINAL_PUNCTUATION.pattern}|[\"”)\]]$")  # as after a citation
_LIST_MARKER = re.compile(r"(?:[•◦▪●○■‣⁃*–-]|\[\d{1,3}\]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]) ")
_CAPTION = re.compile(r"(?:Figure|Fig\.|Table) \d+[.:]")
_INDENT_TOLERANCE = 0.5  # em
_MAX_RIGHT_INDENT = 40.0  # points
_MAX_HEADING_WORDS = 25


def build_paragraphs(lines: Sequence[Line], body_size: float) -> list[Paragraph]:
    if not lines:
        return []
    line_spacing = _find_line_spacing(lines)
    table_indices = _find_table_rows(lines)
    groups = [[lines[0]]]
    kinds: list[BlockKind] = ["table" if 0 in table_indices else "paragraph"]
    for index in range(1, len(lines)):
        following = lines[index + 1] if index + 1 < len(lines) else None
        if (
            index in table_indices
            or index - 1 in table_indices
            or _starts_paragraph(groups[-1], lines[index], following, line_spacing)
        ):
            groups.append([])
            kinds.append("table" if index in table_indices else "paragraph")
        groups[-1].append(lines[index])
    is_body_bold = sum(line.is_bold for line in lines) > len(lines) / 2
    is_body_monospace = sum(map(_is_monospace, lines)) > len(lines) / 2
    paragraphs = []
    for group, kind in zip(groups, kinds, strict=True):
        if kind == "paragraph" and _is_heading(group, body_size, is_body_bold):
            kind = "heading"
        elif not is_body_monospace and all(map(_is_monospace, group)):
            kind = "code"
        paragraphs.append(Paragraph(kind, build_runs(group), _get_block_indent(group)))
    return paragraphs


def build_runs(lines: Sequence[Line]) -> list[Run]:
    """Returns the text of the lines, with a line feed after each."""
    pieces = []
    for line in lines:
        for separator, word in zip(line.get_separators(), line.words, strict=True):
            pieces.append(Run(separator + word.text, is_superscript=line.is_raised(word)))
        pieces.append(Run("\n"))
    return [
        Run("".join(piece.text for piece in group), is_superscript=is_superscript)
        for is_superscript, group in itertools.groupby(pieces, key=lambda run: run.is_superscript)
    ]


def _is_adjacent(previous: Line, line: Line) -> bool:
    return (previous.page_index, previous.column) == (line.page_index, line.column)


def _is_mid_sentence(previous: Line, line: Line) -> bool:
    return not _FINAL_PUNCTUATION.search(previous.text) and line.text[:1].islower()


def _is_aligned(first: Line, second: Line) -> bool:
    return abs(first.indent - second.indent) <= _INDENT_TOLERANCE * second.size


def _find_line_spacing(lines: Sequence[Line]) -> float:
    """Returns the usual distance between the baselines within a paragraph, in em."""
    spacings = collections.Counter(
        round((line.baseline - previous.baseline) / line.size, 1)
        for previous, line in itertools.pairwise(lines)
        if _is_adjacent(previous, line) and _is_mid_sentence(previous, line)
    )
    # Quotations may be single-spaced in a double-spaced body.
    common = [spacing for spacing, count in spacings.items() if count >= spacings.total() / 4]
    return max(common, default=1.3)


def _get_slack(previous: Line, line: Line) -> float:
    """Returns the width, in em, left on `previous` had it taken the first word of `line`."""
    separators = [*line.get_separators()[1:], " "]
    width = line.words[separators.index(" ")].right - line.words[0].left
    return (previous.remaining_width - width) / previous.size - 0.3


def _starts_paragraph(
    paragraph: Sequence[Line], line: Line, following: Line | None, line_spacing: float
) -> bool:
    previous = paragraph[-1]
    is_mid_sentence = _is_mid_sentence(previous, line)
    if abs(previous.size - line.size) > (0.15 if is_mid_sentence else 0.04) * line.size:
        return True
    if _is_adjacent(previous, line):
        if len(paragraph) > 1 and _is_adjacent(paragraph[-2], previous):
            line_spacing = (previous.baseline - paragraph[-2].baseline) / line.size
        spacing = (line.baseline - previous.baseline) / line.size
        if spacing > line_spacing * (1.8 if is_mid_sentence else 1.1) + 0.05:
            return True
    slack = _get_slack(previous, line)
    if is_mid_sentence:  # a quotation can continue the sentence that introduces it
        is_indented = line.indent > previous.indent + line.size
        is_outdented = len(paragraph) > 1 and line.indent < previous.indent - line.size
        return slack > 3 and (is_indented or is_outdented)
    ends_sentence = bool(_SENTENCE_END.search(previous.text))
    if previous.is_bold != line.is_bold and (line.is_bold == ends_sentence or len(paragraph) == 1):
        return True
    if ends_sentence and _LIST_MARKER.match(line.text):
        return True
    if ends_sentence and following is not None and _is_indented_first_line(line, following):
        return True
    if _continues_list_item(paragraph[0], line):
        return False
    if _is_aligned(previous, line):  # an indented passage may have an equal indent on the right
        right_indents = [earlier.remaining_width for earlier in paragraph[-6:-1]]
        slack -= max(min([previous.indent, _MAX_RIGHT_INDENT, *right_indents]), 0) / previous.size
    if slack > (0.5 if ends_sentence else 3) and not line.text[:1].islower():
        return True
    return len(paragraph) > 1 and not _is_aligned(previous, line)


def _is_indented_first_line(line: Line, following: Line) -> bool:
    if line.indent <= following.indent + _INDENT_TOLERANCE * line.size:
        return False
    if _LIST_MARKER.match(following.text):
        return False
    is_full = _get_slack(line, following) < 0.5
    return _is_mid_sentence(line, following) or (is_full and not _SENTENCE_END.search(line.text))


def _continues_list_item(first: Line, line: Line) -> bool:
    """Returns whether `line` is flush with the text after the list marker of `first`."""
    if len(first.words) < 2 or not _LIST_MARKER.match(first.text):
        return False
    return abs(first.words[1].left - first.margin_left - line.indent) < 1.5


def _get_block_indent(lines: Sequence[Line]) -> float | None:
    """Returns the indent of all lines, or None for a list item, centred text or a single line."""
    first, last = lines[0], lines[-1]
    if len(lines) == 1 or _LIST_MARKER.match(first.text):
        return None
    is_centred = all(abs(line.indent - line.remaining_width) < line.size for line in lines)
    if is_centred and not _is_aligned(first, last):
        return None
    return round(min(line.indent for line in lines))


def _is_heading(lines: Sequence[Line], body_size: float, is_body_bold: bool) -> bool:
    if _CAPTION.match(lines[0].text):
        return True
    is_emphasised = lines[0].size > 1.12 * body_size or (lines[0].is_bold and not is_body_bold)
    is_short = sum(len(line.words) for line in lines) <= _MAX_HEADING_WORDS
    return is_emphasised and is_short and not lines[-1].text.endswith(".")


def _is_monospace(line: Line) -> bool:
    return all(word.style.is_monospace for word in line.words)


def _find_table_rows(lines: Sequence[Line]) -> set[int]:
    """Returns the indices of consecutive lines that have two or more wide gaps."""
    wide = {index for index, line in enumerate(lines) if sum(g > 1.5 for g in line.get_gaps()) >= 2}
    return {index for index in wide if index - 1 in wide or index + 1 in wide}
