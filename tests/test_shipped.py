import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from launch import model_card
from launch.pages import render_page
from launch.shipped_sets import load_calibration_documents
from mgc_jax import Detector
from mgc_jax.artifacts.measured_rates import read_measured_rates
from mgc_jax.artifacts.model_directory import read_calibration, read_training_hashes
from mgc_jax.artifacts.tensors import read_tensors, write_tensors
from mgc_jax.data.parallel_files import load_paralfqa
from mgc_jax.detector import SHIPPED_DETECTOR
from mgc_jax.evaluation.scores import to_logits
from mgc_jax.report.labels import OUTCOME_LABELS
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import SELECTION_VERSION
from mgc_jax.text.records import compute_content_hash

EXAMPLES = Path(__file__).parents[1] / "examples" / "essays"


def test_the_package_holds_small_weights_and_no_pickle():
    files = [file for file in SHIPPED_DETECTOR.parent.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} == {".json", ".safetensors"}
    assert sum(file.stat().st_size for file in files) <= 25e6


def test_each_length_has_300_calibration_texts():
    calibration = read_calibration(SHIPPED_DETECTOR)
    assert [stratum.applies_from for stratum in calibration.strata] == [50, 100, 200, 400]
    assert all(stratum.is_applicable(5000) for stratum in calibration.strata)
    assert calibration.min_stratum_size >= 300
    assert calibration.selection_version == SELECTION_VERSION


@pytest.mark.slow
def test_training_hashes_cover_training_texts_and_no_calibration_text(corpora):
    hashes = set(read_training_hashes(SHIPPED_DETECTOR).tolist())
    texts = [normalise(document.text) for document in load_paralfqa().splits["train"]()]
    assert sum(compute_content_hash(text) in hashes for text in texts) > 0.7 * len(texts)
    assert not hashes & {compute_content_hash(x.text) for x in load_calibration_documents()}


def test_weights_can_be_read_by_whoever_can_read_other_files(tmp_path):
    write_tensors(tmp_path / "weights", {"w": [1.0]})
    (tmp_path / "other").touch()
    assert (tmp_path / "weights").stat().st_mode == (tmp_path / "other").stat().st_mode
    assert read_tensors(tmp_path / "weights")["w"] == [1.0]


@pytest.mark.slow
def test_the_examples_get_the_verdicts_in_the_readme_without_slow_imports():
    program = (
        "import sys; from mgc_jax.cli.main import main; main(); "
        "assert not {'nltk', 'orbax', 'scipy.special', 'sklearn'} & sys.modules.keys()"
    )
    command = [sys.executable, "-c", program, "detect", EXAMPLES, "--output", "-"]
    rows = map(json.loads, subprocess.check_output(command).splitlines())
    readme = (EXAMPLES.parents[1] / "README.md").read_text("utf-8")
    shown = [re.split("  +", x)[:2] for x in readme.splitlines() if x.startswith("examples/")]
    actual = [[f"examples/essays/{Path(x['id']).name}", OUTCOME_LABELS[x["verdict"]]] for x in rows]
    assert actual == shown


@pytest.mark.slow
def test_its_logits_do_not_move_with_the_batch_or_obfuscation():
    detector = Detector.load()
    texts = [file.read_text("utf-8") for file in sorted(EXAMPLES.iterdir())]
    obfuscations = str.maketrans({"e": "е", "o": "ο\u200b", "'": "’", " ": "  "})
    alone = [detector.score(text.translate(obfuscations))[0] for text in texts]
    assert to_logits(detector.score(texts[::-1]))[::-1] == pytest.approx(to_logits(alone), abs=1e-4)


def test_the_card_holds_what_the_committed_scores_give(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parents[1])
    assert render_page(model_card.PAGE, model_card.TABLES) == model_card.PAGE.read_text("utf-8")
    assert read_measured_rates(SHIPPED_DETECTOR) == model_card.measure_quoted_rates()
