"""Finds the assignment prompt or template that a set of documents shares."""

import collections
import itertools
import re
import statistics
from collections.abc import Container, Sequence
from typing import NamedTuple

from mgc_jax.text.layout import mask_ranges
from mgc_jax.text.matching import Words, split_words
from mgc_jax.text.prose import select_prose
from mgc_jax.text.records import compute_fingerprint

MIN_DOCUMENT_COUNT = 3
_MAX_SAMPLE_SIZE = 200
_SHINGLE_LENGTH = 5
_MIN_PASSAGE_WORDS = 8
_MIN_ORIGINAL_WORDS = 20  # a document with fewer words of its own is a copy of another
_MAX_UNMARKED_WORDS = 120
_INSTRUCTION = re.compile(
    r"(?:^|[.?!:]\s+|\n)(?:Write|Discuss|Explain|Describe|Compare|Analy[sz]e|Evaluate|Argue|Read"
    r"|Answer|Cite|Submit|Summari[sz]e|Be sure|Make sure)\s"
    r"|(?i:\byour\s+(?:own\s+)?(?:essay|answer|response|paper|work|submission|argument)\b)"
)
_READING_REFERENCE = re.compile(r"\b(?:following|this) (?:passage|article|extract|text)|below\b")
_SENTENCE_END = re.compile(r"[.?!](?= )")


class _Document(NamedTuple):
    text: str
    words: Words
    shingles: list[int]  # the hash of the `_SHINGLE_LENGTH` words from each index


def find_shared_passages(texts: Sequence[str]) -> list[str]:
    """Returns the passages that more than half of the distinct documents in `texts` share.

    Copies of one essay count as one document, and a passage needs `MIN_DOCUMENT_COUNT` documents.
    The result does not depend on the order of `texts`.
    """
    sample = sorted(set(texts), key=compute_fingerprint)[:_MAX_SAMPLE_SIZE]
    if len(sample) < MIN_DOCUMENT_COUNT:
        return []
    documents = [_parse_document(text) for text in sample]
    distinct = _remove_copies(documents)
    frequencies = collections.Counter(x for document in distinct for x in set(document.shingles))
    min_frequency = max(MIN_DOCUMENT_COUNT, len(distinct) // 2 + 1)
    shared = {shingle for shingle, count in frequencies.items() if count >= min_frequency}
    if not shared:
        return []
    original_word_count = statistics.median(_get_coverage(x, shared).count(False) for x in distinct)
    candidates = collections.Counter(
        part
        for document in distinct
        for passage in _extract_passages(document, shared)
        for part in _split_after_instructions(passage)
    )
    passages: list[str] = []
    seen: set[int] = set()
    for passage in sorted(candidates, key=lambda x: (-candidates[x], -len(x), x)):
        shingles = set(_hash_shingles(split_words(passage))) & shared
        if len(shingles - seen) <= 0.1 * len(shingles):  # a variant of an earlier passage
            continue
        seen |= shingles
        if not _is_shared_essay(passage, shingles, documents, original_word_count):
            passages.append(passage)
    return passages


def _hash_shingles(words: Words) -> list[int]:
    shifted_keys = [words.keys[offset:] for offset in range(_SHINGLE_LENGTH)]
    return [hash(shingle) for shingle in zip(*shifted_keys, strict=False)]


def _parse_document(text: str) -> _Document:
    """Ignores cover pages and references, which make copies of one essay look distinct."""
    ranges = [x for x in select_prose(text).excluded_ranges if x.kind != "template"]
    prose = mask_ranges(text, ranges, " ")
    words = split_words(prose)
    return _Document(prose, words, _hash_shingles(words))


def _get_coverage(document: _Document, shingles: Container[int]) -> list[bool]:
    """Returns, for each word, whether one of `shingles` contains it."""
    coverage = [False] * len(document.words.keys)
    for index, shingle in enumerate(document.shingles):
        if shingle in shingles:
            coverage[index : index + _SHINGLE_LENGTH] = [True] * _SHINGLE_LENGTH
    return coverage


def _remove_copies(documents: Sequence[_Document]) -> list[_Document]:
    distinct: list[_Document] = []
    seen: set[int] = set()
    for document in sorted(documents, key=lambda x: (-len(x.shingles), x.text)):
        coverage = _get_coverage(document, seen)
        if coverage.count(False) >= _MIN_ORIGINAL_WORDS:
            distinct.append(document)
        seen.update(document.shingles)
    return distinct


def _extract_passages(document: _Document, shared: Container[int]) -> list[str]:
    """Returns the runs of sentences whose words are mostly in `shared` shingles."""
    coverage = _get_coverage(document, shared)
    sentences = itertools.pairwise(document.words.sentence_starts)
    passages = []
    for is_shared, group in itertools.groupby(
        sentences, lambda span: sum(coverage[span[0] : span[1]]) >= 0.8 * (span[1] - span[0])
    ):
        run = list(group)
        start, end = run[0][0], run[-1][1]
        if is_shared and end - start >= _MIN_PASSAGE_WORDS:
            first, last = document.words.spans[start][0], document.words.spans[end - 1][1]
            has_final_mark = document.text[last : last + 1] in (".", "?", "!")
            passages.append(" ".join(document.text[first : last + has_final_mark].split()))
    return passages


def _split_after_instructions(passage: str) -> list[str]:
    """Separates a prompt from a long text after it, which may be an essay that was copied."""
    instructions = list(_INSTRUCTION.finditer(passage))
    sentence_end = _SENTENCE_END.search(passage, instructions[-1].end()) if instructions else None
    if sentence_end is None:
        return [passage]
    prompt, remainder = passage[: sentence_end.end()], passage[sentence_end.end() :]
    if len(remainder.split()) <= _MAX_UNMARKED_WORDS or _READING_REFERENCE.search(prompt):
        return [passage]
    return [prompt, remainder.strip()]


def _is_shared_essay(
    passage: str, shingles: set[int], documents: Sequence[_Document], original_word_count: float
) -> bool:
    """Returns whether a passage is the work that was handed in, with additions by each student."""
    if _INSTRUCTION.search(passage):
        return False
    word_count = len(passage.split())
    if word_count > max(_MAX_UNMARKED_WORDS, original_word_count):
        return True
    for document in documents:
        coverage = _get_coverage(document, shingles)
        if sum(coverage) >= 50 and coverage.count(False) < _MIN_ORIGINAL_WORDS:
            return True
    return False
