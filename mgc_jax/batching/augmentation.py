"""Edits of normalised text that keep its label: cheap evasions, and light corrections."""

import random
import re
from collections.abc import Callable

_ARTICLE = re.compile(r"\b(?:[Aa]n?|[Tt]he) ")
_COMMA = re.compile(r",(?= )")
_WORD = re.compile(r"[A-Za-z]{4,}")
_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_ADJACENT_KEYS = {
    key: row[max(index - 1, 0) : index] + row[index + 1 : index + 2]
    for row in _KEYBOARD_ROWS
    for index, key in enumerate(row)
}
_MAX_CORRECTION_WORDS = 3


def add_typos(text: str, rate: float, rng: random.Random) -> str:
    """Swaps, drops, doubles or replaces a letter in a fraction `rate` of the longer words."""

    def misspell(match: re.Match[str]) -> str:
        word = match[0]
        if rng.random() >= rate:
            return word
        index = rng.randrange(len(word) - 1)
        first, second = word[index], word[index + 1]
        neighbour = rng.choice(_ADJACENT_KEYS[second.lower()])
        edit = rng.choice((second + first, first, first + second * 2, first + neighbour))
        return word[:index] + edit + word[index + 2 :]

    return _WORD.sub(misspell, text)


def drop_articles(text: str, rate: float, rng: random.Random) -> str:
    return _ARTICLE.sub(lambda match: "" if rng.random() < rate else match[0], text)


def drop_commas(text: str, rate: float, rng: random.Random) -> str:
    return _COMMA.sub(lambda match: "" if rng.random() < rate else match[0], text)


def sample_evasion(rng: random.Random) -> Callable[[str], str]:
    """Returns one evasion at a random strength."""
    typo_rate, drop_rate = rng.uniform(0.02, 0.2), min(rng.uniform(0.3, 1.3), 1)
    evasions: list[Callable[[str], str]] = [
        str.lower,
        lambda text: add_typos(text, typo_rate, rng),
        lambda text: drop_articles(text, drop_rate, rng),
        lambda text: drop_commas(text, drop_rate, rng),
    ]
    return rng.choices(evasions, weights=(3, 3, 2, 1))[0]


def apply_light_corrections(
    human: str, rewrite: str, max_fraction: float, rng: random.Random
) -> str:
    """Returns `human` with a few of its rewrite's short edits, as a grammar checker might make.

    At most `max_fraction` of the words change, in spans of up to three.
    """
    from rapidfuzz.distance import Indel

    words, new_words = human.split(" "), rewrite.split(" ")
    edits, end, new_end = [], 0, 0
    for block in Indel.opcodes(words, new_words).as_matching_blocks():
        size = max(block.a - end, block.b - new_end)
        if 0 < size <= _MAX_CORRECTION_WORDS:
            edits.append((end, block.a, new_words[new_end : block.b], size))
        end, new_end = block.a + block.size, block.b + block.size
    rng.shuffle(edits)
    budget, selected = max_fraction * len(words), []
    for start, end, replacement, size in edits:
        if size <= budget:
            selected.append((start, end, replacement))
            budget -= size
    for start, end, replacement in sorted(selected, reverse=True):
        words[start:end] = replacement
    return " ".join(words)
