"""Measures a tagger on annotated relations."""

import collections
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import f1_score

from mgc_jax.discourse.relations import NON_COMMERCIAL_GENRES, Relation
from mgc_jax.evaluation.metrics import SplitMetrics, compute_wilson_interval


def compute_tagger_metrics(predictions: np.ndarray, relations: Sequence[Relation]) -> SplitMetrics:
    """A prediction is correct if it is any of its pair's senses. A pair without any is a miss."""
    labels = [
        sense if sense in relation.senses else (*relation.senses, -1)[0]
        for sense, relation in zip(predictions.tolist(), relations, strict=True)
    ]
    is_correct = predictions == labels
    counts = collections.Counter(sense for relation in relations for sense in relation.senses)
    macro_f1 = f1_score(labels, predictions, labels=list(counts), average="macro", zero_division=0)
    metrics: SplitMetrics = {
        "pairs": len(relations),
        "accuracy": float(is_correct.mean()),
        "accuracy_interval": compute_wilson_interval(int(is_correct.sum()), len(relations)),
        "macro_f1": float(macro_f1),
        "majority_accuracy": max(counts.values(), default=0) / len(relations),
    }
    is_non_commercial = np.array([x.genre in NON_COMMERCIAL_GENRES for x in relations])
    if is_non_commercial.any():
        metrics["non_commercial_pairs"] = int(is_non_commercial.sum())
        metrics["non_commercial_accuracy"] = float(is_correct[is_non_commercial].mean())
    return metrics
