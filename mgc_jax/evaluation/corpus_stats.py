"""The paper's Appendix A: how a corpus's human and machine texts differ on the surface."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mgc_jax.text.eligibility import WORD
from mgc_jax.text.sentences import split_sentences

if TYPE_CHECKING:
    from spacy.language import Language

type Table = dict[str, Mapping[str, float]]  # by column, then by row
_TOP_WORD_COUNT = 20
_CONJUNCTIONS = frozenset("and but or nor yet so".split())
_CONNECTIVES = frozenset(
    """accordingly additionally afterwards also although because besides consequently furthermore
    hence however instead likewise meanwhile moreover nevertheless nonetheless otherwise similarly
    therefore though thus unless whereas""".split()
)


def compute_surface_statistics(texts: Sequence[str]) -> tuple[dict[str, float], dict[str, int]]:
    """Returns Tables 3 and 4 as means over the normalised texts, and the most frequent words."""
    word_counts, rows = collections.Counter[str](), []
    for text in texts:
        words, sentence_count = WORD.findall(text.lower()), len(split_sentences(text))
        word_counts.update(words)
        rows.append(
            {
                "words": len(words),
                "lexical diversity": len(set(words)) / max(len(words), 1),
                "sentences": sentence_count,
                "words a sentence": len(words) / sentence_count,
                "words in -ing": sum(len(word) > 4 and word.endswith("ing") for word in words),
                "words in -ed": sum(len(word) > 3 and word.endswith("ed") for word in words),
                "conjunctions": sum(word in _CONJUNCTIONS for word in words),
                "other connectives": sum(word in _CONNECTIVES for word in words),
            }
        )
    means = {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
    return {"texts": len(texts), **means}, dict(word_counts.most_common(_TOP_WORD_COUNT))


def load_pos_tagger() -> "Language | None":
    """Returns spaCy's part-of-speech tagger, or None if it is not installed."""
    try:
        import spacy

        return spacy.load("en_core_web_sm", exclude=["parser", "ner", "lemmatizer"])
    except (ImportError, OSError):
        return None


def compute_pos_statistics(
    pos_tagger: "Language", texts: Sequence[str]
) -> tuple[dict[str, float], dict[str, float]]:
    """Returns the mean participle counts, and Table 5: each universal tag's fraction of words."""
    pos_tagger.max_length = max(map(len, texts)) + 1
    universal_counts, fine_counts = collections.Counter[str](), collections.Counter[str]()
    for document in pos_tagger.pipe(texts, batch_size=32):
        universal_counts.update(x.pos_ for x in document if x.pos_ not in ("PUNCT", "SPACE"))
        fine_counts.update(token.tag_ for token in document)
    means = {
        "present participles": fine_counts["VBG"] / len(texts),
        "past participles": fine_counts["VBN"] / len(texts),
    }
    return means, _compute_fractions(universal_counts)


def compute_discourse_statistics(
    documents: Iterable[Sequence[str]],
) -> tuple[dict[str, float], Table]:
    """Returns each relation's fraction of the codes, and the distribution of its successors."""
    counts = collections.Counter[str]()
    successors = collections.defaultdict[str, collections.Counter[str]](collections.Counter)
    for codes in documents:
        counts.update(codes[1:])  # the first sentence has no relation
        for previous, current in itertools.pairwise(codes[1:]):
            successors[previous][current] += 1
    transitions: Table = {name: _compute_fractions(successors[name]) for name in sorted(successors)}
    return _compute_fractions(counts), transitions


def _compute_fractions(counts: collections.Counter[str]) -> dict[str, float]:
    total = counts.total()
    return {name: count / total for name, count in counts.most_common()}
