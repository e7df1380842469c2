"""Predicates on the form of a string, whatever its markup declares."""

import re
from collections.abc import Sequence

_WORD_TOKEN = re.compile(r"[^\W_]\S*")
_PLAIN_WORD = re.compile(r"""[*_"'“‘(]*([^\W\d_]+)(?:['’—–-]+[^\W\d_]+)*[*_"'”’).,;:!?…]*""")
_NOTE_MARKER = r"(?:\d{1,3}|[⁰¹²³⁴-⁹]{1,3}|\[\^?\w{1,12}\])"
_SENTENCE_END = re.compile(rf"""(?:[.!?…]["'”’)\]*_]*|(?<=[^\d\s][.!?"”]){_NOTE_MARKER})$""")
# Title case leaves these words in lower case.
_MINOR_WORDS = frozenset(
    "a an and as at but by de for from in into nor of on or the to van von vs with".split()
)
_STOP_WORDS = _MINOR_WORDS | frozenset(
    """are be can had has have he her his i is it its more my not our she that their they this was
    we were when which will would you your""".split()
)


def count_words(text: str) -> int:
    """Counts the white-space separated tokens that contain a letter or digit."""
    return len(_WORD_TOKEN.findall(text))


def has_sentence_end(text: str) -> bool:
    """Returns whether `text` ends with final punctuation, which a note marker may follow."""
    return _SENTENCE_END.search(text[-20:]) is not None


def _get_plain_words(tokens: Sequence[str]) -> list[str]:
    return [match[1] for token in tokens if (match := _PLAIN_WORD.fullmatch(token))]


def is_prose(text: str) -> bool:
    """Returns whether `text` is mostly lower-case words, with stop words among them."""
    tokens = _WORD_TOKEN.findall(text.lower() if text.isupper() else text)
    lowercase_words = [word for word in _get_plain_words(tokens) if word.islower()]
    stop_word_count = sum(word in _STOP_WORDS for word in lowercase_words)
    return len(lowercase_words) > 0.55 * len(tokens) and stop_word_count >= 0.14 * len(tokens)


def is_sentence(text: str) -> bool:
    """Returns whether `text` holds running sentences, as opposed to a title, label or cell."""
    word_count = count_words(text)
    if word_count > 25:
        return is_prose(text)
    return word_count >= 3 and has_sentence_end(text) and compute_capitalised_fraction(text) < 0.7


def compute_capitalised_fraction(text: str) -> float:
    """Returns the fraction of capitalised words among those that title case capitalises."""
    words = [word for word in _get_plain_words(text.split()) if word not in _MINOR_WORDS]
    return sum(word[0].isupper() for word in words) / len(words) if words else 1.0
