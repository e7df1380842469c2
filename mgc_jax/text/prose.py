"""Selects the author's own prose from a document. docs/selection.md describes the rules."""

import collections
import dataclasses
import re
from collections.abc import Sequence
from typing import NamedTuple, get_args

from mgc_jax.text import markup
from mgc_jax.text.blocks import Block, ExcludedRange, ExclusionKind, get_hidden_ranges
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.forms import count_words, is_prose
from mgc_jax.text.layout import mask_ranges
from mgc_jax.text.matching import find_passages
from mgc_jax.text.quotations import find_enclosing_marks
from mgc_jax.text.structure import find_numbering, find_structure

SELECTION_VERSION = 1  # recorded with calibrations; increment it when the output changes

_KINDS: tuple[ExclusionKind, ...] = get_args(ExclusionKind)
_KIND_RUN = re.compile(b"|".join(re.escape(bytes([n + 1])) + b"+" for n in range(len(_KINDS))))
_MIN_PROSE_FRACTION = 0.15
_MAX_UNSCORED_FRACTION = 1 / 3
_DESCRIPTIONS: dict[ExclusionKind, str] = {
    "references": "references",
    "quotation": "quotations",
    "template": "a prompt or template",
    "front_matter": "headings or a cover page",
    "footnote": "footnotes",
    "code": "code or tables",
}


@dataclasses.dataclass(frozen=True)
class Exclusion:
    """The number of words of one kind that are not scored."""

    kind: ExclusionKind
    word_count: int


class Prose(NamedTuple):
    text: str  # as long as the input, with spaces for excluded characters except line breaks
    excluded_ranges: tuple[ExcludedRange, ...]  # sorted and disjoint
    excluded: tuple[Exclusion, ...]  # one per kind that has words
    warnings: tuple[str, ...]


def select_prose(
    text: str,
    blocks: Sequence[Block] = (),
    exclude_texts: Sequence[str] = (),
    whole_document: bool = False,
) -> Prose:
    """Returns the author's own prose, and what was excluded.

    Args:
        text: The document, before normalisation.
        blocks: The structure that a reader found. Without any, Markdown syntax is recognised.
        exclude_texts: Passages to exclude wherever they appear, despite small differences.
        whole_document: Excludes only hidden text, embedded images and `exclude_texts`.
    """
    invisible = get_hidden_ranges(blocks)
    syntax: list[ExcludedRange] = []
    if not blocks:
        blocks, syntax = markup.find_fenced_blocks(text)
        syntax += markup.find_metadata(text)
        fenced = [ExcludedRange(x.start, x.end, "code") for x in blocks]
        invisible = markup.find_comments(mask_ranges(text, fenced))
    invisible = markup.find_embedded_images(text) + invisible

    masked = mask_ranges(text, invisible)
    numbering = find_numbering(masked, blocks)
    masked = mask_ranges(masked, numbering)
    templates = find_passages(masked, exclude_texts)
    candidates: list[ExcludedRange] = []
    if not whole_document:
        candidates = (
            numbering + syntax + find_structure(mask_ranges(masked, syntax), blocks, templates)
        )
    if not (candidates or templates or invisible):
        return Prose(text, (), (), ())

    eligible_text = mask_ranges(text, templates + invisible, " ")
    candidates, warnings = _restore_main_text(eligible_text, candidates)
    return _build_prose(text, candidates + templates + invisible, warnings)


def select_body(text: str, blocks: Sequence[Block], exclude_texts: Sequence[str]) -> Prose:
    """Selection version 0: excludes only hidden blocks, footnotes and `exclude_texts`."""
    footnotes = [ExcludedRange(x.start, x.end, "footnote") for x in blocks if x.kind == "footnote"]
    hidden = get_hidden_ranges(blocks)
    templates = find_passages(mask_ranges(text, hidden), exclude_texts)
    return _build_prose(text, footnotes + templates + hidden, [])


def _build_prose(text: str, excluded_ranges: list[ExcludedRange], warnings: list[str]) -> Prose:
    if not excluded_ranges and not warnings:
        return Prose(text, (), (), ())
    ranges = _merge_ranges(text, excluded_ranges)
    prose_text = mask_ranges(text, ranges, " ")
    word_counts: collections.Counter[ExclusionKind] = collections.Counter()
    for start, end, kind in ranges:
        word_counts[kind] += count_words(text[start:end])
    excluded = tuple(Exclusion(kind, word_counts[kind]) for kind in _KINDS if word_counts[kind])
    warnings += _build_warnings(excluded, count_words(prose_text))
    return Prose(prose_text, ranges, excluded, tuple(warnings))


def _restore_main_text(
    text: str, candidates: list[ExcludedRange]
) -> tuple[list[ExcludedRange], list[str]]:
    """Drops the candidates that hold the essay itself, so that formatting cannot hide it.

    Returns the remaining candidates, and a warning for each kind that was dropped.
    """
    prose_word_count = count_words(mask_ranges(text, candidates, " "))
    if not _is_main_text(count_words(text) - prose_word_count, prose_word_count):
        return candidates, []
    groups = collections.defaultdict(list)
    for candidate in candidates:
        content = text[candidate.start : candidate.end]
        if candidate.kind != "template":
            has_prose_form = candidate.kind == "quotation" or content.islower() or is_prose(content)
            groups[candidate.kind, has_prose_form].append(candidate)
    contents = {key: " ".join(text[x.start : x.end] for x in groups[key]) for key in groups}
    warnings = []
    for key in sorted(groups, key=lambda x: -len(contents[x])):
        kind, word_count = key[0], count_words(contents[key])
        if not _is_main_text(word_count, prose_word_count):
            continue
        has_prose_form = is_prose(contents[key])
        # Eligibility gives the precise reason for a document that is only code or figures.
        is_only_listing = kind == "code" and prose_word_count == 0
        if not (has_prose_form or is_only_listing or kind == "quotation"):
            continue
        restored = set(groups[key])
        candidates = [candidate for candidate in candidates if candidate not in restored]
        for start, end, _ in groups[key]:
            if kind == "quotation" and end - start > len(contents[key]) / 2:
                candidates += find_enclosing_marks(text, start, end)
        prose_word_count += word_count
        if has_prose_form:
            warnings.append(
                f"{word_count:,} words formatted as {_DESCRIPTIONS[kind]} were scored, "
                "because they are most of the document."
            )
    return candidates, warnings


def _is_main_text(word_count: int, prose_word_count: int) -> bool:
    """Returns whether `prose_word_count` words are only a frame around `word_count` others."""
    if prose_word_count < MIN_WORDS:
        return word_count > 2 * prose_word_count
    return prose_word_count < _MIN_PROSE_FRACTION * (word_count + prose_word_count)


def _merge_ranges(text: str, ranges: Sequence[ExcludedRange]) -> tuple[ExcludedRange, ...]:
    """Returns sorted, disjoint ranges. Where `ranges` overlap, the later one gives the kind."""
    codes = bytearray(len(text))
    for start, end, kind in ranges:
        codes[start:end] = bytes([_KINDS.index(kind) + 1]) * len(codes[start:end])
    merged: list[ExcludedRange] = []
    for run in _KIND_RUN.finditer(codes):
        start, kind = run.start(), _KINDS[codes[run.start()] - 1]
        if merged and merged[-1].kind == kind and text[merged[-1].end : start].isspace():
            start = merged.pop().start
        merged.append(ExcludedRange(start, run.end(), kind))
    return tuple(merged)


def _build_warnings(excluded: Sequence[Exclusion], prose_word_count: int) -> list[str]:
    warnings = []
    if hidden_count := sum(x.word_count for x in excluded if x.kind == "hidden"):
        size = "1 word" if hidden_count == 1 else f"{hidden_count:,} words"
        warnings.append(f"The document has hidden text ({size}), which was not scored.")
    visible = sorted((x for x in excluded if x.kind != "hidden"), key=lambda x: -x.word_count)
    unscored_count = sum(x.word_count for x in visible)
    total_count = unscored_count + prose_word_count
    if unscored_count > _MAX_UNSCORED_FRACTION * total_count:
        details = ", ".join(f"{x.word_count:,} in {_DESCRIPTIONS[x.kind]}" for x in visible)
        warnings.append(f"{unscored_count:,} of {total_count:,} words were not scored: {details}.")
    return warnings
