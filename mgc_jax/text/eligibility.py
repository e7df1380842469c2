"""Decides which texts are eligible for a verdict: English prose of at least `MIN_WORDS` words."""

import itertools
import re
import string
import zlib
from collections.abc import Iterable

from mgc_jax.text.records import compute_fingerprint

MIN_WORDS = 50
LENGTH_BIN_EDGES = (
    MIN_WORDS,
    100,
    200,
    400,
    800,
)  # word counts at which a calibration bin may start
_PASSAGE_CHARACTERS = 600
_MAX_PASSAGE_COUNT = 24  # language and repetition are measured on evenly spaced passages
_CODE = re.compile(r"[{}=<>|\\^]|\w_\w|\w[(\[]|[a-z]\.[a-z]{3}")
_CODE_SYMBOLS = b"{}=<>|\\^_([."  # every match of `_CODE` has one
_LETTERS_AND_SPACE = f"{string.ascii_letters} ".encode()
_MAX_CODE_FRACTION, _MIN_WORD_FRACTION = 0.2, 0.5  # of the white-space separated tokens
_MIN_FUNCTION_FRACTION = 0.12  # of the words
_MIN_ENGLISH_FRACTION = 0.7  # of the passages
WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before between both but by
    can could did do does don't each for from had has have he her here him his how i i'm if in into
    is it it's its just like may me more most my no not of on one only or other our out over she so
    some such than that the their them then there these they this those through to too under up us
    very was we were what when where which while who will with would you your""".split()
)


def get_abstention_reason(text: str, token_count: int | None = None) -> str | None:
    """Returns why a normalised text gets no verdict, or None if it is eligible.

    `token_count` is `len(text.split())`, if the caller has it.
    """
    token_count = len(text.split()) if token_count is None else token_count
    if token_count < MIN_WORDS:
        unspaced = len(text) > 100 and len(text.encode()) > 2 * len(text)  # such as Chinese
        return "not in English" if unspaced else f"under {MIN_WORDS} words"
    lowercase_text = text.lower()
    is_plain = _is_plain_prose(lowercase_text, token_count)
    words = [] if is_plain else WORD.findall(lowercase_text)
    if not is_plain and (
        len(_CODE.findall(text)) > _MAX_CODE_FRACTION * token_count
        or len(words) < _MIN_WORD_FRACTION * token_count
    ):
        return "not prose: mostly code, symbols or numbers"
    if _is_repetitive(text):
        return "not prose: it repeats itself"
    if not _is_mostly_english(text):
        return "not in English"
    if not is_plain and len(_select_function_words(words)) < _MIN_FUNCTION_FRACTION * len(words):
        return "not prose: a list, not sentences"
    return None


def _is_plain_prose(lowercase_text: str, token_count: int) -> bool:
    """Returns whether cheap bounds prove that the text passes the tests on `_CODE` and `WORD`."""
    symbols = lowercase_text.encode(errors="replace").translate(None, _LETTERS_AND_SPACE)
    max_code_count = len(symbols) - len(symbols.translate(None, _CODE_SYMBOLS))
    if max_code_count > _MAX_CODE_FRACTION * token_count:
        return False
    # A token without symbols is one word, and a symbol adds or removes at most one.
    min_word_count, max_word_count = token_count - len(symbols), token_count + len(symbols)
    if min_word_count < _MIN_WORD_FRACTION * token_count:
        return False
    # Half of a text usually has enough function words.
    tokens = lowercase_text.split(maxsplit=token_count // 2)
    return len(_select_function_words(tokens)) >= _MIN_FUNCTION_FRACTION * max_word_count


def _select_function_words(words: Iterable[str]) -> list[str]:
    return list(filter(_FUNCTION_WORDS.__contains__, words))


def _sample_passages(text: str, size: int) -> list[str]:
    count = min(max(round(len(text) / size), 1), _MAX_PASSAGE_COUNT)
    if count == 1:
        return [text[: size * 3 // 2]]
    starts = [index * len(text) // count for index in range(count)]
    return [text[start : start + size] for start in starts]


def _is_repetitive(text: str) -> bool:
    """Prose compresses to about half. Fixed-size passages make the ratio length-independent."""
    passages = [passage.encode() for passage in _sample_passages(text, 2 * _PASSAGE_CHARACTERS)]
    min_size = 0.25 * sum(map(len, passages))
    compressed_sizes = itertools.accumulate(len(zlib.compress(x)) for x in passages)
    return all(size < min_size for size in compressed_sizes)


def _is_mostly_english(text: str) -> bool:
    """Runs the language classifier, which is slow to load and run, only while it can matter."""
    passages = [passage.lower() for passage in _sample_passages(text, _PASSAGE_CHARACTERS)]
    english_count, doubtful_passages = 0, []
    for passage in passages:
        if _has_english_function_words(passage):
            english_count += 1
        else:
            doubtful_passages.append(passage)
        if english_count / len(passages) >= _MIN_ENGLISH_FRACTION:
            return True
    import py3langid

    while doubtful_passages:
        if (english_count + len(doubtful_passages)) / len(passages) < _MIN_ENGLISH_FRACTION:
            return False
        if py3langid.classify(doubtful_passages.pop())[0] == "en":
            english_count += 1
        if english_count / len(passages) >= _MIN_ENGLISH_FRACTION:
            return True
    return False


def _has_english_function_words(passage: str) -> bool:
    tokens = passage.split()
    matches = _select_function_words(tokens)
    # Many distinct matches are required, because Irish also has "a", "an" and "is".
    return len(matches) >= 0.3 * len(tokens) and len(set(matches)) > 10


def select_calibration_texts(texts: Iterable[str]) -> list[bool]:
    """Returns a mask of the normalised texts that are eligible and not duplicates."""
    seen, mask = set(), []
    for text in texts:
        key = compute_fingerprint(text.lower())
        mask.append(key not in seen and not get_abstention_reason(text))
        seen.add(key)
    return mask
