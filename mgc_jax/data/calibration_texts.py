"""Derives the human texts on which a trained model is calibrated."""

import itertools
import random
from collections.abc import Iterable, Iterator

from mgc_jax.text.eligibility import LENGTH_BIN_EDGES, select_calibration_texts
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import select_prose
from mgc_jax.text.records import HUMAN, Document
from mgc_jax.text.sentences import split_at_punctuation


def select_human_prose(documents: Iterable[Document]) -> dict[int, Document]:
    """Returns, by index, the eligible human documents as `Detector.detect` would score them."""
    humans = {
        index: d._replace(text=normalise(select_prose(d.text, d.blocks, d.templates).text))
        for index, d in enumerate(documents)
        if d.label == HUMAN
    }
    is_eligible = select_calibration_texts(document.text for document in humans.values())
    return dict(itertools.compress(humans.items(), is_eligible))


def add_excerpts(documents: Iterable[Document]) -> list[Document]:
    """Adds one excerpt of each document for every shorter length bin.

    Short texts score more noisily, so each population needs texts of each length.
    """
    candidates = [text for document in documents for text in (document, *_crop(document))]
    is_eligible = select_calibration_texts(document.text for document in candidates)
    return list(itertools.compress(candidates, is_eligible))


def _crop(document: Document) -> Iterator[Document]:
    sentences = split_at_punctuation(document.text)
    offsets = list(itertools.accumulate((len(s.split()) for s in sentences), initial=0))
    rng = random.Random(document.text)
    for min_count, max_count in itertools.pairwise(LENGTH_BIN_EDGES):
        if offsets[-1] < max_count:
            return
        start = rng.choice([i for i, x in enumerate(offsets) if offsets[-1] - x >= min_count])
        ends = [i for i, x in enumerate(offsets) if min_count <= x - offsets[start] < max_count]
        if ends:
            text = " ".join(sentences[start : rng.choice(ends)])
            yield document._replace(id=f"{document.id}-excerpt-{min_count}", text=text)
