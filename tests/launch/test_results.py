import re
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from launch import results, runs, score_tables, tables
from mgc_jax.recipes import load_config

ROOT = Path(__file__).parents[2]
# The others compute bootstrap intervals, which takes a minute.
FAST_TABLES = ("length_slices", "validation_comparison", "ablations", "style_attack")


def test_every_run_has_a_valid_config_and_a_distinct_workdir():
    for run in runs.RUNS:
        config = load_config(run.config_reference, run.overrides).config
        assert (config.data.corpus, config.method) == (run.corpus, run.variant.partition(",")[0])
    assert len({run.workdir for run in runs.RUNS}) == len(runs.RUNS)


def test_every_run_follows_the_runs_that_it_depends_on():
    finished = set()
    for run in runs.RUNS:
        assert {value for value in run.overrides.values() if isinstance(value, Path)} <= finished
        finished.add(run.workdir)


@pytest.mark.parametrize(
    "name",
    [x if x in FAST_TABLES else pytest.param(x, marks=pytest.mark.slow) for x in tables.TABLES],
)
def test_page_matches_committed_scores(monkeypatch, name):
    monkeypatch.chdir(ROOT)
    expected = f"<!-- {name} -->\n{tables.TABLES[name]()}<!-- end -->"
    assert expected in results.PAGE.read_text("utf-8")


def test_reported_auroc_matches_scikit_learn(monkeypatch):
    monkeypatch.chdir(ROOT)
    rows = [row for row in score_tables.read_rows("paralfqa") if row["split"] == "test"]
    auroc = roc_auc_score([row["label"] for row in rows], [float(row["fused"]) for row in rows])
    assert re.search(rf"\| `:fused` \| {auroc:.3f} \(", results.PAGE.read_text("utf-8"))


def test_only_missing_runs_are_executed(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    run = runs.Run("smoke", "ngram", "ngram")
    monkeypatch.setattr(results, "RUNS", [run])
    assert tables.format_test_metric("smoke", "ngram", "auroc") == tables.NOT_RUN
    results.execute_missing_runs("smoke/*")
    prediction_count = len((run.workdir / "predictions.jsonl").read_bytes().splitlines())
    assert len(score_tables.read_scores("smoke", "ngram", "test").scores) == prediction_count

    executed = []
    monkeypatch.setattr(results, "execute_run", executed.append)
    results.execute_missing_runs("smoke/*")
    assert executed == []
