"""Splits a document into runs of characters that the report displays alike."""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mgc_jax.results import Analysis, SentenceScore, Span
from mgc_jax.text.blocks import ExcludedRange, ExclusionKind

_MIN_LABELLED_WORDS = 2  # a label on every line number or footnote marker would obscure the text
_EMBEDDED_DATA = re.compile(r"(\S{60})\S{200,}")


class Segment(NamedTuple):
    text: str
    exclusion: ExclusionKind | None = None  # why it is not scored
    has_label: bool = False  # whether the name of `exclusion` precedes it
    score: float | None = None  # of its sentence
    code: str = ""  # the discourse code, on the first segment of a sentence
    is_machine: bool = False  # inside one of the result's `spans`
    starts_passage: bool = False
    obfuscation: str = ""  # "hidden" or "look-alike", for a single character
    character_name: str = ""


def split_segments(
    analysis: Analysis, codes: Sequence[str], obfuscations: Mapping[int, str]
) -> list[Segment]:
    """Returns segments that cover the text. `codes` has one item per sentence, or none."""
    text, spans = analysis.document.text, analysis.result.spans
    sentences, excluded_ranges = analysis.sentences, analysis.excluded_ranges
    boundaries = {0, len(text), *obfuscations, *(index + 1 for index in obfuscations)}
    for ranges in (sentences, spans, excluded_ranges):
        boundaries.update(offset for item in ranges for offset in (item.start, item.end))
    code_by_start = {sentence.start: code for sentence, code in zip(sentences, codes, strict=False)}

    segments, previous_span = [], None
    for start, end in itertools.pairwise(sorted(boundaries)):
        segment = Segment(text[start:end])
        if excluded := _find_range(excluded_ranges, start):
            has_label = start == excluded.start and _needs_label(text, excluded)
            segment = Segment(_EMBEDDED_DATA.sub(r"\1…", segment.text), excluded.kind, has_label)
        else:
            if sentence := _find_range(sentences, start):
                segment = segment._replace(score=sentence.score, code=code_by_start.get(start, ""))
            if (span := _find_range(spans, start)) and (sentence or segment.text == " "):
                segment = segment._replace(is_machine=True, starts_passage=span != previous_span)
                previous_span = span
        if kind := obfuscations.get(start):
            name = get_character_name(text[start])
            # A hidden character is shown as its code point, so that it cannot reorder the text.
            shown = name.split()[0] if kind == "hidden" else text[start]
            segment = segment._replace(text=shown, obfuscation=kind, character_name=name)
        segments.append(segment)
    return segments


def get_character_name(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".strip()


def _find_range[R: (SentenceScore, Span, ExcludedRange)](
    ranges: Sequence[R], offset: int
) -> R | None:
    """Returns the item of the sorted, disjoint `ranges` that contains `offset`."""
    index = bisect.bisect_right(ranges, offset, key=lambda item: item.start) - 1
    return ranges[index] if index >= 0 and offset < ranges[index].end else None


def _needs_label(text: str, excluded: ExcludedRange) -> bool:
    word_count = len(text[excluded.start : excluded.end].split())
    return word_count >= (1 if excluded.kind == "hidden" else _MIN_LABELLED_WORDS)
