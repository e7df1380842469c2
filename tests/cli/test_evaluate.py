import json

import pytest

from mgc_jax import Detector
from mgc_jax.pipeline import Pipeline
from tests.fakes import PAIRS, make_essay, read_jsonl
from tests.text.documents import REFERENCES


@pytest.fixture
def labelled(write_jsonl):
    """Human texts have double spaces, and nothing else distinguishes the classes."""
    return write_jsonl(
        {"id": f"{n}-{label}", "label": label, "group": n, "domain": "ab"[n % 2], "generator": "g"}
        | {"text": pair["human"].replace(" ", " " * (2 - label))}
        for n, pair in enumerate(PAIRS)
        for label in (0, 1)
    )


def write_external_scores(tmp_path, row="{n}-{label};{label},0", header="Results\nID;Score"):
    rows = [row.format(n=n, label=label) for label in (1, 0) for n in range(len(PAIRS))]
    (tmp_path / "tool.csv").write_text("\n".join([header, *rows]))
    return tmp_path / "tool.csv"


def test_a_model_is_compared_with_another_tools_scores(mgc, model, labelled, tmp_path):
    tool, out = write_external_scores(tmp_path), tmp_path / "out"
    result = mgc("evaluate", labelled, "--model", model, "--scores", tool, "--output", out)
    assert result.status == 0
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["test"]["accuracy"] == 0.5
    tool_metrics = metrics["models"][str(tool)]
    assert tool_metrics["test"]["auroc_interval"] == [1, 1]
    assert tool_metrics["slices"]["domain: a"]["texts"] == len(PAIRS)
    assert tool_metrics["slices"]["generator: g"]["accuracy"] == 1
    assert read_jsonl(out / "predictions.jsonl")[1]["scores"][str(tool)] == 1
    assert {path.name for path in out.glob("*.png")} == {"roc.png", "scores.png", "calibration.png"}

    raw, normalised = metrics["audit"]["raw"], metrics["audit"]["normalised"]
    assert raw["marks"]["double space"] == {"human": 1, "machine": 0}
    assert raw["shortcuts"]["formatting"]["auroc"] == 1
    assert (
        raw["shortcuts"]["length"]["auroc"] == normalised["shortcuts"]["all three"]["auroc"] == 0.5
    )
    assert "Shortcut audit" in result.out


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{n}-{label};inf", "row 3 has the score 'inf'"),
        ("{n}-{label};nan", "has the score 'nan'"),
        ("{n}-0;0.5", "no score for 40 of the texts"),
        ("{n}-0;{label}", "a second score"),
    ],
)
def test_bad_scores_are_named(mgc, labelled, tmp_path, row, cause):
    mgc("evaluate", labelled, "--scores", write_external_scores(tmp_path, row)).assert_refused(
        cause
    )


def test_each_text_is_scored_once_as_detect_would_select_it(
    mgc, calibrated, write_jsonl, tmp_path, monkeypatch
):
    essay, scored_texts = make_essay("machine", 0), []
    with_references = "\n\n".join([essay, "References", *next(iter(REFERENCES.values()))])
    texts = [with_references, "Too short.", make_essay("human", 500), "Also short."]
    path = write_jsonl({"text": x, "label": y} for x, y in zip(texts, (1, 1, 0, 0), strict=True))
    expected = Detector.load(calibrated).score([essay, *texts[1:]])
    predict_logits = Pipeline.predict_logits

    def record_texts(self, normalised):
        scored_texts.extend(normalised)
        return predict_logits(self, normalised)

    monkeypatch.setattr(Pipeline, "predict_logits", record_texts)
    assert mgc("evaluate", path, "--model", calibrated, "--output", tmp_path / "out").status == 0
    assert scored_texts == [essay, *texts[1:]]
    scores = [row["score"] for row in read_jsonl(tmp_path / "out" / "predictions.jsonl")]
    assert scores == pytest.approx(expected, abs=1e-5)
    verdicts = json.loads((tmp_path / "out" / "metrics.json").read_text())["verdicts"]
    assert (verdicts["coverage"], verdicts["machine_flagged"]) == (0.5, 0.5)


def read_metrics(directory):
    return json.loads((directory / "metrics.json").read_text())


@pytest.mark.parametrize(
    ("option", "row", "auroc"),
    [
        ("--scores", "{n}-{label};{label}{n:02},5", 1),
        ("--scores", "{n}-{label};-{label}{n:02}", 0),
        ("--inverted-scores", "{n}-{label};-{label}{n:02}", 1),
        ("--inverted-scores", "{n}-{label};0,{label}", 0),
    ],
)
def test_unbounded_scores_get_no_threshold_and_a_warning_if_inverted(
    mgc, labelled, tmp_path, monkeypatch, option, row, auroc
):
    monkeypatch.setattr("mgc_jax.evaluation.metrics._MAX_RESAMPLES", 5)
    monkeypatch.setattr("mgc_jax.jobs.evaluate.audit_shortcuts", lambda _: {})
    out = tmp_path / "out"
    result = mgc(
        "evaluate", labelled, option, write_external_scores(tmp_path, row), "--output", out
    )
    metrics = read_metrics(out)
    assert (metrics["test"]["auroc"], metrics["threshold"]) == (auroc, None)
    assert "accuracy" not in metrics["test"]
    assert ("look inverted" in result.err) == (auroc == 0)
    assert [path.name for path in out.glob("*.png")] == ["roc.png"]


def test_label_and_slice_columns_reach_the_metrics(mgc, write_jsonl, tmp_path):
    cases = [("student", "a", 0.1), ("student", "b", 0.7), ("gpt", "a", 0.6), ("gpt", "c", 0.4)]
    rows = [
        {"id": index, "text": f"Text {index}.", "Author": author, "Level": level, "score": score}
        for index, (author, level, score) in enumerate(cases)
    ]
    path, out = write_jsonl(rows), tmp_path / "out"
    options = "--label-column", "author", "--human-label", "student", "--slice-column", "level"
    assert mgc("evaluate", path, "--scores", path, *options, "--output", out).status == 0
    slices = read_metrics(out)["slices"]
    assert (slices["level: a"]["texts"], slices["level: a"]["auroc"]) == (2, 1)
    assert slices["level: b"] == {"texts": 1, "accuracy": 0, "false_positive_rate": 1}
    assert (slices["level: c"]["texts"], slices["level: c"]["auroc"]) == (3, 0.5)
