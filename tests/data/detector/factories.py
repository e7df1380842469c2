"""Synthetic prose and table entries."""

import random

from mgc_jax.data.detector.rows import Row
from mgc_jax.data.detector.sources import Source

_NOUNS = "river garden window teacher market letter engine harbour forest kitchen bridge".split()
_VERBS = "watched crossed painted followed measured repaired described visited".split()


def make_prose(seed, word_count=100):
    """Returns sentences of ten words. Texts of different seeds are unrelated."""
    rng = random.Random(seed)
    sentences = []
    for _ in range(word_count // 10):
        nouns, verbs = rng.sample(_NOUNS, 5), rng.sample(_VERBS, 2)
        sentences.append(
            f"The {nouns[0]} {nouns[1]} {verbs[0]} the {nouns[2]} and {verbs[1]} "
            f"{nouns[3]} {nouns[4]}."
        )
    return " ".join(sentences)


def make_source(**fields):
    defaults = {"name": "blog", "credit": "", "licence": "", "reader": "", "repositories": ()}
    return Source(**defaults | fields)


def make_row(text, group="g", label=0, source="blog"):
    generator, task = ("model", "rewrite") if label else (None, "human")
    return Row(text, label, source, "post", "essay", generator, task, group)
