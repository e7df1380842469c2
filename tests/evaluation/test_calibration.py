import numpy as np
import pytest

from mgc_jax import UserError
from mgc_jax.evaluation.calibration import Calibration, PopulationRate, get_required_text_count


def fit_calibration(scores, word_counts=100, populations=None, fpr=0.01):
    word_counts = np.broadcast_to(word_counts, len(scores))
    populations = None if populations is None else np.array(populations, object)
    return Calibration.fit("a class", np.array(scores, float), word_counts, 1, populations, fpr)


def compute_flag_rate(calibration, scores, word_count, fpr):
    return (calibration.compute_p_values(scores, np.full(len(scores), word_count)) <= fpr).mean()


@pytest.mark.parametrize(
    ("text_counts", "expected"),
    [
        (
            {60: 300, 150: 300, 250: 300, 5000: 300},
            [(60, 60), (150, 150), (250, 250), (5000, 5000)],
        ),
        ({60: 299, 150: 1, 250: 300, 500: 299}, [(60, 150), (250, 500)]),
        ({60: 100, 500: 400}, [(60, 500)]),
    ],
)
def test_every_length_bin_has_300_texts(text_counts, expected):
    word_counts = np.repeat(list(text_counts), list(text_counts.values()))
    strata = fit_calibration(np.zeros(len(word_counts)), word_counts).strata
    assert [(x.min_word_count, x.max_word_count) for x in strata] == expected


def test_required_text_count():
    actual = [get_required_text_count(fpr) for fpr in (0.05, 0.01, 0.003, 0.001)]
    assert actual == [19, 99, 333, 999]


@pytest.mark.parametrize("fpr", [0, 1, -0.1, float("nan")])
def test_rate_outside_the_unit_interval_is_rejected(fpr):
    with pytest.raises(UserError, match="between 0 and 1"):
        get_required_text_count(fpr)


def test_bins_are_merged_until_they_support_the_requested_rate():
    word_counts = np.repeat([60, 900], 600)
    assert not fit_calibration(np.zeros(1200), word_counts).is_rate_supported(0.001)
    assert fit_calibration(np.zeros(1200), word_counts, fpr=0.001).is_rate_supported(0.001)


def test_p_value_counts_ties_and_the_text_itself():
    calibration = fit_calibration([0.3, 0.1, 0.2])
    actual = [calibration.compare(score, 100)[:2] for score in (0.0, 0.3, 0.9)]
    assert actual == [(1, 3), (0.5, 1), (0.25, 0)]


@pytest.mark.parametrize("exponent", [-0.5, 0.5], ids=["short is noisier", "long is noisier"])
def test_rate_holds_at_each_length(exponent):
    rng, word_counts = np.random.default_rng(0), np.repeat([60, 900], 3000)
    calibration = fit_calibration(rng.normal(size=6000) * word_counts**exponent, word_counts)
    rates = [
        compute_flag_rate(calibration, rng.normal(size=1000) * length**exponent, length, 0.05)
        for length in (60, 900)
    ]
    assert max(rates) == pytest.approx(0.05, abs=0.02)


def test_every_length_has_a_stratum():
    calibration = fit_calibration(np.zeros(900), np.repeat([60, 150, 900], 300))
    word_counts = np.array([0, 49, 50, 99, 100, 399, 400, 500_000])
    assert calibration.compute_p_values(np.zeros(8), word_counts).tolist() == [1] * 8


def test_rate_holds_in_a_small_population_that_scores_higher():
    rng = np.random.default_rng(0)
    scores = np.concatenate([rng.normal(0, 1, 9000), rng.normal(3, 1, 1000)])
    populations, learners = ["native"] * 9000 + ["learner"] * 1000, rng.normal(3, 1, 3000)
    stratified, pooled = fit_calibration(scores, 100, populations), fit_calibration(scores)
    assert compute_flag_rate(pooled, learners, 100, 0.05) > 0.3
    assert compute_flag_rate(stratified, learners, 100, 0.05) == pytest.approx(0.05, abs=0.02)
    assert stratified.compare(3.0, 100).stratum.population == "learner"


def test_p_value_is_the_maximum_over_the_populations():
    scores = [*np.linspace(0, 1, 1001), *np.linspace(0.4, 0.6, 501)]
    calibration = fit_calibration(scores, 100, ["wide"] * 1001 + ["narrow"] * 501)
    low, high = calibration.compare(0.39, 100), calibration.compare(0.9005, 100)
    assert (low.p_value, low.stratum.population) == (1, "narrow")
    assert (high.p_value, high.stratum.population) == (101 / 1002, "wide")


def test_small_populations_are_pooled_so_that_one_percent_is_supported():
    populations = ["large"] * 2000 + [f"small {index % 40:02}" for index in range(1200)]
    calibration = fit_calibration(np.arange(3200), 100, populations)
    assert calibration.is_rate_supported(0.01)
    assert sorted(x for stratum in calibration.strata for x in stratum.scores) == [*range(3200)]
    assert "large" in [stratum.population for stratum in calibration.strata]
    assert calibration.text_count == 3200


def test_held_out_rate_is_measured_without_the_population_itself():
    scores = [*np.linspace(0, 0.4, 1000), *np.linspace(0.6, 1, 500)]
    calibration = fit_calibration(scores, 100, ["low"] * 1000 + ["high"] * 500)
    expected = {"low": PopulationRate(1000, 0), "high": PopulationRate(500, 500)}
    assert calibration.held_out_rates == expected


def test_empty_calibration_supports_no_rate():
    with pytest.raises(UserError, match="mgc calibrate"):
        fit_calibration([]).require_rate(0.4)
