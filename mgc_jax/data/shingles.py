"""Finds overlapping texts by their word n-grams, since corpora cut one document differently."""

import re
from collections.abc import Iterable

_LEAK_SHINGLE_SIZE, _LEAK_SHINGLE_STRIDE, _MIN_LEAKED_SHINGLES = 10, 3, 3
_WORD = re.compile(r"[a-z]+")


class LeakIndex:
    """The held-out texts that a training text must not overlap."""

    def __init__(self, held_out_texts: Iterable[str]) -> None:
        self._shingles: set[int] = set()
        for text in held_out_texts:
            self._shingles |= hash_shingles(text, _LEAK_SHINGLE_SIZE)

    def has_overlap(self, text: str) -> bool:
        shingles = hash_shingles(text, _LEAK_SHINGLE_SIZE, _LEAK_SHINGLE_STRIDE)
        return len(shingles & self._shingles) >= _MIN_LEAKED_SHINGLES


def split_lowercase_words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def hash_shingles(text: str, size: int, stride: int = 1) -> set[int]:
    words = tuple(split_lowercase_words(text))
    return {hash(words[start : start + size]) for start in range(0, len(words) - size + 1, stride)}
