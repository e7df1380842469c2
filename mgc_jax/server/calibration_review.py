"""What a set of human texts can support, and how it compares with the model's own calibration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from mgc_jax.evaluation.calibration import Calibration, get_required_text_count

OFFERED_RATES = (0.01, 0.02, 0.05, 0.1)
_SIGNIFICANCE_LEVEL = 0.05


class TailCount(NamedTuple):
    """The texts whose p-value is at most `fraction`."""

    fraction: float
    observed_count: int
    expected_count: float  # an upper bound, for writers like the calibration's


class PopulationComparison(NamedTuple):
    tails: Sequence[TailCount]  # from the widest. The last is the flagged texts.
    scores_higher: bool


def list_rates(min_fpr: float) -> list[float]:
    return [min_fpr, *(rate for rate in OFFERED_RATES if rate > min_fpr)]


def find_lowest_rate(calibration: Calibration, min_fpr: float) -> float | None:
    """Returns the lowest rate of `list_rates` that `calibration` has enough texts for."""
    return next(filter(calibration.is_rate_supported, list_rates(min_fpr)), None)


def get_rate_upper_bound(text_count: int, fpr: float) -> float:
    """Returns the 95th percentile, over calibration sets, of the true false-positive rate.

    A text is flagged if it outscores the set's k-th highest, so that rate is Beta(k, n + 1 - k).
    """
    rank = (text_count + 1) // (get_required_text_count(fpr) + 1)
    return float(special.betaincinv(rank, text_count + 1 - rank, 1 - _SIGNIFICANCE_LEVEL))


def compare_populations(p_values: np.ndarray, fpr: float) -> PopulationComparison:
    """Tests whether the texts score higher than those that gave them their `p_values`.

    Each tail has a one-sided binomial test, with a Bonferroni correction.
    """
    text_count = len(p_values)
    tails = [
        TailCount(fraction, int((p_values <= fraction).sum()), text_count * fraction)
        for fraction in [*(x for x in (0.5, 0.1) if x > fpr), fpr]
    ]
    chances = [special.bdtrc(tail.observed_count - 1, text_count, tail.fraction) for tail in tails]
    return PopulationComparison(tails, bool(min(chances) <= _SIGNIFICANCE_LEVEL / len(tails)))
