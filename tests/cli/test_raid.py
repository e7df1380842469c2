import csv
import json

import pytest

from mgc_jax import Detector
from tests.fakes import TEXTS


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def evaluate_cases(mgc, tmp_path, cases):
    """Each case is a row's domain, model and attack, and the score that a tool gave it."""
    rows = [
        {"id": i, "model": model, "attack": attack, "domain": domain, "generation": f"Text {i}."}
        | {"source_id": i % 4}
        for i, (domain, model, attack, _) in enumerate(cases)
    ]
    table, scores = write_csv(tmp_path / "train.csv", rows), tmp_path / "predictions.json"
    scores.write_text(json.dumps([{"id": i, "score": x[-1]} for i, x in enumerate(cases)]))
    result = mgc("evaluate", table, "--scores", scores, "--output", tmp_path / "out")
    return result, json.loads((tmp_path / "out" / "metrics.json").read_text())


@pytest.fixture(autouse=True)
def _limit_resamples(monkeypatch):
    monkeypatch.setattr("mgc_jax.evaluation.metrics._MAX_RESAMPLES", 5)


def test_each_domain_has_a_threshold_at_5_percent_of_its_unattacked_humans(mgc, tmp_path):
    cases = [("news", "human", "none", score) for score in range(1, 41)]  # flags 39 and 40
    cases += [("poetry", "human", "none", 100)] * 20  # ties, so it flags none
    cases += [("news", "human", "synonym", 500)] * 10
    cases += [("news", "gpt4", "none", 38.5), ("news", "gpt4", "synonym", 38)]
    cases += [("news", "mpt", "none", 50), ("poetry", "mpt", "none", 50)]
    cases += [("poetry", "gpt4", "none", 101)]
    result, metrics = evaluate_cases(mgc, tmp_path, cases)
    assert metrics["raid"] == {
        "target_fpr": 0.05,
        "accuracy": 3 / 5,
        "by_domain": {"news": 2 / 3, "poetry": 1 / 2},
        "by_attack": {"none": 3 / 4, "synonym": 0},
        "by_model": {"gpt4": 2 / 3, "mpt": 1 / 2},
        "thresholds": {
            "news": {"threshold": 38, "fpr": 0.05},
            "poetry": {"threshold": 100, "fpr": 0},
        },
    }
    assert metrics["slices"]["attack: synonym"]["texts"] == 11
    assert "RAID: machine texts flagged" in result.out


def test_domain_without_unattacked_humans_gets_no_raid_figure(mgc, tmp_path):
    cases = [("news", "human", "none", 2), ("poetry", "gpt4", "none", 3)]
    result, metrics = evaluate_cases(mgc, tmp_path, [*cases, ("poetry", "human", "synonym", 1)])
    assert "raid" not in metrics
    assert "the domain 'poetry' has no human text" in result.err


def test_submission_has_a_score_for_every_row(mgc, ngram, tmp_path):
    texts, output = [*TEXTS[:2], "Hi.", ""], tmp_path / "predictions.json"
    rows = [{"id": f"id-{index}", "generation": text} for index, text in enumerate(texts)]
    arguments = "raid", write_csv(tmp_path / "test.csv", rows), "--model", ngram, "--output", output
    assert mgc(*arguments).status == 0
    scores = Detector.load(ngram).score(texts)
    expected = [{"id": f"id-{i}", "score": pytest.approx(x)} for i, x in enumerate(scores)]
    assert json.loads(output.read_text()) == expected
    mgc(*arguments).assert_refused("exists")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": "a", "generation": "Hi."}] * 2, "row 3 has the id 'a', as does"),
        ([{"name": "a", "generation": "Hi."}], "no column id"),
    ],
)
def test_submission_needs_distinct_ids(mgc, tmp_path, rows, cause):
    table = write_csv(tmp_path / "test.csv", rows)
    mgc("raid", table, "--output", tmp_path / "predictions.json").assert_refused(cause)
