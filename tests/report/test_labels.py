import pytest

from mgc_jax.evaluation.calibration import Calibration, Stratum
from mgc_jax.report.labels import classify_result, format_fpr, format_per_hundred
from mgc_jax.results import Result


@pytest.mark.parametrize(
    ("text_count", "exceeding_count", "machine_fraction", "expected"),
    [
        (999, 0, None, "machine"),
        (999, 4, 0.9, "machine"),
        (999, 4, 0.89, "partly_machine"),
        (999, 5, 0.5, "inconclusive"),
        (999, 9, 1.0, "inconclusive"),
        (999, 19, 0.0, "inconclusive"),
        (999, 20, 0.0, "human"),
        (99, 0, None, "machine"),  # no score can have a lower p-value
        (99, 1, None, "inconclusive"),
    ],
)
def test_outcomes_at_one_percent(text_count, exceeding_count, machine_fraction, expected):
    calibration = Calibration("", (Stratum("", (0.5,) * text_count, 50, 99, 50, None),), 1)
    p_value = (exceeding_count + 1) / (text_count + 1)
    verdict = "machine" if p_value <= 0.01 else "human"
    result = Result("a", 0.9, verdict, "", p_value, 60, machine_fraction)
    assert classify_result(result, calibration, 0.01) == expected


def test_rounding_never_makes_a_rate_look_certain():
    assert [format_per_hundred(x) for x in (0, 0.001, 0.005, 0.134, 0.996, 1)] == [
        f"{text} of 100" for text in ("0", "under 1", "under 1", "13", "over 99", "100")
    ]
    assert [format_fpr(x) for x in (0.001, 0.025, 0.07)] == ["1 of 1,000", "2.5 of 100", "7 of 100"]
