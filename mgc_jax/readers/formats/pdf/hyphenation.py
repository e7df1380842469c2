"""Joins the lines of a paragraph, undoing the typesetter's hyphens and keeping the writer's."""

import functools
import re
from collections.abc import Sequence

from spellchecker import SpellChecker

from mgc_jax.readers.formats.extraction import Paragraph

_BROKEN_WORD = re.compile(r"(?<![^\W\d])([^\W\d]+)([-‐\xad])\n([^\W\d]+)")
_BREAK_WITHOUT_SPACE = re.compile(r"(?<=\S[-‐–—])\n")


@functools.cache
def _load_dictionary() -> SpellChecker:
    return SpellChecker(language="en")


def join_lines(paragraphs: Sequence[Paragraph]) -> None:
    """Replaces the line feeds in the runs of `paragraphs`, except in code."""
    text = " ".join(paragraph.text for paragraph in paragraphs).lower()
    unbroken_text = _BROKEN_WORD.sub(" ", text)
    vocabulary = {*re.findall(r"\w+", unbroken_text), *re.findall(r"(?=\b(\w+-\w+))", text)}

    def join_word(match: re.Match[str]) -> str:
        is_compound = match[2] != "\xad" and _is_compound(match[1], match[3], vocabulary)
        return f"{match[1]}-{match[3]}" if is_compound else match[1] + match[3]

    for paragraph in paragraphs:
        if paragraph.kind != "code":
            for index, run in enumerate(paragraph.runs):
                joined = _BREAK_WITHOUT_SPACE.sub("", _BROKEN_WORD.sub(join_word, run.text))
                paragraph.runs[index] = run._replace(text=joined.replace("\n", " "))


def _is_compound(first: str, second: str, vocabulary: set[str]) -> bool:
    """Returns whether the hyphen is the writer's ("well-known"), not a break ("exam-ple")."""
    if second[0].isupper() and first[-1].islower():
        return True
    first, second = first.lower(), second.lower()
    if f"{first}-{second}" in vocabulary:
        return True
    if first + second in vocabulary or first + second in _load_dictionary():
        return False
    return first in _load_dictionary() and second in _load_dictionary()
