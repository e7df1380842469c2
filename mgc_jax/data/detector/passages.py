"""Cuts long human documents into passages of continuous prose."""

import random
import re
from collections.abc import Callable, Iterable

from mgc_jax.data.detector.samples import Sample, Snapshot

MIN_PASSAGE_WORDS, MAX_PASSAGE_WORDS = 80, 700
BREAK = ""  # replaces a heading, list or other non-prose block, and so ends the current passage
SENTENCE_END = re.compile(r"""[.!?]["'”’)\]]*$""")

_MAX_TARGET_WORDS = 560
_MAX_UNSPLIT_PARAGRAPH_WORDS = 450
_MIN_PARAGRAPH_WORDS = 6
_MIN_LETTER_FRACTION = 0.86  # spaces count as letters
_INVISIBLE = re.compile("[\ufeff\u2060\u200b\u200a\xad]")
_SENTENCE_START = re.compile(r"""["'“‘(]*[A-Z]""")
# Requires an ordinary word on both sides, which rules out abbreviations and initials.
_UNAMBIGUOUS_SENTENCE_BOUNDARY = re.compile(r"(?<=[a-z]{4}[.!?]) (?=[A-Z][a-z]* )")
_EXTRACTION_ARTEFACT = re.compile(
    r"""https?://
    | [{}<>|\\\ufffd\x00-\x1f\x80-\x9f]  # markup, undecodable bytes and control characters
    | [(\[][\s,;–-]*[)\]]                # brackets whose citation was removed
    | \w\ [,.;](?:\ [^.]|$)              # a space where a citation or formula was removed""",
    re.VERBOSE,
)


def collapse_whitespace(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def split_lines(text: str) -> list[str]:
    """Returns the lines that are not blank."""
    return [line for line in text.splitlines() if line.strip()]


def split_at_blank_lines(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)


def is_prose(paragraph: str) -> bool:
    """Returns whether `paragraph` is complete sentences, without artefacts of text extraction."""
    if not (_SENTENCE_START.match(paragraph) and SENTENCE_END.search(paragraph)):
        return False
    letter_count = sum(map(str.isalpha, paragraph)) + paragraph.count(" ")
    return (
        len(paragraph.split()) >= _MIN_PARAGRAPH_WORDS
        and letter_count > _MIN_LETTER_FRACTION * len(paragraph)
        and not _EXTRACTION_ARTEFACT.search(paragraph)
    )


def extract_passages(
    paragraphs: Iterable[str], seed: str, is_valid: Callable[[str], bool] = is_prose
) -> list[str]:
    """Returns disjoint runs of consecutive valid paragraphs, of random lengths, shuffled."""
    rng = random.Random(seed)
    passages = []
    passage, word_count = "", 0
    target_word_count = rng.uniform(MIN_PASSAGE_WORDS, _MAX_TARGET_WORDS)
    for paragraph in map(collapse_whitespace, [*paragraphs, BREAK]):
        is_break = paragraph == BREAK or not is_valid(paragraph)
        for index, segment in enumerate([BREAK] if is_break else _split_if_long(paragraph)):
            segment_word_count = len(segment.split())
            overflows = word_count + segment_word_count > MAX_PASSAGE_WORDS
            if is_break or overflows or word_count >= target_word_count:
                if MIN_PASSAGE_WORDS <= word_count <= MAX_PASSAGE_WORDS:
                    passages.append(passage.strip())
                passage, word_count = "", 0
                target_word_count = rng.uniform(MIN_PASSAGE_WORDS, _MAX_TARGET_WORDS)
            passage += ("\n\n" if index == 0 else " ") + segment
            word_count += segment_word_count
    rng.shuffle(passages)
    return passages


def _split_if_long(paragraph: str) -> list[str]:
    if len(paragraph.split()) > _MAX_UNSPLIT_PARAGRAPH_WORDS:
        return _UNAMBIGUOUS_SENTENCE_BOUNDARY.split(paragraph)
    return [paragraph]


def make_passage_samples(
    snapshot: Snapshot,
    path: str,
    paragraphs: Iterable[str],
    group: str = "",
    is_valid: Callable[[str], bool] = is_prose,
) -> list[Sample]:
    """Returns up to `max_passages` passages of one document. `group` defaults to its `path`."""
    passages = extract_passages(paragraphs, path, is_valid)[: snapshot.repository.max_passages]
    return [Sample(passage, group or path) for passage in passages]
