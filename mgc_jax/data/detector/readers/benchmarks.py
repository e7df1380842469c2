"""Adapters for the corpora that the rest of `mgc_jax.data` already downloads and parses."""

import itertools
import random
from collections.abc import Iterator, Sequence

from mgc_jax.data.detector.samples import Sample, Snapshot
from mgc_jax.data.parallel_files import load_paralfqa
from mgc_jax.data.rewrite_corpora import read_biscope, read_imbd, read_l2r
from mgc_jax.data.shingles import split_lowercase_words
from mgc_jax.text.records import Document

_BISCOPE_TASKS = {"Arxiv": "generate", "Creative": "generate", "Yelp": "rewrite"}
_BISCOPE_GENERATORS_PER_TEXT = 2
_GROUP_WORD_COUNT = 8


def read_paralfqa_samples(snapshot: Snapshot) -> Iterator[Sample]:
    for split, read_documents in load_paralfqa().splits.items():
        for index, (human, machine) in enumerate(itertools.batched(read_documents(), 2)):
            group = f"{split}-{index}"
            yield Sample(human.text, group, split=split)
            yield Sample(machine.text, group, "rewrite", "DIPPER", split=split)


def read_l2r_samples(snapshot: Snapshot) -> Iterator[Sample]:
    for human, *machines in read_l2r():
        if snapshot.source.get_split(human.domain) == "test":
            machines = random.Random(human.id).sample(machines, 1)  # balances the classes
        yield from _make_samples(human, machines, "rewrite")


def read_imbd_samples(snapshot: Snapshot) -> Iterator[Sample]:
    for human, *machines in read_imbd():
        yield from _make_samples(human, machines, "rewrite")


def read_biscope_samples(snapshot: Snapshot) -> Iterator[Sample]:
    for domain, task in _BISCOPE_TASKS.items():
        for human, *machines in read_biscope(domain):
            selected = random.Random(human.id).sample(machines, _BISCOPE_GENERATORS_PER_TEXT)
            yield from _make_samples(human, selected, task)


def _make_samples(human: Document, machines: Sequence[Document], task: str) -> Iterator[Sample]:
    # A human text can recur under several ids, cut at different lengths.
    group = " ".join(split_lowercase_words(human.text)[:_GROUP_WORD_COUNT])
    yield Sample(human.text, group, domain=human.domain)
    for machine in machines:
        yield Sample(machine.text, group, task, machine.generator, machine.domain)
