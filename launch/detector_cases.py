"""Builds the documents on which a detector's card is measured, from a corpus's held-out splits."""

import collections
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mgc_jax.batching.augmentation import add_typos, apply_light_corrections, drop_articles
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.records import HUMAN, MACHINE, Document
from mgc_jax.text.sentences import split_at_punctuation

EVASIONS = ("typos", "lower case", "dropped articles", "surrounded by human text")
LONG_DOCUMENT_WORDS = 3000
_EVASION_SAMPLE_SIZE = 500
_LONG_DOCUMENTS_PER_POPULATION = 40
_TYPO_RATE = 0.1  # of the words of four letters or more, which is about one word in 18
_CORRECTED_FRACTION = 0.05
_PASSAGE_WORDS = (60, 150)


class Case(NamedTuple):
    kind: str  # "original", "passage", "long", "corrected", "spliced", or one of EVASIONS
    document: Document  # has the id and metadata of the text that it was derived from
    machine_range: tuple[int, int] | None = None  # the machine characters of a spliced document


def build_cases(documents: Sequence[Document]) -> list[Case]:
    """Returns a split's texts of 50 words or more, and the cases derived from them."""
    rng = random.Random(0)
    documents = [document for document in documents if _count_words(document.text) >= MIN_WORDS]
    humans = [document for document in documents if document.label == HUMAN]
    machines = [document for document in documents if document.label == MACHINE]
    originals = {document.pair_id: document for document in humans}
    pairs = [(originals[x.pair_id], x) for x in machines if x.pair_id in originals]
    sample = rng.sample(machines, min(_EVASION_SAMPLE_SIZE, len(machines)))
    return [
        *(Case("original", document) for document in documents),
        *(
            case
            for x in humans
            if x.population == "admission_essays"
            for case in _split_passages(x)
        ),
        *build_long_cases(humans),
        *(case for machine in sample for case in _evade(machine, humans, rng)),
        *_correct_lightly(pairs, rng),
        *(case for human, machine in pairs if (case := _splice(human, machine, rng))),
    ]


def build_long_cases(humans: Sequence[Document]) -> Iterator[Case]:
    """Concatenates each population's texts, by writer or source document, into long documents."""
    by_population = collections.defaultdict(list)
    for document in sorted(humans, key=lambda x: (x.domain, x.group or "")):
        by_population[document.population].append(document)
    for members in by_population.values():
        texts = _join_until([document.text for document in members], LONG_DOCUMENT_WORDS, "\n\n")
        for text in itertools.islice(texts, _LONG_DOCUMENTS_PER_POPULATION):
            yield Case("long", members[0]._replace(text=text))


def _split_passages(document: Document) -> Iterator[Case]:
    for word_count in _PASSAGE_WORDS:
        for text in _join_until(split_at_punctuation(document.text), word_count, " "):
            yield Case("passage", document._replace(text=text))


def _evade(machine: Document, humans: Sequence[Document], rng: random.Random) -> Iterator[Case]:
    def surround(text: str) -> str:
        candidates = [x for x in humans if x.genre == machine.genre] or humans
        sentences = (s for x in rng.choices(candidates, k=50) for s in split_at_punctuation(x.text))
        before, after = itertools.islice(_join_until(list(sentences), _count_words(text), " "), 2)
        return f"{before} {text} {after}"

    edits: tuple[Callable[[str], str], ...] = (
        lambda text: add_typos(text, _TYPO_RATE, rng),
        str.lower,
        lambda text: drop_articles(text, 1, rng),
        surround,
    )
    for kind, edit in zip(EVASIONS, edits, strict=True):
        yield Case(kind, machine._replace(text=edit(machine.text)))


def _correct_lightly(
    pairs: Sequence[tuple[Document, Document]], rng: random.Random
) -> Iterator[Case]:
    for human, machine in pairs:
        if machine.task == "rewrite":
            text = apply_light_corrections(human.text, machine.text, _CORRECTED_FRACTION, rng)
            if text != human.text:
                yield Case("corrected", human._replace(text=text))


def _splice(human: Document, machine: Document, rng: random.Random) -> Case | None:
    """Replaces the start, the middle or the end of a human text with that of its counterpart."""
    base, insert = split_at_punctuation(human.text), split_at_punctuation(machine.text)
    if min(len(base), len(insert)) < 6:
        return None
    size = rng.uniform(0.3, 0.6)
    start = rng.choice((0, (1 - size) / 2, 1 - size))
    before = "".join(f"{sentence} " for sentence in base[: round(start * len(base))])
    middle = " ".join(insert[round(start * len(insert)) : round((start + size) * len(insert))])
    after = "".join(f" {sentence}" for sentence in base[round((start + size) * len(base)) :])
    document = machine._replace(text=before + middle + after)
    return Case("spliced", document, (len(before), len(before) + len(middle)))


def _join_until(parts: Sequence[str], word_count: int, separator: str) -> Iterator[str]:
    """Yields consecutive runs of `parts` with at least `word_count` words."""
    run, total = [], 0
    for part in parts:
        run.append(part)
        total += _count_words(part)
        if total >= word_count:
            yield separator.join(run)
            run, total = [], 0


def _count_words(text: str) -> int:
    return len(text.split())
