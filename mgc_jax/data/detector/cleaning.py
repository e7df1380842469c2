"""Removes from both classes what predicts the label without being prose."""

import itertools
import re

from mgc_jax.data.cleaning import is_refusal, remove_preamble, trim_to_whole_sentences
from mgc_jax.data.detector.passages import split_lines
from mgc_jax.data.detector.samples import HUMAN_TASK, Sample
from mgc_jax.data.detector.sources import Source
from mgc_jax.text.normalise import normalise
from mgc_jax.text.sentences import split_at_punctuation

MAX_WORDS = 520
_MIN_TRAINING_WORDS, _MIN_HELD_OUT_WORDS = 30, 50
_MAX_WORDS_TO_NORMALISE = 1200  # saves time on text that MAX_WORDS discards anyway
_MAX_WRAPPED_LINE_LENGTH = 130
_MAX_HEADING_WORDS = 13
_MAX_CHAT_LINE_WORDS = 44
_KEYWORD_LIST = re.compile(r"\W*Keywords\W*:[^.\n]{0,300}\.?\s*$")
_FINAL_PUNCTUATION = re.compile(r"""[.!?…,]["”’')*_]*\s*$""")
_METADATA_LINE = re.compile(
    r"\W*(title|subtitle|keywords?|index terms|date|word count|by|note|abstract)\b\W*(:|\[|$)"
    r"|.*\[(insert|your)|:::",
    re.IGNORECASE,
)
_CHAT_LINE = re.compile(
    r"\W*(sure|certainly|of course|okay|absolutely|here[’']?s|here is|below is|let me know"
    r"|would you like|feel free|i hope this)\b",
    re.IGNORECASE,
)


def clean_sample(sample: Sample, source: Source, split: str) -> str | None:
    """Returns the text to store, or None to drop the sample. Test texts are only normalised."""
    if source.is_benchmark and split != "train":
        return normalise(sample.text)
    text = normalise(sample.text) if split == "test" else _extract_body(sample, source)
    min_word_count = _MIN_TRAINING_WORDS if split == "train" else _MIN_HELD_OUT_WORDS
    return text if len(text.split()) >= min_word_count else None


def _extract_body(sample: Sample, source: Source) -> str:
    is_machine = sample.task != HUMAN_TASK
    text = sample.text
    if source.has_keyword_lists:
        text = _KEYWORD_LIST.sub(".", text).replace("..", ".")
    text = _remove_non_prose_lines(text, is_machine)
    text = normalise(" ".join(text.split(" ")[:_MAX_WORDS_TO_NORMALISE]))
    if is_machine:
        text = remove_preamble(text)
        if is_refusal(text):
            return ""
    text = _select_sentences(text, source.prefix_word_counts.get(sample.domain, 0))
    if not source.is_benchmark:
        text = trim_to_whole_sentences(text)
    # A missing final stop is far more common in human texts.
    return f"{text}." if text[-1:].isalnum() else text


def _remove_non_prose_lines(text: str, is_machine: bool) -> str:
    lines = split_lines(text)
    if all(len(line) <= _MAX_WRAPPED_LINE_LENGTH for line in lines):
        return text  # in hard-wrapped text, every line resembles a heading
    lines = [line for line in lines if not (_METADATA_LINE.match(line) or _is_heading(line))]
    if is_machine and len(lines) > 1:
        start = 1 if _is_chat_line(lines[0]) else 0
        end = -1 if _is_chat_line(lines[-1]) else None
        lines = lines[start:end]
    return "\n\n".join(lines)


def _is_heading(line: str) -> bool:
    is_sentence = _FINAL_PUNCTUATION.search(line) and not line.lstrip().startswith("#")
    return len(line.split()) <= _MAX_HEADING_WORDS and not is_sentence


def _is_chat_line(line: str) -> bool:
    return len(line.split()) <= _MAX_CHAT_LINE_WORDS and bool(_CHAT_LINE.match(line))


def _select_sentences(text: str, prefix_word_count: int) -> str:
    """Skips the sentences that overlap the prefix, and keeps the next ones up to MAX_WORDS."""
    sentences = split_at_punctuation(text)
    skipped_word_count = 0
    while sentences and skipped_word_count < prefix_word_count:
        skipped_word_count += len(sentences.pop(0).split())
    totals = itertools.accumulate(len(sentence.split()) for sentence in sentences)
    return " ".join(sentences[: sum(total <= MAX_WORDS for total in totals)])
