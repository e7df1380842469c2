"""Conversions of scores, and the thresholds that validation data set on them.

Every detection process and worker imports it, so it avoids scipy.special, which is slow to import.
"""

import dataclasses
from typing import Self

import numpy as np

from mgc_jax.errors import UserError


@dataclasses.dataclass(frozen=True)
class Thresholds:
    """The decision thresholds, frozen on validation data."""

    threshold: float  # balances false negatives and false positives
    human_scores: tuple[float, ...]  # sorted; they set the thresholds at fixed rates

    @classmethod
    def fit(cls, labels: np.ndarray, scores: np.ndarray) -> Self:
        human_scores = tuple(np.sort(scores[labels == 0]).tolist())
        return cls(compute_balanced_threshold(labels, scores), human_scores)


DEFAULT_THRESHOLDS = Thresholds(0.5, ())  # for scores without validation data


def to_logits(scores: np.ndarray) -> np.ndarray:
    """Returns finite logits, also for scores of exactly 0 or 1."""
    scores = np.clip(scores, 1e-15, 1 - 1e-15)
    return np.asarray(np.log(scores) - np.log1p(-scores))


def to_probabilities(logits: np.ndarray) -> np.ndarray:
    """Returns float64 probabilities, so that confident scores stay distinct."""
    if not np.isfinite(logits).all():
        raise UserError(
            "The model gives non-finite scores. Train it with a lower --config.train.learning_rate."
        )
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(logits, np.float64))))


def compute_auroc(labels: np.ndarray, scores: np.ndarray, max_fpr: float | None = None) -> float:
    """Returns the AUROC, or with `max_fpr` the standardised partial AUROC."""
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(labels, scores, max_fpr=max_fpr))


def compute_balanced_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """Returns the score at which false negatives equal false positives.

    It varies far less between samples than the threshold with the best accuracy does.
    """
    human_count = int((labels == 0).sum())
    return float(np.sort(scores)[human_count - 1 : human_count + 1].mean())


def compute_p_values(scores: np.ndarray, sorted_human_scores: np.ndarray) -> np.ndarray:
    """Returns conformal p-values: about the fraction of human texts that score at least as high."""
    human_count = len(sorted_human_scores)
    exceeding_counts = human_count - np.searchsorted(sorted_human_scores, scores)
    return (exceeding_counts + 1) / (human_count + 1)


def get_min_p_value(human_count: int) -> float:
    return 1 / (human_count + 1)
