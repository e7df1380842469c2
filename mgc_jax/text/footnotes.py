"""Footnotes and endnotes, and their markers in the prose."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from mgc_jax.text.blocks import ExcludedRange
from mgc_jax.text.forms import count_words, is_prose
from mgc_jax.text.layout import Segment
from mgc_jax.text.references import is_reference

_SUPERSCRIPT = "[⁰¹²³⁴-⁹]{1,3}"
_NOTE_START = re.compile(
    rf"\[\^(?P<markdown>[\w-]{{1,30}})\]:|(?P<superscript>{_SUPERSCRIPT})"
    rf"|\[(?P<bracket>\d{{1,3}})\]"
    r"""|(?P<listed>\d{1,3})[.)]\s|(?P<bare>\d{1,3})(?:\s+["“‘]?[A-Zh]|[A-Z][a-z])"""
)
_MARKER = re.compile(
    r"\[\^(?P<markdown>[\w-]{1,30})\](?!:)"
    rf"""|(?:(?<=[^\W\d]{{3}})|(?<=[.,;:!?"”’)]))(?P<superscript>{_SUPERSCRIPT})"""
    r"|(?<=\S)\[(?P<bracket>\d{1,3})\](?!\()"
    r"""|(?:(?<=[a-z)"”’][.,;:!?])|(?<=[.,!?]["”’)])|(?<=[a-z]{4})|(?<=\b[12]\d{3}[.,]))"""
    r"(?<!\bp\.)(?<!\bpp\.)(?<![Ff]ig\.)(?<!\b[Nn]o\.)(?<![Vv]ol\.)(?P<bare>\d{1,3})(?![^\s\0])"
)
_HEADING = re.compile(r"(?i)[#*_ ]*(?:foot|end)?notes[:*_ ]*")
_SHORT_CITATION = re.compile(r"(?i:\bibid\b|\bop\. cit)|\(.{0,60}\d{4}\), \d|, \d+(?:[-–]\d+)?\.$")
_MAX_NOTE_WORDS = 150


def _get_label(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[match.lastgroup or 0])


def starts_note(text: str) -> bool:
    """Returns whether a line begins like a note, or is the heading of the notes."""
    return bool(_NOTE_START.match(text) or _HEADING.fullmatch(text))


def find_notes(text: str, paragraphs: Sequence[Segment], references: Collection[int]) -> set[int]:
    """Returns the indices of the notes. `references` are the indices of reference entries."""
    indices = {index for index, x in enumerate(paragraphs) if x.kind == "footnote"}
    starts = {i: match for i, x in enumerate(paragraphs) if (match := _NOTE_START.match(x.text))}
    if not starts and not indices:
        return indices
    marker_offsets: dict[str, int] = {}
    for marker in _MARKER.finditer(text):
        marker_offsets.setdefault(_get_label(marker), marker.start())
    body_indices = [
        index
        for index, paragraph in enumerate(paragraphs)
        if index not in starts and index not in references and index not in indices
        if count_words(paragraph.text) > 12
    ]
    body_end = max(body_indices, default=-1)
    has_heading = False
    for index, paragraph in enumerate(paragraphs):
        start = starts.get(index)
        if start is None:
            has_heading = bool(_HEADING.fullmatch(paragraph.text))
            continue
        has_marker = marker_offsets.get(_get_label(start), len(text)) < paragraph.start
        if _is_note(paragraph.text, start, has_marker, has_heading, index > body_end >= 0):
            indices.add(index)
    headings = {i - 1 for i in indices if i and _HEADING.fullmatch(paragraphs[i - 1].text)}
    return indices | headings


def _is_note(
    text: str, start: re.Match[str], has_marker: bool, has_heading: bool, follows_body: bool
) -> bool:
    style = start.lastgroup
    if style in ("markdown", "superscript"):
        return True
    if count_words(text) > _MAX_NOTE_WORDS:
        return False
    if has_heading:
        return True
    is_citation = bool(_SHORT_CITATION.search(text)) and not is_prose(text)
    if style == "listed":  # the prose has numbered lists too
        return (has_marker and follows_body) or is_citation
    if style == "bracket":  # without an attached marker, an entry is an IEEE reference
        return has_marker or (follows_body and not is_reference(text))
    return has_marker or follows_body or is_citation or is_reference(text)


def find_note_markers(text: str, notes: Sequence[Segment]) -> list[ExcludedRange]:
    """Returns the markers in `text` that refer to one of `notes`."""
    if not notes:
        return []
    starts = [_NOTE_START.match(note.text) for note in notes]
    # A reader may omit the numbers of declared notes.
    labels = {_get_label(x) if x else str(number) for number, x in enumerate(starts, 1)}
    return [
        ExcludedRange(*marker.span(), "footnote")
        for marker in _MARKER.finditer(text)
        if _get_label(marker) in labels
    ]
