import functools

import numpy as np
import pytest

from launch import discourse_ablation as ablation
from mgc_jax import UserError
from mgc_jax.artifacts.model_directory import read_metrics
from mgc_jax.methods.dtransformer.ablation import AblatedLogits
from mgc_jax.methods.registry import read_model_config


def test_interval_of_a_difference_is_paired(monkeypatch):
    monkeypatch.setattr("mgc_jax.evaluation.metrics._MAX_RESAMPLES", 100)
    labels = np.tile([0, 1], 40)
    baseline = labels + np.random.default_rng(0).normal(size=80)
    compare = functools.partial(ablation.compare_logits, labels, baseline, baseline + 3)
    row = ablation.estimate_statistics(compare, np.arange(80) // 2)
    assert row["AUROC"].high - row["AUROC"].low > 0.1
    assert row["change in AUROC"] == row["change in accuracy"] == (0, 0, 0)
    assert row["mean absolute change in logit"] == pytest.approx((3, 3, 3))


def test_variance_share_of_an_uncorrelated_term_is_its_fraction_of_the_variance():
    sentence_term, decoder_term = np.array([3, 3, -3, -3]), np.array([6, 4, 6, 4])
    total = sentence_term + decoder_term
    logits = AblatedLogits(total, total, total - 7, sentence_term)
    shares = ablation.compute_variance_shares(logits, np.arange(4))
    assert shares == pytest.approx({"decoder": 1 / (9 + 1), "codes": 0})


def test_run_of_another_method_is_refused(ngram):
    with pytest.raises(UserError, match="not a :dtransformer run"):
        ablation.run_ablations(ngram, "validation", None)


@pytest.mark.slow
def test_report_has_the_aurocs_of_the_run_and_of_its_repeat_without_codes(model, tmp_path):
    rows = ablation.run_ablations(model, "test", tmp_path / "run")
    assert read_model_config(tmp_path / "run").model.codes == "none"
    for name, workdir in (("unchanged", model), ("trained without codes", tmp_path / "run")):
        assert rows[name]["AUROC"].value == pytest.approx(read_metrics(workdir)["test"]["auroc"])
        assert f"| {name} | {rows[name]['AUROC']} |" in ablation.format_report(rows)
