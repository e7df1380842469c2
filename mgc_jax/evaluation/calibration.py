"""Scores of human texts, by population and length, which convert a score to a p-value."""

import bisect
import dataclasses
import hashlib
import json
import math
from typing import NamedTuple, Self

import numpy as np

from mgc_jax.errors import UserError
from mgc_jax.evaluation.scores import get_min_p_value
from mgc_jax.text.eligibility import LENGTH_BIN_EDGES, MIN_WORDS

_MIN_BIN_SIZE = 300
_MIN_STRATUM_SIZE = 199  # supports a rate of 0.5%; smaller populations are pooled
HELD_OUT_FPR = 0.01


def get_required_text_count(fpr: float) -> int:
    """Returns the smallest number of human texts whose p-values can reach `fpr`."""
    if not 0 < fpr < 1:
        raise UserError(f"fpr is {fpr}. Give a rate between 0 and 1, such as 0.01.")
    return math.ceil(1 / max(fpr, 1e-12) - 1e-9) - 1


@dataclasses.dataclass(frozen=True)
class Stratum:
    """The human texts of one population and length bin."""

    population: str  # empty if the calibration has only one
    scores: tuple[float, ...]  # sorted
    min_word_count: int  # of its texts
    max_word_count: int | None  # of its texts; None if unknown
    applies_from: int  # a text is compared with it if applies_from <= word count < applies_below
    applies_below: int | None

    def is_applicable(self, word_count: int) -> bool:
        return self.applies_from <= max(word_count, MIN_WORDS) < (self.applies_below or math.inf)

    def describe_lengths(self) -> str:
        if self.max_word_count is None:
            return f"{self.min_word_count:,} words or more"
        return f"{self.min_word_count:,} to {self.max_word_count:,} words"


class Comparison(NamedTuple):
    p_value: float
    exceeding_count: int  # the stratum's texts that score at least as high
    stratum: Stratum


@dataclasses.dataclass(frozen=True)
class PopulationRate:
    """A population's false positives at a rate of 1%, while left out of the calibration."""

    text_count: int
    flagged_count: int


@dataclasses.dataclass(frozen=True)
class Calibration:
    population: str  # describes the writers, in words that follow "texts from"
    strata: tuple[Stratum, ...]
    selection_version: int  # of the prose selection that its texts went through; 0 is none
    held_out_rates: dict[str, PopulationRate] = dataclasses.field(default_factory=dict)

    @classmethod
    def create_empty(cls) -> Self:
        return cls("nobody", (Stratum("", (), MIN_WORDS, None, MIN_WORDS, None),), 0)

    @classmethod
    def fit(
        cls,
        description: str,
        scores: np.ndarray,
        word_counts: np.ndarray,
        selection_version: int,
        populations: np.ndarray | None = None,
        fpr: float = 0.01,
    ) -> Self:
        """Bins the texts by length, as finely as leaves 300 per bin and enough for `fpr`.

        With several `populations`, each bin has one stratum per population, so that the rate
        holds in each population and not only on their average.
        """
        if not len(scores):
            return dataclasses.replace(cls.create_empty(), selection_version=selection_version)
        if populations is None or len(set(populations)) == 1:
            strata = _build_strata(scores, word_counts, np.full(len(scores), ""), fpr)
            return cls(description, strata, selection_version)
        rates = {}
        for name in sorted(set(populations)):
            rest = populations != name
            strata = _build_strata(scores[rest], word_counts[rest], populations[rest], fpr)
            p_values = cls("", strata, 0).compute_p_values(scores[~rest], word_counts[~rest])
            rates[name] = PopulationRate(len(p_values), int((p_values <= HELD_OUT_FPR).sum()))
        strata = _build_strata(scores, word_counts, populations, fpr)
        return cls(description, strata, selection_version, rates)

    @property
    def text_count(self) -> int:
        return sum(len(stratum.scores) for stratum in self.strata)

    @property
    def min_word_count(self) -> int:
        return min(stratum.min_word_count for stratum in self.strata)

    @property
    def min_stratum_size(self) -> int:
        return min(len(stratum.scores) for stratum in self.strata)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(dataclasses.asdict(self)).encode()).hexdigest()

    def is_rate_supported(self, fpr: float) -> bool:
        return self.min_stratum_size >= get_required_text_count(fpr)

    def require_rate(self, fpr: float) -> None:
        """Rejects a false-positive rate for which some stratum has too few texts."""
        if self.is_rate_supported(fpr):
            return
        size = self.min_stratum_size
        min_rate = math.ceil(1e4 * get_min_p_value(size)) / 1e4
        raise UserError(
            f"This model has too few calibration texts for a false-positive rate of {fpr:g}: "
            f"{size} of some lengths, where {get_required_text_count(fpr):,} are needed. "
            + (f"The lowest rate it supports is {min_rate:g}. " if size else "")
            + "Run `mgc calibrate` on more human texts."
        )

    def compare(self, score: float, word_count: int) -> Comparison:
        """Returns the maximum conformal p-value over the strata that apply to `word_count`."""
        comparisons = []
        for stratum in self.strata:
            if stratum.is_applicable(word_count):
                size = len(stratum.scores)
                count = size - bisect.bisect_left(stratum.scores, score)
                comparisons.append(Comparison((count + 1) / (size + 1), count, stratum))
        return max(comparisons, key=lambda comparison: comparison.p_value)

    def compute_p_values(self, scores: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
        pairs = zip(scores.tolist(), word_counts.tolist(), strict=True)
        return np.array([self.compare(score, word_count).p_value for score, word_count in pairs])


def _build_strata(
    scores: np.ndarray, word_counts: np.ndarray, populations: np.ndarray, fpr: float
) -> tuple[Stratum, ...]:
    edges = _select_bin_edges(word_counts, max(_MIN_BIN_SIZE, get_required_text_count(fpr)))
    bins = np.digitize(word_counts, edges) - 1
    strata = []
    for index, (start, end) in enumerate(zip(edges, [*edges[1:], None], strict=True)):
        for names in _pool_small_populations(populations[bins == index]):
            mask = (bins == index) & np.isin(populations, names)
            sorted_scores = tuple(np.sort(scores[mask]).tolist())
            lengths = int(word_counts[mask].min()), int(word_counts[mask].max())
            strata.append(Stratum(", ".join(names), sorted_scores, *lengths, start, end))
    return tuple(strata)


def _select_bin_edges(word_counts: np.ndarray, min_bin_size: int) -> list[int]:
    edges = [MIN_WORDS]
    for edge in LENGTH_BIN_EDGES[1:]:
        count_below = ((word_counts >= edges[-1]) & (word_counts < edge)).sum()
        if min(count_below, (word_counts >= edge).sum()) >= min_bin_size:
            edges.append(edge)
    return edges


def _pool_small_populations(populations: np.ndarray) -> list[list[str]]:
    """Merges the two smallest pools until each has `_MIN_STRATUM_SIZE` texts."""
    names, counts = np.unique(populations, return_counts=True)
    pools = sorted((int(count), [str(name)]) for name, count in zip(names, counts, strict=True))
    while len(pools) > 1 and pools[0][0] < _MIN_STRATUM_SIZE:
        (first_count, first_names), (second_count, second_names), *rest = pools
        pools = sorted([(first_count + second_count, sorted(first_names + second_names)), *rest])
    return [pool_names for _, pool_names in pools]
