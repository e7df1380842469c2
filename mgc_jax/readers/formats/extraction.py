"""The result of reading one document, and its assembly from the paragraphs that a reader finds."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgc_jax.readers.formats.visibility import Visibility
from mgc_jax.text.blocks import Block, BlockKind

NOTE_MARKER = re.compile(r"\d{1,3}(?:[,–-] ?\d{1,3})*|[ivx]{1,6}|[*∗†‡§¶]{1,3}")
_MIN_QUOTATION_INDENT = 14.0  # points beyond the indent of the body
_MIN_BODY_FRACTION = 0.25


class Extraction(NamedTuple):
    """A document's text in reading order, sorted disjoint ranges of it, and what was not read."""

    text: str
    blocks: tuple[Block, ...] = ()
    warnings: tuple[str, ...] = ()


class Run(NamedTuple):
    """Characters of one paragraph that share their formatting."""

    text: str
    visibility: Visibility = "visible"
    is_superscript: bool = False


@dataclasses.dataclass
class Paragraph:
    kind: BlockKind = "paragraph"
    runs: list[Run] = dataclasses.field(default_factory=list)
    indent: float | None = None  # in points, of every line; None in a list or if unknown

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


def build_extraction(paragraphs: Iterable[Paragraph], warnings: Iterable[str] = ()) -> Extraction:
    """Joins the non-empty paragraphs with blank lines, footnotes last."""
    non_empty = [paragraph for paragraph in paragraphs if paragraph.text.strip()]
    non_empty.sort(key=lambda paragraph: paragraph.kind == "footnote")
    quotation_indent = _find_body_indent(non_empty) + _MIN_QUOTATION_INDENT
    pieces: list[str] = []
    blocks: list[Block] = []
    offset = 0
    for paragraph in non_empty:
        kind = paragraph.kind
        if kind == "paragraph" and (paragraph.indent or 0) >= quotation_indent:
            kind = "quotation"
        if pieces:
            pieces.append("\n\n")
            offset += 2
        for text, is_hidden in _merge_runs(paragraph.runs):
            if text.strip():
                blocks.append(Block(offset, offset + len(text), "hidden" if is_hidden else kind))
            pieces.append(text)
            offset += len(text)
    return Extraction("".join(pieces), tuple(blocks), tuple(dict.fromkeys(warnings)))


def _find_body_indent(paragraphs: Sequence[Paragraph]) -> float:
    """Returns the least indent at or below which a substantial part of the body text lies."""
    lengths: collections.Counter[float] = collections.Counter()
    for paragraph in paragraphs:
        if paragraph.kind == "paragraph" and paragraph.indent is not None:
            lengths[paragraph.indent] += len(paragraph.text)
    remaining = _MIN_BODY_FRACTION * lengths.total()
    for indent in sorted(lengths):
        remaining -= lengths[indent]
        if remaining <= 0:
            return max(indent, 0.0)
    return 0.0


def _merge_runs(runs: Sequence[Run]) -> list[tuple[str, bool]]:
    """Returns alternating `(text, is_hidden)` segments, without outer white space."""
    segments: list[tuple[str, bool]] = []
    previous_text = ""
    for (visibility, is_superscript), group in itertools.groupby(runs, key=lambda run: run[1:]):
        text = "".join(run.text for run in group)
        follows_punctuation = previous_text.endswith(tuple(".,;:!?\"'”’"))
        if is_superscript and follows_punctuation and NOTE_MARKER.fullmatch(text.strip()):
            text = " " if text[-1].isspace() else ""  # a note marker that was typed by hand
        is_hidden = visibility != "visible" and bool(text.strip())
        segments.append((text, is_hidden))
        if is_hidden and visibility == "blank":
            segments.append((" ", False))  # white letters can stand in for the spaces
        previous_text = text
    merged = [
        ("".join(text for text, _ in group), is_hidden)
        for is_hidden, group in itertools.groupby(segments, key=lambda segment: segment[1])
    ]
    merged[0] = (merged[0][0].lstrip(), merged[0][1])
    merged[-1] = (merged[-1][0].rstrip(), merged[-1][1])
    return merged
