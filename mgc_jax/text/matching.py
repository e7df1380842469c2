"""Finds approximate copies of known passages, by aligning words from shared trigrams."""

import bisect
import collections
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from mgc_jax.text.blocks import ExcludedRange
from mgc_jax.text.characters import INVISIBLE, fold_homoglyphs
from mgc_jax.text.layout import LINE_BREAKS, MASK

_WORD = re.compile(r"[^\W_]+(?:[\u00ad\u200b-\u200d\u2060\u0300-\u036f'’]+[^\W_]+)*")
_SENTENCE_GAP = re.compile(r"[.!?:][^\s\0]{0,3}[\s\0]|\n\r?\n")
_LINE_BREAK = re.compile(f"[{LINE_BREAKS}]")
_OPENING_MARKS = re.compile(r"""(?:(?m:^)[\w*]+(?: \w+){0,2}:\** )?["'“‘(\[*_]*\Z""")
_CLOSING_MARKS = re.compile(r"""[.!?:;,…"'”’)\]*_]*""")

_SEED_LENGTH = 3
_MAX_SEED_POSITIONS = 8  # bounds the work on a repetitive passage
_MAX_GAP = 5  # consecutive words that are inserted, deleted or replaced
_GAPS = sorted(
    ((x, y) for x in range(_MAX_GAP + 1) for y in range(_MAX_GAP + 1) if x or y),
    key=lambda gap: (max(gap), abs(gap[0] - gap[1])),
)
_MIN_UNALIGNED_WORDS = 20  # a shorter match inside a sentence is the author's reuse of a phrase
_MIN_PARTIAL_WORDS = 12
_MIN_SENTENCE_WORDS = 5

_Positions = list[tuple[int, int]]  # (passage index, word index)
_Alignment = list[tuple[int, int]]  # (text word index, passage word index) of equal words


class Words(NamedTuple):
    """The words of a text, without case, punctuation and typography."""

    keys: list[str]
    spans: list[tuple[int, int]]
    sentence_starts: list[int]  # word indices, followed by the word count
    final_marks: dict[int, str]  # the character after each sentence, by its end word index

    def get_sentence(self, word_index: int) -> tuple[int, int]:
        """Returns the (start, end) word indices of the sentence that holds `word_index`."""
        index = bisect.bisect_right(self.sentence_starts, word_index)
        return self.sentence_starts[index - 1], self.sentence_starts[index]


class _Passages(NamedTuple):
    words: list[Words]
    seeds: dict[tuple[str, ...], _Positions]


def split_words(text: str) -> Words:
    keys, spans, sentence_starts = [], [], []
    previous_end = 0
    for index, match in enumerate(_WORD.finditer(text)):
        word, gap = match[0], text[previous_end : match.start()]
        if index == 0 or (gap != " " and _is_sentence_gap(gap, word)):
            sentence_starts.append(index)
        if not word.isascii():
            word = fold_homoglyphs(unicodedata.normalize("NFKC", INVISIBLE.sub("", word)))
        keys.append(word.casefold().replace("'", "").replace("’", ""))
        spans.append(match.span())
        previous_end = match.end()
    sentence_starts.append(len(keys))
    final_marks = {x: text[spans[x - 1][1] : spans[x - 1][1] + 1] for x in sentence_starts[1:]}
    return Words(keys, spans, sentence_starts, final_marks)


def _is_sentence_gap(gap: str, following_word: str) -> bool:
    if _SENTENCE_GAP.search(gap):
        return True
    return not following_word[0].islower() and _LINE_BREAK.search(gap) is not None


@functools.lru_cache(maxsize=4)  # every document of a job has the same passages
def _index_passages(passages: tuple[str, ...]) -> _Passages:
    all_words = [split_words(passage) for passage in sorted(set(passages))]
    seeds: dict[tuple[str, ...], _Positions] = collections.defaultdict(list)
    for passage_index, words in enumerate(all_words):
        for index in range(max(len(words.keys) - _SEED_LENGTH, 0) + 1):
            positions = seeds[tuple(words.keys[index : index + _SEED_LENGTH])]
            if len(positions) < _MAX_SEED_POSITIONS:
                positions.append((passage_index, index))
    return _Passages(all_words, dict(seeds))


def find_passages(text: str, passages: Sequence[str]) -> list[ExcludedRange]:
    """Returns the ranges of `text` that copy all or part of one of `passages`."""
    if not passages:
        return []
    index = _index_passages(tuple(passages))
    seed_lengths = {len(seed) for seed in index.seeds if seed}
    words = split_words(text)
    ranges, cursor, lower_bound = [], 0, 0
    while cursor < len(words.keys):
        matches = []
        for length in seed_lengths:
            seed = tuple(words.keys[cursor : cursor + length])
            for passage_index, position in index.seeds.get(seed, ()):
                passage = index.words[passage_index]
                before = _extend(words.keys, passage.keys, cursor, position, -1, lower_bound)
                after = _extend(words.keys, passage.keys, cursor, position, 1, lower_bound)
                alignment = [*reversed(before), (cursor, position), *after]
                matches.append((_get_copied_span(words, passage, alignment), alignment[-1][0]))
        if not matches:
            cursor += 1
            continue
        (start, end), last_index = max(matches, key=lambda x: (x[0][1] - x[0][0], x[1]))
        if end > start:
            ranges.append(_get_character_range(text, words, start, end))
        cursor = lower_bound = max(end if end > start else last_index, cursor + 1)
    return ranges


def _extend(
    keys: list[str], passage_keys: list[str], index: int, position: int, step: int, lower_bound: int
) -> _Alignment:
    """Aligns words from (`index`, `position`) in the direction `step`, across short gaps."""

    def is_equal(x: int, y: int) -> bool:
        is_valid = lower_bound <= x < len(keys) and 0 <= y < len(passage_keys)
        return is_valid and keys[x] == passage_keys[y]

    alignment: _Alignment = []
    while True:
        index, position = index + step, position + step
        if not is_equal(index, position):
            for text_gap, passage_gap in _GAPS:
                x, y = index + step * text_gap, position + step * passage_gap
                # One equal word suffices after a single replacement, and two otherwise.
                is_replacement = text_gap == passage_gap == 1
                if is_equal(x, y) and (is_replacement or is_equal(x + step, y + step)):
                    index, position = x, y
                    break
            else:
                return alignment
        alignment.append((index, position))


def _trim_edge(words: Words, passage: Words, alignment: _Alignment, edge: int) -> _Alignment:
    """Drops the first (`edge` 0) or last (-1) sentence if it is the author's own."""
    start, end = words.get_sentence(alignment[edge][0])
    inside = [pair for pair in alignment if start <= pair[0] < end]
    passage_start, passage_end = passage.get_sentence(alignment[edge][1])
    is_answer = (
        (passage.final_marks[passage_end], words.final_marks[end]) == ("?", ".")
        and words.keys[start] != passage.keys[passage_start]
        and inside[0][1] > passage_start
    )
    # The passage's sentence is the measure if the copy lacks final punctuation.
    min_count = min(0.6 * (end - start), 0.8 * (passage_end - passage_start), _MIN_PARTIAL_WORDS)
    if len(inside) >= min_count and not is_answer:
        return alignment
    return [pair for pair in alignment if not start <= pair[0] < end]


def _get_copied_span(words: Words, passage: Words, alignment: _Alignment) -> tuple[int, int]:
    """Returns the (start, end) word indices of a copy, or (0, 0) for a reused phrase."""
    for edge in (0, -1):
        alignment = _trim_edge(words, passage, alignment, edge)
        if not alignment:
            return 0, 0
    (first, first_position), (last, last_position) = alignment[0], alignment[-1]
    start, end = words.get_sentence(first)[0], words.get_sentence(last)[1]
    passage_start = passage.get_sentence(first_position)[0]
    passage_end = passage.get_sentence(last_position)[1]
    is_long = len(alignment) >= _MIN_UNALIGNED_WORDS
    # Words at a sentence's edge are replacements only if the passage has words there too.
    leading_slack = min(2 * (first_position - passage_start), 3 if is_long else 1)
    trailing_slack = min(2 * (passage_end - last_position - 1), 3 if is_long else 2)
    starts_sentence = first - start <= leading_slack
    ends_sentence = end - last - 1 <= trailing_slack
    is_whole_passage = len(alignment) >= 0.85 * len(passage.keys)
    if is_long or (is_whole_passage and starts_sentence and len(alignment) >= _MIN_PARTIAL_WORDS):
        return (start if starts_sentence else first), (end if ends_sentence else last + 1)
    is_whole_sentence = len(alignment) >= max(
        0.75 * (passage_end - passage_start), _MIN_SENTENCE_WORDS
    )
    is_enough = is_whole_passage or is_whole_sentence or len(alignment) >= _MIN_PARTIAL_WORDS
    if starts_sentence and ends_sentence and is_enough and len(alignment) >= 0.75 * (end - start):
        return start, end
    return 0, 0


def _get_character_range(text: str, words: Words, start: int, end: int) -> ExcludedRange:
    """Includes the punctuation around the words, and a label such as `Prompt:` on their line."""
    first, last = words.spans[start][0], words.spans[end - 1][1]
    window_start = max(first - 30, 0)
    prefix = ("\n" if window_start == 0 else "-") + text[window_start:first].replace(MASK, " ")
    opening = _OPENING_MARKS.search(prefix, 1)
    closing = _CLOSING_MARKS.match(text, last)
    opening_length = len(opening[0]) if opening else 0
    return ExcludedRange(first - opening_length, closing.end() if closing else last, "template")
