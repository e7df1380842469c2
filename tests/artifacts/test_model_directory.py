import json
import shutil

import pytest

from mgc_jax import Detector, UserError
from mgc_jax.artifacts.predictions import read_predictions
from mgc_jax.artifacts.tensors import read_tensors, write_tensors
from mgc_jax.text.normalise import NORMALISER_VERSION
from tests.fakes import make_essay

ESSAY = make_essay("human", 0)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", json.dumps({"format_version": 99}), "format version 99"),
        ("decision.json", "{", "damaged"),
        ("network.safetensors", "", "Cannot read the tensors"),
        ("tokenizer.json", "", "Cannot read the tokenizer"),
    ],
)
def test_damaged_file_is_named(model, tmp_path, name, content, message):
    directory = shutil.copytree(model, tmp_path / "copy")
    (directory / name).write_text(content)
    with pytest.raises(UserError, match=message) as error:
        Detector.load(directory)
    assert name in str(error.value)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("config.json", ["format_version", "normaliser_version", "method", "model"]),
        ("network.json", ["format_version", "base", "architecture"]),
        ("preprocessing.json", ["splitter", "inventory", "keep_whitespace"]),
        ("decision.json", ["threshold", "human_scores"]),
        ("calibration.json", ["population", "strata", "selection_version"]),
    ],
)
def test_manifest_without_a_key_is_named(calibrated, tmp_path, name, keys):
    directory = shutil.copytree(calibrated, tmp_path / "copy")
    manifest = json.loads((directory / name).read_text())
    for key in keys:
        (directory / name).write_text(json.dumps({k: manifest[k] for k in manifest.keys() - {key}}))
        with pytest.raises(UserError, match=f"{name} is damaged"):
            Detector.load(directory)


@pytest.mark.parametrize(
    ("fixture", "name"), [("roberta", "network.safetensors"), ("ngram", "ngrams.safetensors")]
)
def test_missing_tensor_is_reported(request, tmp_path, fixture, name):
    directory = shutil.copytree(request.getfixturevalue(fixture), tmp_path / "copy")
    tensors = read_tensors(directory / name)
    missing_name = max(tensors)
    write_tensors(directory / name, {key: tensors[key] for key in tensors.keys() - {missing_name}})
    with pytest.raises(UserError, match=missing_name):
        Detector.load(directory).score(ESSAY)


@pytest.mark.parametrize("content", ["", '{"id": "a"}\n', '{"id": "a", "lab'])
def test_damaged_predictions_are_named(tmp_path, content):
    (tmp_path / "validation.jsonl").write_text(content)
    with pytest.raises(UserError, match=r"validation\.jsonl is damaged"):
        read_predictions(tmp_path, "validation")


def test_model_records_its_normaliser_version_and_refuses_another(ngram, tmp_path):
    directory = shutil.copytree(ngram, tmp_path / "copy")
    config = json.loads((directory / "config.json").read_text())
    assert config["normaliser_version"] == NORMALISER_VERSION
    config["normaliser_version"] += 1
    (directory / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match=f"needs normaliser version {NORMALISER_VERSION + 1}"):
        Detector.load(directory)


def test_saved_copy_has_the_same_digest_and_no_predictions_or_user_files(ngram, tmp_path):
    directory = shutil.copytree(ngram, tmp_path / "copy")
    (directory / "essays").mkdir()
    (directory / "essays" / "a.txt").write_text(ESSAY)
    Detector.load(directory).save(tmp_path / "saved")
    assert {path.suffix for path in (tmp_path / "saved").iterdir()} == {".json", ".safetensors"}
    assert Detector.load(tmp_path / "saved").digest == Detector.load(ngram).digest
