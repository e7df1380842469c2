"""Reference lists in the APA, Harvard, MLA, Chicago, IEEE and Vancouver styles."""

import itertools
import re
from collections.abc import Sequence

from mgc_jax.text.forms import compute_capitalised_fraction, count_words, is_prose, is_sentence
from mgc_jax.text.layout import Segment
from mgc_jax.text.shapes import make_shape_test

_HEADING_NAMES = (
    r"(?:(?:selected |annotated )?bibliography|references?(?: list| cited)?|list of references"
    r"|(?:works?|literature|sources) (?:cited|consulted|used)|(?:primary |secondary )?sources"
    r"|citations|further reading)"
)
_HEADING = re.compile(rf"(?i)[#*_ ]*(?:[\dIVX]{{1,4}}\.? )?{_HEADING_NAMES}[:.*_ ]*")

_CAPITAL = "[A-ZÀ-ÖØ-ÞĀ-Ž]"
_NAME = rf"{_CAPITAL}[\w'’-]{{1,30}}+"
_SURNAME = rf"(?:(?:van|von|de[rnl]?|d[aiu]|la|le|al|el|bin)[ -]){{0,2}}{_NAME}(?: {_NAME}){{0,2}}"
_INITIALS = rf"(?:{_CAPITAL}\.[ -]?){{1,4}}"
_YEAR = r"(?:1[5-9]|20)\d\d[a-z]?"
_DATE = rf"\((?:{_YEAR}|n\.d\.|no date|in press)[^()]{{0,25}}\)"
_LABEL = re.compile(r"(?:\[\d{1,3}\]\s*|\d{1,3}[.)]?\s+|[-*•]\s+)")
_AUTHORS = "|".join(
    [
        rf"{_SURNAME}, {_CAPITAL}{{1,3}}(?:\.|,| \()",  # APA, Harvard
        rf"{_SURNAME}, {_NAME}(?: {_NAME}| {_CAPITAL}\.?){{0,2}}"  # MLA, Chicago
        rf"(?:\. |,? (?:and|&) {_CAPITAL}|,? et al|, eds?\.|, editors?\.|, {_NAME} {_NAME},)",
        rf"{_SURNAME} [A-Z]{{1,3}}(?:, {_CAPITAL}|, et al|\. | {_DATE})",  # Vancouver
        rf"{_INITIALS}{_SURNAME}(?:,| and {_CAPITAL}\.| et al)",  # IEEE
        rf"{_NAME}(?: (?:{_NAME}|of|for|and|the|on|&)){{0,8}}"  # an organisation
        rf"(?:\. {_DATE}\.|\.? {_DATE}\.? \W?{_CAPITAL})",
        r"[-—_]{3}\. ",  # the previous entry's author
    ]
)
_ENTRY_START = re.compile(_AUTHORS)
_TITLE_START = re.compile(r"""["“][^"“”]{5,200}[.,?]["”] \W?[A-Z]""")
_URL = r"(?:https?://|www\.|doi:\s?)\S+"
_URL_ENTRY = re.compile(rf"<?{_URL}")
_SOURCE_DETAIL = re.compile(rf"\b{_YEAR}\b|n\.d\.|no date|in press|{_URL}|\b(?:Print|Web)\.")
# Punctuation that citation styles use and sentences do not.
_CITATION_SYNTAX = re.compile(
    rf"\. ?{_DATE}|{_DATE}[.,]? \W?{_CAPITAL}|[.,;] \(?{_YEAR}\)?[.;:]|[.,;] {_YEAR}$"
    rf"|\b(?:pp?|[Vv]ol|no)\. ?\d|\d\(\d+\)|{_URL}$|Retrieved |Accessed |Available (?:at|from)"
    rf"|, (?:\d\d? )?[A-Z][a-z]{{2,8}}\.? (?:\d\d?, )?{_YEAR}[.,]|{_YEAR} [A-Z][a-z]{{2}}\b"
)
_SENTENCE_BREAK = re.compile(r"""[.!?]["”]? """)
_INLINE_HEADING_NAMES = ("References", "REFERENCES", "Works Cited", "Bibliography", "Sources")
_INLINE_HEADING = re.compile(
    rf"(?:{'|'.join(_INLINE_HEADING_NAMES)}):? +(?=(?:\[?1[\].] )?(?:{_AUTHORS}))"
)
_INLINE_ENTRY = re.compile(rf"(?:\[\d{{1,3}}\] |\d{{1,3}}\. )?(?:{_AUTHORS})")
_INLINE_YEAR = re.compile(r"[.,;] \(?(?:19|20)\d\d\)?[.;:]|\(\d{4}[^()]{0,25}\)[.:]")
_may_have_year = make_shape_test({"0": "123456789?"}, b"0000")
_INLINE_BREAK = re.compile(rf"""(?<!\b{_CAPITAL})(?<![ .]\d)(?<![ .]\d\d)[.!?]["”)]? +|{_URL} +""")
_MAX_ENTRY_WORDS = 120
_MAX_LOWERCASE_WORDS = 50


def is_reference_heading(text: str) -> bool:
    return len(text) < 50 and _HEADING.fullmatch(text) is not None


def _remove_label(text: str) -> str:
    label = _LABEL.match(text)
    return text[label.end() if label else 0 :].replace("*", "")


def starts_reference(text: str) -> bool:
    """Returns whether a line begins like an entry, or is the heading of a list."""
    return bool(_ENTRY_START.match(_remove_label(text[:200]))) or is_reference_heading(text)


def _has_entry_length(text: str) -> bool:
    """An entry has at most a title and a container's title in sentence case."""
    tokens = text.split()
    if len(tokens) > _MAX_ENTRY_WORDS or sum(map(str.islower, tokens)) > _MAX_LOWERCASE_WORDS:
        return False
    parts = _SENTENCE_BREAK.split(text)
    return sum(count_words(part) >= 10 and is_prose(part) for part in parts) <= 1


def is_reference(text: str) -> bool:
    """Returns whether a paragraph is an entry, on the evidence of its own form."""
    if len(text) > 10 * _MAX_ENTRY_WORDS:
        return False
    entry = _remove_label(text)
    if _ENTRY_START.match(entry):
        has_fields = bool(_SENTENCE_BREAK.search(entry)) and not is_prose(entry)
        is_citation = has_fields or bool(_CITATION_SYNTAX.search(entry))
    elif _TITLE_START.match(entry):
        is_citation = bool(_CITATION_SYNTAX.search(entry)) and not is_prose(entry)
    else:
        return False
    return is_citation and bool(_SOURCE_DETAIL.search(entry)) and _has_entry_length(entry)


def _is_plausible_entry(text: str, has_heading: bool) -> bool:
    """Applies the weaker test for a paragraph that is inside a list or adjacent to one."""
    entry = _remove_label(text)
    if not _has_entry_length(entry):
        return False
    if _URL_ENTRY.match(entry):
        return True
    has_detail = _SOURCE_DETAIL.search(entry) is not None
    if has_detail and _CITATION_SYNTAX.search(entry):
        return not is_prose(entry) or (has_heading and bool(_SENTENCE_BREAK.search(entry)))
    if not has_heading:
        return False
    if has_detail and entry != text.replace("*", ""):
        return not is_prose(entry) or bool(_SENTENCE_BREAK.search(entry))
    return compute_capitalised_fraction(entry) > 0.55 or (has_detail and not is_sentence(entry))


def find_references(paragraphs: Sequence[Segment]) -> set[int]:
    """Returns the indices of the entries and their headings. Prose under a heading is neither."""
    indices: set[int] = set()
    has_heading = False
    for index, paragraph in enumerate(paragraphs):
        if is_reference_heading(paragraph.text):
            has_heading = True
            indices.add(index)
            continue
        is_declared = paragraph.kind == "references"
        is_in_list = index - 1 in indices or is_declared
        if (
            is_reference(paragraph.text)
            or (is_in_list and _is_plausible_entry(paragraph.text, has_heading or is_declared))
            or (is_declared and not is_sentence(paragraph.text))
            or (is_in_list and _is_entry_remainder(paragraph))
        ):
            indices.add(index)
        else:
            has_heading = False
    for index in range(len(paragraphs) - 2, -1, -1):
        precedes_entry = index + 1 in indices and is_reference(paragraphs[index + 1].text)
        if precedes_entry and _is_plausible_entry(paragraphs[index].text, has_heading=False):
            indices.add(index)
    return indices


def _is_entry_remainder(paragraph: Segment) -> bool:
    """Recognises the last line of a wrapped entry, such as the publisher's name."""
    if paragraph.follows_blank_line or paragraph.line_count > 2 or len(paragraph.text) > 160:
        return False
    return paragraph.indent > 0 or not is_prose(paragraph.text)


def split_inline_references(text: str, line: Segment) -> list[Segment]:
    """Splits a line at its entries if it holds prose and a list, as in a single-line document."""
    if line.end - line.start < 300:
        return [line]
    content = text[line.start : line.end]
    heading = None
    if any(map(content.__contains__, _INLINE_HEADING_NAMES)):
        heading = _INLINE_HEADING.search(text, line.start, line.end)
    if not heading and not (_may_have_year(content) and _INLINE_YEAR.search(content)):
        return [line]
    search_start = heading.end() if heading else line.start
    starts = [
        boundary.end()
        for boundary in _INLINE_BREAK.finditer(text, search_start, line.end)
        if _INLINE_ENTRY.match(text, boundary.end(), line.end)
    ]
    if heading:
        starts = sorted({*heading.span(), *starts})
    spans = list(itertools.pairwise([line.start, *starts, line.end]))
    # Without a heading, one apparent entry inside prose is too little evidence.
    entry_indices = [i for i, (start, end) in enumerate(spans) if is_reference(text[start:end])]
    if len(entry_indices) < (1 if heading else 2) or is_reference(line.text):
        return [line]
    if not heading and entry_indices[0] > 0:
        spans[: entry_indices[0]] = [(line.start, spans[entry_indices[0]][0])]
    return [
        line._replace(start=start, end=end, text=text[start:end].strip(), follows_blank_line=True)
        for start, end in spans
        if start < end
    ]
