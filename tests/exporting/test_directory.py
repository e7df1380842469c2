"""Exports tiny detectors with `mgc export`, and runs the example of docs/exporting.md on them."""

import dataclasses
import importlib.util
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from mgc_jax import Detector
from mgc_jax.artifacts import model_directory
from mgc_jax.config.schema import Config
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.scores import DEFAULT_THRESHOLDS
from mgc_jax.methods.roberta.config import EarlyExitConfig, RobertaConfig, ScanConfig
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.prose import SELECTION_VERSION
from tests import fakes

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

GUIDE_PATH = Path(__file__).parents[2] / "docs" / "exporting.md"
ESSAYS = [fakes.make_essay(side, seed) for side in ("human", "machine") for seed in range(3)]
TEXTS = [
    *ESSAYS,
    ESSAYS[0].replace(".", ","),  # one sentence that is longer than a window
    f"“{ESSAYS[1][:40]}.” It ends with </s>,\n\nand **bold** text. {ESSAYS[3]}",
    "Too short.",
]
SCAN_SETTINGS = {
    "pooling": "scan",
    "scan": ScanConfig(passage_tokens=40, penalty=0.01, length_penalty=0.01),
    "exit_interval": 1,
    "early_exit": EarlyExitConfig(True, run_tokens=64, human_margin=0.0, machine_margin=0.0),
}
SLOW_CASES = [
    ("roberta", "mean"),
    ("roberta", "first"),
    ("modernbert", "scan"),
    ("modernbert", "first"),
    ("distilbert", "mean"),
    ("xlm-roberta", "mean"),
]


def write_detector(directory, encoder, **changes):
    """Writes an untrained model with non-zero adapters, and a calibration of two populations."""
    config = dataclasses.replace(RobertaConfig(str(encoder), window_tokens=128), **changes)
    preprocessor = RobertaMethod.create_preprocessor(config, [], Runtime())
    method = RobertaMethod.initialise(config, preprocessor, 0, Runtime())
    rng = np.random.default_rng(0)
    trainable = {
        name: value if name.endswith("bias") else rng.normal(0, 0.2, value.shape).astype("f4")
        for name, value in method.params.trainable.items()
    }
    method.params = method.params.with_trainable(trainable)
    directory.mkdir()
    method.save(directory)
    model_directory.write_config(directory, Config("roberta", config))
    model_directory.write_thresholds(directory, DEFAULT_THRESHOLDS)
    model_directory.write_metrics(directory, {})
    scores, word_counts = rng.beta(2, 2, 1200), rng.integers(50, 150, 1200)
    populations = np.where(scores + rng.normal(0, 0.2, 1200) > 0.5, "a", "b")
    calibration = Calibration.fit("tests", scores, word_counts, SELECTION_VERSION, populations)
    model_directory.write_calibration(directory, calibration)
    return directory


@pytest.mark.parametrize(
    ("model_type", "pooling"),
    [("roberta", "scan"), *(pytest.param(*case, marks=pytest.mark.slow) for case in SLOW_CASES)],
)
def test_guide_example_gives_the_results_of_detect(mgc, model_type, pooling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encoder = fakes.write_pretrained(model_type, tmp_path / "encoder")
    settings = SCAN_SETTINGS if pooling == "scan" else {"pooling": pooling}
    model = write_detector(tmp_path / "model", encoder, **settings)
    detector = Detector.load(model)
    fpr = float(np.median([result.p_value for result in detector.detect(ESSAYS)]))
    expected = detector.detect(TEXTS, fpr)
    assert {result.verdict for result in expected} == {"machine", "human", "abstain"}
    command = mgc("export", "--format", "onnx", "--model", model, "--output", "detector-onnx")
    assert command.status == 0
    shutil.rmtree(model)

    example = {}
    exec(re.search(r"```python\n(.*?)```", GUIDE_PATH.read_text("utf-8"), re.DOTALL)[1], example)
    for text, result in zip(TEXTS, expected, strict=True):
        actual = example["detect_text"](text, fpr)
        assert actual == pytest.approx((result.verdict, result.score, result.p_value), abs=1e-5)

    if (model_type, pooling) == ("roberta", "scan"):  # the texts exercise both settings
        scores = [result.score for result in expected[: len(ESSAYS)]]
        for name, key, value in (("early_exit", "is_enabled", False), ("scan", "penalty", 99)):
            with monkeypatch.context() as patch:
                patch.setitem(example["settings"][name], key, value)
                changed = [example["detect_text"](text)[1] for text in ESSAYS]
            assert changed != pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize(
    ("operator", "message"), [("Sigmoid", "differ from JAX's"), (None, "JAX primitive tanh")]
)
def test_faulty_conversion_writes_nothing(mgc, encoder, operator, message, tmp_path, monkeypatch):
    from mgc_jax.exporting.primitives import _ELEMENTWISE_OPERATORS

    monkeypatch.delitem(_ELEMENTWISE_OPERATORS, "tanh")
    if operator:
        monkeypatch.setitem(_ELEMENTWISE_OPERATORS, "tanh", operator)
    model = write_detector(tmp_path / "model", encoder, **SCAN_SETTINGS)
    command = mgc("export", "--format", "onnx", "--model", model, "--output", tmp_path / "output")
    command.assert_refused(message)
    assert list(tmp_path.iterdir()) == [model]


def test_other_methods_are_refused(mgc, ngram, tmp_path):
    command = mgc("export", "--format", "onnx", "--model", ngram, "--output", tmp_path / "output")
    command.assert_refused(str(ngram), ":roberta")
    assert not list(tmp_path.iterdir())


def test_missing_extra_is_named(mgc, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    mgc("export", "--format", "onnx", "--output", tmp_path).assert_refused("`onnx` extra")


def test_default_format_needs_a_model(mgc, tmp_path):
    mgc("export", "--output", tmp_path).assert_refused("--model", "--format onnx")
