import csv
import io
import json
import os
import subprocess
import sys

import pytest

from mgc_jax import Detector
from mgc_jax.pipeline import Pipeline
from mgc_jax.runtime.runtime import Runtime
from tests.fakes import TEXTS, make_essay, read_jsonl, run_training

ROWS = [
    {"id": "=1+1", "text": make_essay("human", 500)},
    {"id": "007", "text": make_essay("machine", 0)},
    {"id": "\x1b[31m[bold]", "text": "Too short."},
    {"id": "gap", "text": None},
    *({"id": f"more-{n}", "text": make_essay("machine", n)} for n in (1, 2, 3)),
]
VERDICTS = ["human", "machine", "abstain", "error", "machine", "machine", "machine"]


@pytest.fixture
def detect(mgc, calibrated, write_jsonl):
    path = write_jsonl(ROWS)
    return lambda *words: mgc("detect", path, "--model", calibrated, *words)


def test_rows_keep_their_order_and_ids(detect, tmp_path):
    assert detect("--output", tmp_path / "out.jsonl").status == 1
    rows = read_jsonl(tmp_path / "out.jsonl")
    assert [(row["id"], row["verdict"]) for row in rows] == [
        (row["id"], verdict) for row, verdict in zip(ROWS, VERDICTS, strict=True)
    ]
    assert list(rows[0]) == [
        *("id", "score", "verdict", "reason", "p_value", "words"),
        *("machine_fraction", "spans", "excluded", "source", "warnings"),
    ]
    assert "row 4 has no text" in rows[3]["reason"]
    detect("--output", tmp_path / "out.csv")
    first = next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert (first["id"], float(first["score"])) == ("'=1+1", rows[0]["score"])


def test_the_terminal_shows_text_as_text_and_names_the_population(detect):
    printed = " ".join(detect().out.split())
    assert "\\x1b[31m[bold]" in printed
    assert "4 flagged as machine, 1 not flagged, 1 no verdict, 1 not checked" in printed
    assert "120 texts from class 4" in printed


def test_the_terminal_lists_exclusions_and_warnings(mgc, calibrated, tmp_path):
    path = tmp_path / "essay.html"
    path.write_text(f"<p>{make_essay('human', 500)}</p><p hidden>Three hidden words</p>")
    printed = " ".join(mgc("detect", path, "--model", calibrated).out.split())
    assert "not flagged" in printed
    assert "The document has hidden text" in printed
    assert "Not scored: hidden text (3 words)" in printed


def test_standard_input_and_output(mgc, calibrated, monkeypatch):
    data = make_essay("machine", 0).encode("utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    result = mgc("detect", "-", "--model", calibrated, "--output", "-", "--sentences")
    row = json.loads(result.out)
    assert (result.status, row["verdict"], row["sentences"][0]["start"]) == (0, "machine", 0)


@pytest.mark.parametrize("shards", [("0/2", "1/2"), ("1/2", "2/2")])
def test_shards_cover_every_row_once(detect, shards):
    lines = [
        line for s in shards for line in detect("--output", "-", "--shard", s).out.splitlines()
    ]
    assert sorted(json.loads(line)["id"] for line in lines) == sorted(row["id"] for row in ROWS)


def test_an_interrupted_job_resumes_and_a_changed_one_is_refused(detect, tmp_path, monkeypatch):
    output, predict_logits, calls = tmp_path / "out.jsonl", Pipeline.predict_logits, []

    def interrupt_third_call(self, texts):
        calls.append(texts)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return predict_logits(self, texts)

    monkeypatch.setattr(Runtime, "chunk_characters", 1)
    monkeypatch.setattr(Pipeline, "predict_logits", interrupt_third_call)
    assert detect("--output", output).status == 130
    assert "already holds 2 rows" in detect("--output", output).err
    assert [row["verdict"] for row in read_jsonl(output)] == VERDICTS
    assert len(calls) == len(ROWS) + 1
    (tmp_path / "prompt.txt").write_text("Write about your summer.")
    for option in ("--fpr=0.05", "--whole-document", f"--exclude-text={tmp_path / 'prompt.txt'}"):
        detect("--output", output, option).assert_refused("already exists")


def test_a_job_that_can_do_nothing_says_so(mgc, detect, calibrated, tmp_path):
    (tmp_path / "a.txt").touch()
    assert mgc("detect", tmp_path / "a.txt", "--model", calibrated).status == 2
    detect("--output", tmp_path / "rows.jsonl").assert_refused("both an input and an output")
    detect("--fpr", 5).assert_refused("between 0 and 1")
    (tmp_path / "mine.html").write_text("mine")
    detect("--report", tmp_path / "mine.html").assert_refused("already exists")


def test_four_devices_give_one_devices_scores(calibrated, write_jsonl):
    texts = [make_essay("machine", n) for n in range(5)]
    command = [
        "detect",
        write_jsonl({"text": t} for t in texts),
        "--model",
        calibrated,
        "--output=-",
    ]
    lines = subprocess.check_output(
        [sys.executable, "-c", "from mgc_jax.cli.main import main; main()", *command],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"},
    ).splitlines()
    scores = [json.loads(line)["score"] for line in lines]
    assert scores == pytest.approx(Detector.load(calibrated).score(texts), abs=1e-5)


def test_calibrate_counts_only_distinct_human_prose(mgc, encoder, write_jsonl, tmp_path):
    rows = [
        {"human": make_essay("human", n % 20), "machine": make_essay("machine", n)}
        for n in range(25)
    ]
    path, output = write_jsonl([*rows, {"text": TEXTS[0]}]), tmp_path / "mine"
    arguments = ["calibrate", path, "--model", f"{encoder}:1", "--output", output]
    mgc(*arguments).assert_refused("20 of these 26 qualify: add 79 more")
    unclear = write_jsonl([{"text": TEXTS[0], "label": "AI"}], "unclear.jsonl")
    mgc(arguments[0], unclear, *arguments[1:]).assert_refused("row 1 has no label of")
    assert not output.exists()
    assert "Calibrated on 20 texts" in mgc(*arguments, "--fpr", 0.05).out
    results = Detector.load(output).detect([row["human"] for row in rows[:20]], fpr=0.05)
    assert "from rows.jsonl" in results[0].reason
    detector = Detector.load(output)
    expected_scores = sorted(detector.score([row["human"] for row in rows[:20]]))
    assert detector.calibration.strata[0].scores == pytest.approx(expected_scores, abs=1e-5)


def test_workers_change_no_row_and_no_job_id(detect, tmp_path):
    detect("--output", tmp_path / "inline.csv")
    detect("--output", tmp_path / "workers.csv", "--workers=2")
    assert (tmp_path / "workers.csv").read_text() == (tmp_path / "inline.csv").read_text()
    assert "already holds 7 rows" in detect("--output", tmp_path / "workers.csv").err
    detect("--output", tmp_path / "workers.csv", "--full-depth").assert_refused("already exists")


@pytest.mark.slow
def test_workers_tokenise_and_find_spans_for_a_sentence_model(mgc, encoder, write_jsonl, tmp_path):
    overrides = {"model.encoder": encoder, "model.window_tokens": 128, "model.pooling": "scan"}
    workdir = run_training(
        "smoke:roberta", tmp_path / "run", overrides, {"train.learning_rate": 0.01}
    )
    human_texts = [make_essay("human", seed) for seed in range(120)]
    Detector.load(workdir).calibrated(human_texts, "class 4").save(tmp_path / "model")
    command = ["detect", write_jsonl(ROWS), "--model", tmp_path / "model", "--output=-"]
    inline, parallel = (mgc(*command, "--sentences", f"--workers={n}").out for n in (0, 2))
    assert parallel == inline
    row = json.loads(parallel.splitlines()[1])
    assert row["spans"] and row["sentences"]
