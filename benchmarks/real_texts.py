"""Texts from public corpora, which are downloaded on first use."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from benchmarks.plan import TextKind
from mgc_jax.data.detector.corpus import load_detector_corpus
from mgc_jax.data.parallel_files import load_paralfqa
from mgc_jax.data.rewrite_corpora import read_imbd, read_l2r
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import HUMAN, MACHINE, Document

type Pair = tuple[str, str]  # a human text and its machine rewrite

_LONG_DOMAINS = ("l2r-NewsArticle", "l2r-LiteratureCreativeWriting")


def sample_real_pairs(kind: TextKind, count: int) -> list[Pair]:
    """Returns normalised pairs, which repeat if the corpus has fewer than `count`."""
    pairs = _load_pairs(kind)
    order = np.resize(np.random.default_rng(0).permutation(len(pairs)), count)
    return [(normalise(pairs[index][0]), normalise(pairs[index][1])) for index in order]


def sample_detector_test_texts(count: int, is_eligible: Callable[[str], bool]) -> list[str]:
    """Returns whole normalised texts of the detector's test split, human and machine in turn."""
    documents = list(load_detector_corpus().splits["test"]())
    shuffled = [documents[index] for index in np.random.default_rng(0).permutation(len(documents))]

    def sample_class(label: int) -> list[str]:
        texts = (normalise(x.text) for x in shuffled if x.label == label)
        return list(itertools.islice(filter(is_eligible, texts), count // 2))

    pairs = zip(sample_class(HUMAN), sample_class(MACHINE), strict=False)
    return [text for pair in pairs for text in pair]


def load_test_texts(label: int, count: int) -> list[str]:
    """Returns the first normalised texts of one class in paraLFQA's test split."""
    documents = load_paralfqa().splits["test"]()
    return [normalise(x.text) for x in documents if x.label == label][:count]


def build_human_texts(count: int, word_count: int) -> list[str]:
    """Returns texts of exactly `word_count` words, cut from paraLFQA's raw human training texts."""
    documents = load_paralfqa().splits["train"]()
    words = " ".join(x.text for x in documents if x.label == HUMAN).split()
    chunks = itertools.islice(itertools.batched(words, word_count), count)
    return [" ".join(chunk) for chunk in chunks]


@functools.cache
def _load_pairs(kind: TextKind) -> list[Pair]:
    """Short is paraLFQA's validation split, long is l2r's news and stories, untuned is ImBD."""
    groups: Iterable[Sequence[Document]]
    if kind == "short":
        groups = itertools.batched(load_paralfqa().splits["validation"](), 2)
    elif kind == "long":
        groups = (group for group in read_l2r() if group[0].domain in _LONG_DOMAINS)
    else:
        groups = read_imbd()
    min_word_count = 0 if kind == "short" else MIN_WORDS
    pairs = [(human.text, machine.text) for human, machine, *_ in groups]
    return [pair for pair in pairs if pair[0] and len(pair[1].split()) > min_word_count]
