"""Block quotations and long quotations, as distinct from dialogue and short quotations."""

import re
import string
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mgc_jax.text.blocks import ExcludedRange
from mgc_jax.text.forms import count_words
from mgc_jax.text.layout import LIST_ITEM, MASK, Segment
from mgc_jax.text.shapes import make_shape_test

MIN_QUOTATION_WORDS = 40  # APA style sets a quotation of this length as a block
_MAX_QUOTED_FRACTION = 0.9  # above it, the marks enclose the essay itself
_CONTEXT_LENGTH = 80

_DOUBLE_MARKS = '"“”„«»'
_DOUBLE_MARK = re.compile(f"[{_DOUBLE_MARKS}]")
_SINGLE_MARK = re.compile(r"""['‘’](?:(?<![^\s(:].)(?=\w)|(?<=[.!?,].)(?!\w)|(?=[.,]| \())""")
_has_word_initial_apostrophe = make_shape_test(
    {" ": string.whitespace + "\x1c\x1d\x1e\x1f?([:*_\0-"}, b" '"
)
_CITATION = r"\((?:[^()]{0,60}(?:\d{4}[a-z]?|pp?\. ?\d+|[A-Z]\w+ \d+)[^()]{0,20}|\d{1,4})\)|\[\d+\]"
_LEADING_CITATION = re.compile(rf"\s?(?:{_CITATION})")
_TRAILING_CITATION = re.compile(rf"""[.!?]["”]? (?:{_CITATION})$""")
_ATTRIBUTION = re.compile(
    r"(?<!\bI )\b(?:writes|wrote|argue[sd]|states|stated|notes|observes|explains|concludes|claims"
    r"|puts? it|reads|[Aa]ccording to|quot(?:e|es|ed|ation)|passage|excerpt|generated"
    r"|ChatGPT|GPT|chatbot)\b[^.!?]*$"
)
_SPEECH_VERB = (
    r"(?:said|says|asked|asks|replied|answered|whispered|shouted|cried|muttered|murmured|began"
    r"|continued|added|told|called|yelled|sighed|exclaimed|explained|snapped|laughed|went on)"
)
_SPEAKER = r"(?:I|[Hh]e|[Ss]he|[Tt]hey|[Tt]he \w+|(?:Mr?s?\. )?[A-Z]\w+(?: [A-Z]\w+)?)"
_TAG_AFTER = re.compile(rf",? (?:{_SPEAKER} {_SPEECH_VERB}|{_SPEECH_VERB} {_SPEAKER})\b")
_TAG_BEFORE = re.compile(rf"{_SPEAKER} {_SPEECH_VERB}\b[^.!?:]{{0,40}}[,.]$")
_ENCLOSING_MARK = re.compile(r"""(?m)^["“‘'«]|["”’'»]\Z""")
_SOURCE_LINE = re.compile(r"(?:[—–―]|--) ?[A-Z].{0,80}")


class _Quote(NamedTuple):
    start: int  # of the opening mark
    end: int  # after the closing mark


def find_block_quotations(paragraphs: Sequence[Segment], skipped: Collection[int]) -> set[int]:
    """Returns the indices of declared, indented and attributed quotations, outside `skipped`."""
    indices = {index for index, x in enumerate(paragraphs) if x.kind == "quotation"}
    if len(paragraphs) < 2:
        return indices
    body = [x for index, x in enumerate(paragraphs) if index not in skipped and len(x.text) > 100]
    margin = min((x.indent for x in body), default=0)
    flush_count = sum(x.indent < margin + 2 for x in body)
    for index, paragraph in enumerate(paragraphs):
        if index in skipped or LIST_ITEM.match(paragraph.text):
            continue
        previous = paragraphs[index - 1] if index else Segment(0, 0, "")
        lead_in = previous.text[-2 * _CONTEXT_LENGTH :]
        is_introduced = lead_in.endswith(":") and index - 1 not in skipped
        is_cited = _TRAILING_CITATION.search(paragraph.text[-100:]) is not None
        is_long = count_words(paragraph.text) >= MIN_QUOTATION_WORDS
        is_indented = paragraph.indent >= margin + 2 and not LIST_ITEM.match(previous.text)
        # One indented line is also how a paragraph starts, so it needs more evidence.
        is_block = paragraph.line_count > 1 or flush_count > max(1, len(body) / 2)
        if index - 1 in indices and _SOURCE_LINE.fullmatch(paragraph.text):
            is_quotation = True
        elif is_indented and is_block:
            is_quotation = is_long or is_introduced or is_cited or index - 1 in indices
        elif is_indented and paragraph.indent > previous.indent:
            is_quotation = is_introduced or (is_cited and is_long)
        else:
            is_attributed = is_long and _ATTRIBUTION.search(lead_in) is not None
            is_marked = paragraph.text.startswith(('"', "“"))  # the marks give its extent
            is_quotation = is_introduced and (is_cited or (is_attributed and not is_marked))
        if is_quotation:
            indices.add(index)
    return indices


def find_long_quotations(text: str) -> list[ExcludedRange]:
    """Returns the passages of `MIN_QUOTATION_WORDS` or more in quotation marks, except speech."""
    quotes = _pair_marks(text, _DOUBLE_MARK) if any(map(text.__contains__, _DOUBLE_MARKS)) else []
    if "‘" in text or _has_word_initial_apostrophe(f" {text}"):  # nothing else opens a pair
        quotes += _pair_marks(text, _SINGLE_MARK)
    if all(end - start < 2 * MIN_QUOTATION_WORDS - 1 for start, end in quotes):
        return []  # too short for that many words and spaces
    word_counts = [count_words(text[start:end]) for start, end in quotes]
    if max(word_counts, default=0) < MIN_QUOTATION_WORDS:
        return []
    if sum(word_counts) > _MAX_QUOTED_FRACTION * count_words(text):
        return [mark for quote in quotes for mark in find_enclosing_marks(text, *quote)]
    utterance_count = sum(
        word_count < MIN_QUOTATION_WORDS and _is_utterance(text, quote)
        for quote, word_count in zip(quotes, word_counts, strict=True)
    )
    ranges = []
    for quote, word_count in zip(quotes, word_counts, strict=True):
        if word_count < MIN_QUOTATION_WORDS:
            continue
        lead_in = _get_lead_in(text, quote)
        citation = _LEADING_CITATION.match(text, quote.end)
        if not citation and not _ATTRIBUTION.search(lead_in):
            is_in_dialogue = utterance_count >= 2 and not lead_in.endswith(":")
            if is_in_dialogue or _has_speech_tag(text, quote):
                continue
        end = citation.end() if citation else quote.end
        if text[end : end + 1] == "." and (not lead_in or lead_in[-1] in ".:!?"):
            end += 1  # the full stop of a sentence that is wholly quoted
        ranges.append(ExcludedRange(quote.start, end, "quotation"))
    return ranges


def find_enclosing_marks(text: str, start: int, end: int) -> list[ExcludedRange]:
    """Returns the marks that open each paragraph of `text[start:end]`, and the closing mark."""
    content = text[start:end]
    if not _ENCLOSING_MARK.match(content):
        return []
    offsets = [start + mark.start() for mark in _ENCLOSING_MARK.finditer(content)]
    return [ExcludedRange(offset, offset + 1, "quotation") for offset in offsets]


def _get_lead_in(text: str, quote: _Quote) -> str:
    preceding = text[max(quote.start - 2 * _CONTEXT_LENGTH, 0) : quote.start].replace(MASK, "")
    return " ".join(preceding.split())[-_CONTEXT_LENGTH:]


def _has_speech_tag(text: str, quote: _Quote) -> bool:
    following = " ".join(["", *text[quote.end : quote.end + _CONTEXT_LENGTH].split()])
    is_tag_after = text[quote.end - 2] != "." and _TAG_AFTER.match(following)
    return bool(is_tag_after or _TAG_BEFORE.search(_get_lead_in(text, quote)))


def _is_utterance(text: str, quote: _Quote) -> bool:
    """Recognises a line of dialogue: it has a speech tag, or is a sentence on its own."""
    preceding = _get_lead_in(text, quote)[-1:]
    stands_alone = preceding in '.!?"”' and text[quote.end - 2] in ".!?,…—"
    if _LEADING_CITATION.match(text, quote.end):
        return False
    return stands_alone or _has_speech_tag(text, quote)


def _pair_marks(text: str, mark_pattern: re.Pattern[str]) -> list[_Quote]:
    """Returns the outermost pairs of quotation marks."""
    quotes: list[_Quote] = []
    openings: list[int] = []
    for mark in mark_pattern.finditer(text):
        index = mark.start()
        before, after = text[index - 1 : index] or "\n", text[index + 1 : index + 2] or "\n"
        is_word_start = (
            before.isspace() or before in "([:*_\0" or (before in "—-" and after.isalpha())
        )
        if mark[0] in "“„«" or (mark[0] not in "”’»" and is_word_start and not after.isspace()):
            starts_line = "\n" in text[max(index - 9, 0) : index].rstrip(" \t")[-1:]
            # Each paragraph of a quotation opens with a mark, and only the last one closes.
            if not (len(openings) == 1 and starts_line and _is_set_off(text, openings[0])):
                openings.append(index)
        elif openings and mark[0] != "‘":
            start = openings.pop()
            contains_quotes = bool(quotes) and quotes[-1].start > start
            # An unclosed mark would otherwise pair with a stray one much later.
            if contains_quotes and not (_is_set_off(text, start) and before in ".!?"):
                continue
            while quotes and quotes[-1].start > start:
                quotes.pop()
            quotes.append(_Quote(start, index + 1))
    return quotes


def _is_set_off(text: str, index: int) -> bool:
    """Returns whether the mark at `index` starts a line or follows a colon."""
    return text[max(index - 9, 0) : index].rstrip(" \t\0")[-1:] in "\n\r:"
