import numpy as np
import pytest
from sklearn.metrics import f1_score

from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.evaluation.metrics import compute_detection_metrics, compute_metrics_with_intervals
from mgc_jax.evaluation.scores import (
    DEFAULT_THRESHOLDS,
    Thresholds,
    compute_balanced_threshold,
    compute_p_values,
    to_probabilities,
)
from mgc_jax.text.records import Document

LABELS = np.array([0, 0, 0, 1, 0, 1, 1, 1])
SCORES = np.array([0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9])


def test_detection_metrics_match_arithmetic():
    assert compute_balanced_threshold(LABELS, SCORES) == 0.5
    metrics = compute_detection_metrics(LABELS, SCORES, Thresholds(0.5, ()))
    assert metrics["accuracy"] == metrics["f1"] == metrics["tpr_at_1pct_fpr"] == 0.75
    assert metrics["false_positive_rate"] == 0.25
    assert metrics["auroc"] == 15 / 16


def test_f1_matches_scikit_learn():
    metrics = compute_detection_metrics(LABELS, SCORES, Thresholds(0.25, ()))
    assert metrics["f1"] == pytest.approx(f1_score(LABELS, SCORES > 0.25))


def test_frozen_threshold_reports_its_observed_rate():
    thresholds = Thresholds(0.5, tuple(np.linspace(0, 0.35, 19)))
    metrics = compute_detection_metrics(LABELS, SCORES, thresholds)
    assert (metrics["frozen_5pct_tpr"], metrics["frozen_5pct_fpr"]) == (1, 0.25)
    assert metrics["tpr_at_5pct_fpr"] == 0.75
    assert "frozen_1pct_tpr" not in metrics  # 19 human texts cannot support that rate


def test_duplicate_texts_do_not_narrow_an_interval():
    def compute_interval(copy_count):
        documents = [Document("", str(n), n % 2) for n in range(100)] * copy_count
        scores = np.tile((np.arange(100) % 2) ^ (np.arange(100) < 20), copy_count)
        metadata = DocumentMetadata.from_documents(documents)
        metrics = compute_metrics_with_intervals(metadata, scores, DEFAULT_THRESHOLDS)
        return metrics["accuracy_interval"]

    expected = pytest.approx([0.72, 0.88], abs=0.015)  # 0.8 ± 1.96 · 0.04
    assert compute_interval(5) == compute_interval(1) == expected


def test_tied_score_raises_the_p_value():
    p_values = compute_p_values(np.array([0.0, 0.3, 0.9]), np.array([0.1, 0.2, 0.3]))
    assert p_values.tolist() == [1, 0.5, 0.25]


def test_thresholds_store_sorted_human_scores():
    assert Thresholds.fit(LABELS[::-1], SCORES[::-1]) == Thresholds(0.5, (0.1, 0.2, 0.3, 0.6))


def test_confident_scores_stay_distinct():
    scores = to_probabilities(np.array([-900, 0, 20, 21], np.float32))
    assert scores[:2] == pytest.approx([0, 0.5])
    assert scores[2] < scores[3] < 1
