import dataclasses
import shutil

import pytest

from mgc_jax.artifacts.measured_rates import (
    MEASURED_RATES_FILE,
    MeasuredRate,
    MeasuredRates,
    read_measured_rates,
    write_measured_rates,
)
from mgc_jax.artifacts.model_directory import compute_model_digest
from mgc_jax.errors import UserError
from mgc_jax.evaluation.calibration import Calibration

CALIBRATION = Calibration.create_empty()
RATES = (MeasuredRate("machine", "rewritten essays", 30, 40),)
RECORD = MeasuredRates(0.01, CALIBRATION.digest, RATES, {"gum": "mixed prose"})


def test_the_record_is_optional_and_leaves_the_model_digest_unchanged(ngram, tmp_path):
    directory = shutil.copytree(ngram, tmp_path / "model")
    assert read_measured_rates(directory) is None
    write_measured_rates(directory, RECORD)
    assert read_measured_rates(directory) == RECORD
    assert compute_model_digest(directory) == compute_model_digest(ngram)


def test_rates_apply_only_to_their_calibration_and_fpr():
    other_calibration = dataclasses.replace(CALIBRATION, population="class 4")
    assert RECORD.get_applicable_rates(CALIBRATION, 0.01) == RATES
    assert RECORD.get_applicable_rates(CALIBRATION, 0.05) == ()
    assert RECORD.get_applicable_rates(other_calibration, 0.01) == ()


def test_impossible_counts_are_rejected(tmp_path):
    write_measured_rates(tmp_path, RECORD)
    path = tmp_path / MEASURED_RATES_FILE
    path.write_text(path.read_text().replace('"text_count": 40', '"text_count": 0'))
    with pytest.raises(UserError, match="text_count is 0"):
        read_measured_rates(tmp_path)
