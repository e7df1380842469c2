import numpy as np
import pytest
import sacrebleu

from mgc_jax.evaluation.rewrites import compute_rewrite_metrics
from tests.fakes import TEXTS

HUMANS, MACHINES = TEXTS[0:12:2], TEXTS[1:12:2]
LABELS, PAIRS = np.repeat([0, 1], 6), [(6 + index, index) for index in range(6)]


def test_bleu_and_chrf_to_the_originals_match_sacrebleu():
    rewrites = [*HUMANS[:3], "", *MACHINES[4:]]
    metrics = compute_rewrite_metrics(HUMANS + MACHINES, HUMANS + rewrites, LABELS, PAIRS)
    for name, hypotheses in (("before", MACHINES), ("after", rewrites)):
        expected = sacrebleu.corpus_bleu(hypotheses, [HUMANS]).score
        assert metrics[f"bleu_to_human_{name}"] == pytest.approx(expected)
        expected = sacrebleu.corpus_chrf(hypotheses, [HUMANS]).score
        assert metrics[f"chrf_to_human_{name}"] == pytest.approx(expected)
    low, high = metrics["bleu_to_human_gain_interval"]
    assert 0 < low < metrics["bleu_to_human_gain"] < high


def test_interval_of_the_gain_is_paired():
    metrics = compute_rewrite_metrics(HUMANS + MACHINES, HUMANS + MACHINES, LABELS, PAIRS)
    assert metrics["bleu_to_human_gain_interval"] == [0, 0]


def test_near_copy_has_at_most_one_edit_in_twenty_words():
    text = " ".join(map(str, range(40)))
    rewrites = [" ".join(["x"] * count + text.split()[count:]) for count in (0, 2, 3, 20, 1)]
    metrics = compute_rewrite_metrics([text] * 5, rewrites, np.array([0, 0, 0, 0, 1]), [])
    assert (metrics["human_copy_rate"], metrics["human_near_copy_rate"]) == (0.25, 0.5)
    assert (metrics["machine_copy_rate"], metrics["machine_near_copy_rate"]) == (0, 1)
