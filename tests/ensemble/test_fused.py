import json
import shutil

import numpy as np
import pytest

from mgc_jax import Detector, UserError, train_model
from mgc_jax.ensemble.method import fit_combiner
from tests.fakes import PAIRS, build_train_arguments, read_jsonl, read_smoke_split, run_training

SIDES = ("human", "machine")


def test_moved_directory_scores_as_its_run_did(fused, tmp_path):
    metrics = json.loads((fused / "metrics.json").read_text())
    assert metrics["members"] == {
        "roberta": "taken from a finished run on smoke",
        "dtransformer": "taken from a finished run on smoke",
        "ngram": "trained on this corpus",
    }
    assert list(metrics["alternatives"]) == list(metrics["members"])
    texts, _ = read_smoke_split("test")
    actual = Detector.load(shutil.copytree(fused, tmp_path / "moved")).score(texts)
    expected = [row["score"] for row in read_jsonl(fused / "predictions.jsonl")]
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_without_true_rewrites_mhbart_is_left_out_and_a_borrowed_member_is_run(
    mgc, model, write_jsonl, tmp_path
):
    rows = [
        {"text": f"{pair[side]} It was new.", "label": side} for pair in PAIRS for side in SIDES
    ]
    settings = {"data.path": write_jsonl(rows), "model.roberta.use": False}
    settings["model.dtransformer.folder"] = model
    result = mgc(*build_train_arguments("custom:fused", tmp_path / "run", settings))
    assert "mhbart: left out, since the corpus has no true rewrites" in result.err
    first = read_jsonl(tmp_path / "run/predictions.jsonl")[0]
    (expected,) = Detector.load(model).score(rows[int(first["id"].rpartition(":")[2]) - 1]["text"])
    assert first["scores"]["dtransformer"] == pytest.approx(expected, abs=1e-5)


def test_mhbart_is_left_out_if_groups_are_authors_and_pair_nothing(write_jsonl, tmp_path, fake_hub):
    rows = [
        {"text": pair[side], "label": side, "group": f"author {index // 4}"}
        for index, pair in enumerate(PAIRS)
        for side in SIDES
    ]
    settings = {"model.roberta.use": False, "model.dtransformer.use": False}
    result = train_model(
        "custom:fused", tmp_path / "run", settings | {"data.path": write_jsonl(rows)}
    )
    assert result.metrics["members"]["mhbart"].startswith("left out")


def test_member_of_another_method_is_refused(model, tmp_path):
    with pytest.raises(UserError, match="is a :dtransformer run, not a finished :roberta run"):
        run_training("smoke:fused", tmp_path, {"model.roberta.folder": model})


def test_combiner_drops_a_member_with_a_negative_coefficient():
    labels, rng = np.arange(200) % 2, np.random.default_rng(0)
    slopes = {"a": 2, "b": 1, "c": -1}
    members = {name: slope * labels + rng.normal(size=200) for name, slope in slopes.items()}
    coefficients = fit_combiner(members, labels).coefficients
    assert list(coefficients) == ["a", "b"]
    assert coefficients["a"] > coefficients["b"] > 0
