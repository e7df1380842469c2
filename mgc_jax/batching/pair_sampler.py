"""Samples a human and a machine window of equal length from the closest available context."""

import bisect
import collections
import dataclasses
import fnmatch
import itertools
import random
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge, Le

from mgc_jax.batching.augmentation import apply_light_corrections, sample_evasion
from mgc_jax.batching.counterparts import find_counterparts
from mgc_jax.config.schema import ConfigSection, NonNegativeFloat, NonNegativeInt, Rate
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.errors import UserError
from mgc_jax.text.records import HUMAN, MACHINE
from mgc_jax.text.sentences import split_at_punctuation

Probability = Annotated[float, Ge(0), Le(1)]

_MIN_WORDS = 30
_MAX_CORRECTED_FRACTION = 0.06
_UNRELATED_SPLICE_RATE = 0.4  # of splices; half of these join texts of one class, as a control


@dataclasses.dataclass(frozen=True)
class SamplerConfig(ConfigSection):
    epoch_tokens: NonNegativeInt = 0  # 0 disables the sampler: an epoch shows each text once
    # A task, a genre within it and a domain within that are drawn in proportion to their text
    # counts to this power: 1 samples by size, and 0 uniformly.
    balance_exponent: Probability = 0.5
    generator_weights: dict[str, NonNegativeFloat] = dataclasses.field(default_factory=dict)
    excluded_domains: str = ""  # comma-separated shell patterns
    human_anchor_rate: Probability = 0.4  # of pairs, for which the human text is drawn first
    hard_negative_rate: Probability = 0.3  # of those, drawn from the mined hard negatives
    splice_rate: Probability = 0.3
    evasion_rate: Rate = 0.3
    correction_rate: Probability = 0.2  # of pairs of a text and its rewrite


class Window(NamedTuple):
    sentences: list[str]  # they concatenate to running text
    labels: list[int]  # of each sentence


class PairSampler:
    def __init__(
        self,
        texts: Sequence[str],
        metadata: DocumentMetadata,
        config: SamplerConfig,
        max_word_count: int,
    ) -> None:
        """`texts` are normalised, and `max_word_count` is about the length of a full window."""
        self._texts, self._metadata = texts, metadata
        self._config, self._max_word_count = config, max_word_count
        patterns = [pattern.strip() for pattern in config.excluded_domains.split(",") if pattern]
        excluded = [name for p in patterns for name in fnmatch.filter(set(metadata.domain), p)]
        indices = np.flatnonzero(~np.isin(metadata.domain, excluded))
        self._by_label = [indices[metadata.label[indices] == x].tolist() for x in (HUMAN, MACHINE)]
        weights = [self._compute_weights(members) for members in self._by_label]
        if not all(sum(class_weights) for class_weights in weights):
            raise UserError("config.model.sampler leaves one class without any training text.")
        self._cumulative_weights = [list(itertools.accumulate(x)) for x in weights]
        self._counterparts = find_counterparts(texts, metadata, indices)
        self.hard_negatives: list[int] = []  # indices of human texts

    def sample_windows(self, rng: random.Random, word_count: float) -> list[Window]:
        """Returns pairs of windows, adjacent in the list, with at least `word_count` words."""
        windows: list[Window] = []
        previous_pair = None
        while word_count > 0:
            pair = sampled_pair = self._sample_pair(rng)
            if rng.random() < self._config.splice_rate:
                inserts = pair[::-1]
                if previous_pair and rng.random() < _UNRELATED_SPLICE_RATE:
                    inserts = rng.sample(previous_pair, 2)
                pair = [splice_windows(*both, rng) for both in zip(pair, inserts, strict=True)]
            while rng.random() < self._config.evasion_rate:  # evasions can combine
                evade = sample_evasion(rng)
                pair = [x._replace(sentences=list(map(evade, x.sentences))) for x in pair]
            if rng.random() < 0.5:  # a document's first window has no leading space
                pair = [
                    x._replace(sentences=[x.sentences[0].lstrip(), *x.sentences[1:]]) for x in pair
                ]
            windows += pair
            previous_pair = sampled_pair
            word_count -= max(sum(s.count(" ") for x in pair for s in x.sentences), 1)
        return windows

    def sample_human_windows(self, rng: random.Random, count: int) -> tuple[list[int], list[str]]:
        """Returns the indices of up to `count` human texts, and one window of each."""
        humans = self._by_label[HUMAN]
        indices = sorted(rng.sample(humans, min(count, len(humans))))
        windows = [_crop(self._texts[i], self._max_word_count, rng.random()) for i in indices]
        return indices, ["".join(sentences).lstrip() for sentences in windows]

    def _sample_pair(self, rng: random.Random) -> list[Window]:
        config, metadata = self._config, self._metadata
        label = HUMAN if rng.random() < config.human_anchor_rate else MACHINE
        if label == HUMAN and self.hard_negatives and rng.random() < config.hard_negative_rate:
            anchor = rng.choice(self.hard_negatives)
        else:
            (anchor,) = rng.choices(
                self._by_label[label], cum_weights=self._cumulative_weights[label]
            )
        counterpart = rng.choice(self._counterparts[anchor])
        human, machine = (anchor, counterpart) if label == HUMAN else (counterpart, anchor)
        texts = [self._texts[human], self._texts[machine]]

        is_paired = metadata.pair[human] == metadata.pair[machine]
        is_rewrite = is_paired and metadata.task[machine] in ("rewrite", "")
        if is_rewrite and rng.random() < config.correction_rate:
            fraction = rng.uniform(0, _MAX_CORRECTED_FRACTION)
            texts[HUMAN] = apply_light_corrections(texts[HUMAN], texts[MACHINE], fraction, rng)

        # A third of the draws ask for a full window, which is what long documents give.
        target = rng.uniform(min(_MIN_WORDS, self._max_word_count), 1.4 * self._max_word_count)
        word_count = min(target, self._max_word_count, *metadata.words[[human, machine]])
        position = rng.random()  # shared, so that a text and its rewrite cover the same content
        crops = [_crop(text, word_count, position) for text in texts]
        return [Window(crop, [label] * len(crop)) for label, crop in enumerate(crops)]

    def _compute_weights(self, indices: list[int]) -> list[float]:
        """Returns each text's probability of being drawn first, up to a constant."""
        metadata, exponent = self._metadata, self._config.balance_exponent
        paths = [(metadata.task[i], metadata.genre[i], metadata.domain[i]) for i in indices]
        counts = collections.Counter(path[:depth] for path in paths for depth in (1, 2, 3))
        sibling_totals = collections.defaultdict[tuple[str, ...], float](float)
        for prefix, count in counts.items():
            sibling_totals[prefix[:-1]] += count**exponent
        text_weights = {}
        for path in set(paths):
            text_weights[path] = 1 / counts[path]
            for depth in (1, 2, 3):
                text_weights[path] *= (
                    counts[path[:depth]] ** exponent / sibling_totals[path[: depth - 1]]
                )
        generator_weights = self._config.generator_weights
        return [
            text_weights[path] * generator_weights.get(metadata.generator[index], 1)
            for index, path in zip(indices, paths, strict=True)
        ]


def splice_windows(base: Window, insert: Window, rng: random.Random) -> Window:
    """Replaces the start, the middle or the end of `base` with the same part of `insert`."""
    if min(len(base.sentences), len(insert.sentences)) < 3:
        return base
    size = rng.uniform(0.25, 0.75)
    start = rng.choice((0, rng.uniform(0, 1 - size), 1 - size))
    base_start, base_end = (round(x * len(base.sentences)) for x in (start, start + size))
    inserted = slice(*(round(x * len(insert.sentences)) for x in (start, start + size)))
    sentences = base.sentences[:base_start] + insert.sentences[inserted] + base.sentences[base_end:]
    labels = base.labels[:base_start] + insert.labels[inserted] + base.labels[base_end:]
    return Window(sentences, labels)


def _crop(text: str, word_count: float, position: float) -> list[str]:
    """Returns whole sentences of about `word_count` words, from a relative `position`."""
    sentences = split_at_punctuation(text)
    offsets = list(itertools.accumulate((s.count(" ") + 1 for s in sentences), initial=0))
    last_start = max(bisect.bisect_right(offsets, offsets[-1] - word_count) - 1, 0)
    start = min(int(position * (last_start + 1)), len(sentences) - 1)
    ends = range(start + 1, len(offsets))
    end = min(ends, key=lambda end: abs(offsets[end] - offsets[start] - word_count))
    return [f" {sentence}" for sentence in sentences[start:end]]
