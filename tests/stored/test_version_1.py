"""What release 0.1.0 stored still opens, with the results that `record_v1.py` recorded."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants as hub_constants
from scipy.special import logit

from mgc_jax import Detector, Rewriter
from mgc_jax.cli.main import main
from mgc_jax.evaluation.calibration import Calibration

STORED = Path(__file__).parent / "v1"
ESSAYS = Path(__file__).parents[2] / "examples" / "essays"
EXPECTED = json.loads((STORED / "expected.json").read_text())
TEXTS = EXPECTED["texts"]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4)


def assert_same_results(results, expected):
    assert [x.verdict for x in results] == [x["verdict"] for x in expected]
    assert [x.words for x in results] == [x["words"] for x in expected]
    assert [x.p_value for x in results] == pytest.approx([x["p_value"] for x in expected], abs=1e-4)


def read_files(directory):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_predictions(workdir):
    return {row["id"]: row["score"] for row in read_jsonl(workdir / "predictions.jsonl")}


def tag_documents(arguments, output):
    assert main(["tag", *map(str, arguments), f"--output={output}"]) == 0
    return [row["codes"] for row in read_jsonl(output)]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Cached discourse codes would hide a tagger that loads wrongly."""
    monkeypatch.setenv("MGC_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def stored_copy(tmp_path, monkeypatch, empty_cache):
    """Runs the test in a copy of the artefacts, whose `hub/` is the Hugging Face cache."""
    directory = shutil.copytree(STORED, tmp_path / "v1")
    monkeypatch.chdir(directory)
    monkeypatch.setattr(hub_constants, "HF_HUB_CACHE", str(directory / "hub"))
    monkeypatch.setattr(hub_constants, "HF_HUB_OFFLINE", True)
    return directory


@pytest.fixture
def unmodified_copy(stored_copy):
    """Also fails the test if it writes to the artefacts."""
    yield stored_copy
    assert read_files(stored_copy) == read_files(STORED)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_model_directory_gives_recorded_results(name, unmodified_copy):
    expected, detector = EXPECTED["models"][name], Detector.load(f"models/{name}")
    assert_close(detector.score(TEXTS), expected["scores"])
    sentences = detector.sentence_scores(TEXTS[3])
    assert_close([(x.start, x.end, x.score) for x in sentences], expected["sentence_scores"])
    if "results" in expected:  # MhBART's corpus has no text long enough for calibration
        assert_same_results(detector.detect(TEXTS, EXPECTED["fpr"]), expected["results"])


@pytest.mark.parametrize("name", ["fused", "calibrated_with_shorter"])
def test_saved_copy_gives_recorded_results(name, unmodified_copy, tmp_path):
    Detector.load(f"models/{name}").save(tmp_path / "saved")
    expected, detector = EXPECTED["models"][name], Detector.load(tmp_path / "saved")
    assert_close(detector.score(TEXTS), expected["scores"])
    assert_same_results(detector.detect(TEXTS, EXPECTED["fpr"]), expected["results"])


def test_rewriter_gives_recorded_rewrites_and_copy_scores(unmodified_copy):
    expected, rewriter = EXPECTED["rewriter"], Rewriter.load("models/mhbart_all_features")
    assert rewriter.rewrite(expected["texts"]) == expected["greedy"]
    assert rewriter.rewrite(expected["texts"], beams=2) == expected["two_beams"]
    tokens = rewriter.copy_scores(expected["texts"][-1])
    assert_close([(x.start, x.end, x.log_probability) for x in tokens], expected["copy_scores"])


def test_tagger_gives_recorded_codes(unmodified_copy, tmp_path):
    codes = tag_documents(["probes.jsonl", "--model=tagger"], tmp_path / "codes.jsonl")
    assert codes == EXPECTED["codes"]


@pytest.mark.parametrize("name", EXPECTED["twins"])
def test_dtransformer_logits_match_pytorch(name, unmodified_copy):
    assert_close(logit(Detector.load(f"twins/{name}").score(TEXTS)), EXPECTED["twins"][name])


@pytest.mark.slow
@pytest.mark.parametrize("method", EXPECTED["interrupted"])
def test_checkpoint_resumes_to_predictions_of_uninterrupted_run(method, stored_copy, capsys):
    expected = EXPECTED["interrupted"][method]
    assert main(expected["arguments"]) == 0
    assert "Resuming after step 30 " in capsys.readouterr().err
    predictions = read_predictions(stored_copy / "interrupted" / method)
    assert predictions == pytest.approx(expected["predictions"], abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("method", EXPECTED["prepared"])
def test_prepared_corpus_trains_without_its_source(method, stored_copy):
    """The scores depend on the initial parameters, which are no part of the format."""
    expected = EXPECTED["prepared"][method]
    (stored_copy / "pairs.jsonl").unlink()
    assert main(expected["arguments"]) == 0
    predictions = read_predictions(stored_copy / "trained" / method)
    assert list(predictions) == list(expected["predictions"])
    assert read_files(stored_copy / "prepared") == read_files(STORED / "prepared")


@pytest.mark.slow
def test_shipped_detector_gives_recorded_results():
    expected, detector = EXPECTED["shipped"], Detector.load()
    texts = [(ESSAYS / name).read_text("utf-8") for name in expected["files"]]
    # The shipped calibration now selects prose, which leaves out a heading.
    unselected = detector.with_calibration(Calibration.create_empty())
    assert_close(unselected.score(texts), expected["scores"])
    results = detector.detect(texts, whole_document=True)
    assert [(x.verdict, x.words) for x in results] == [
        (x["verdict"], x["words"]) for x in expected["results"]
    ]


@pytest.mark.slow
def test_shipped_tagger_gives_recorded_codes(tmp_path, empty_cache):
    paths = [ESSAYS / name for name in EXPECTED["shipped"]["files"]]
    assert tag_documents(paths, tmp_path / "codes.jsonl") == EXPECTED["shipped"]["codes"]
