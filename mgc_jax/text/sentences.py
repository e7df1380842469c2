"""Sentence splitters. Punkt gets a fixed abbreviation list, so it needs no download."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence

# These ids are recorded with models and cached codes. A change of output needs a new id.
PUNKT_SPLITTER = "punkt-1"
REGEX_SPLITTER = "stops-1"

_SENTENCE_END = re.compile(r"""[.!?]["')]? """)
_ABBREVIATIONS = frozenset(
    """mr mrs ms dr prof sr jr st mt rev hon gen col capt lt sgt sen rep gov pres
    inc ltd co corp bros dept univ assn ave blvd rd vs v etc e.g i.e eg ie cf viz al approx ca
    fig figs eq vol vols pp ch eds jan feb apr jun jul aug sep sept oct nov dec
    a.m p.m u.s u.s.a u.k u.n e.u d.c ph.d m.d b.a m.a b.c a.d""".split()
)
_LOWERCASE_WORD_END = re.compile(r"([a-z]{2,})[.!?] \w")


@functools.cache
def load_punkt() -> Callable[[str], list[str]]:
    """Imports NLTK lazily: it is slow to import, and a prepared corpus does not need it."""
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    class Punkt(PunktSentenceTokenizer):
        def text_contains_sentbreak(self, text: str) -> bool:
            # Punkt always breaks after an ordinary word; returning early skips its tokeniser.
            match = _LOWERCASE_WORD_END.match(text)
            if match and match[1] not in _ABBREVIATIONS:
                return True
            return bool(super().text_contains_sentbreak(text))

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS)
    return Punkt(parameters).tokenize


def split_sentences(text: str) -> list[str]:
    """Returns the sentences of a normalised text. An empty text is one empty sentence."""
    return load_punkt()(text) or [""]


def split_at_punctuation(text: str) -> list[str]:
    """Splits after every final punctuation mark. Suffices for windows, and avoids NLTK."""
    starts = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text) + 1]
    return [text[start : next_start - 1] for start, next_start in itertools.pairwise(starts)]


SPLITTERS = {PUNKT_SPLITTER: split_sentences, REGEX_SPLITTER: split_at_punctuation}


def find_sentence_spans(text: str, sentences: Sequence[str]) -> list[tuple[int, int]]:
    """Returns the (start, end) offsets in `text` of its consecutive `sentences`."""
    spans, end = [], 0
    for sentence in sentences:
        start = text.index(sentence, end)
        end = start + len(sentence)
        spans.append((start, end))
    return spans


def add_leading_whitespace(text: str, sentences: Sequence[str]) -> list[str]:
    """Returns each sentence with the white space before it, so they concatenate to `text`."""
    ends = [end for _, end in find_sentence_spans(text, sentences)]
    return [text[start:end] for start, end in itertools.pairwise([0, *ends])]
