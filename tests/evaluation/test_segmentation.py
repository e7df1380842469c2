import itertools

import numpy as np
import pytest

from mgc_jax.evaluation import segmentation
from mgc_jax.evaluation.segmentation import SentenceLogits, find_machine_runs


@pytest.fixture
def find_runs(monkeypatch):
    """Calls `find_machine_runs` with the given constants."""

    def find_runs(logits, token_counts, penalty, min_span_tokens=0):
        monkeypatch.setattr(segmentation, "_TRANSITION_PENALTY", penalty)
        monkeypatch.setattr(segmentation, "_MIN_SPAN_TOKENS", min_span_tokens)
        logits, token_counts = np.array(logits, float), np.array(token_counts)
        return find_machine_runs(SentenceLogits(0.0, logits, token_counts, np.cumsum(token_counts)))

    return find_runs


def find_best_labels(evidence, penalty):
    def compute_objective(labels):
        return np.dot(labels, evidence) - penalty * np.count_nonzero(np.diff(labels))

    return max(itertools.product((0, 1), repeat=len(evidence)), key=compute_objective)


@pytest.mark.parametrize("penalty", [0.0, 5.0, 25.0])
def test_runs_match_exhaustive_search(find_runs, penalty):
    rng, run_counts = np.random.default_rng(0), set()
    for sentence_count in list(range(1, 9)) * 8:
        logits, token_counts = rng.normal(0, 2, sentence_count), rng.integers(1, 40, sentence_count)
        expected = find_best_labels(logits * token_counts, penalty)
        runs = find_runs(logits, token_counts, penalty)
        actual = [any(a <= index < b for a, b in runs) for index in range(sentence_count)]
        assert actual == (list(expected) if any(expected) else [True] * sentence_count)
        run_counts.add(len(runs))
    assert run_counts >= {1, 2}


def test_run_shorter_than_the_minimum_is_dropped(find_runs):
    logits, token_counts = [9, -9, 9, 9, -9], [19, 50, 10, 10, 50]
    assert find_runs(logits, token_counts, 1.0, min_span_tokens=19) == [(0, 1), (2, 4)]
    assert find_runs(logits, token_counts, 1.0, min_span_tokens=20) == [(2, 4)]


def test_flagged_text_without_a_run_is_one_passage(find_runs):
    assert find_runs([-1, -2, -1], [30, 30, 30], 1.0) == [(0, 3)]


def test_mean_logit_weights_sentences_by_token_count():
    sentences = SentenceLogits(0.0, np.array([9.0, 1.0, 5.0]), np.array([7, 3, 1]), np.arange(3))
    assert sentences.compute_mean_logit(1, 3) == 2
