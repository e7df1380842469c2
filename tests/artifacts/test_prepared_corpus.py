import json
import shutil

import pytest

from mgc_jax import UserError
from mgc_jax.artifacts.prepared_corpus import open_corpus, open_tokens
from mgc_jax.jobs.prepare import prepare_corpus
from mgc_jax.recipes import load_config
from mgc_jax.text.normalise import NORMALISER_VERSION
from tests.fakes import read_smoke_split


@pytest.fixture(scope="module")
def prepared(encoder, tmp_path_factory):
    directory = tmp_path_factory.mktemp("prepared")
    prepare_corpus(load_config("smoke:roberta", {"model.encoder": encoder}).config, directory)
    return directory


def test_texts_and_labels_round_trip(prepared):
    for name in ("train", "validation", "test"):
        split = open_corpus(prepared).splits[name]
        assert (list(split.texts), split.labels.tolist()) == read_smoke_split(name)


@pytest.mark.parametrize("kept_fraction", [0, 0.5])
def test_any_truncated_file_of_a_split_is_reported(prepared, tmp_path, kept_fraction):
    directory = shutil.copytree(prepared, tmp_path / "copy")
    paths = list((directory / "train").iterdir())
    assert len(paths) >= 7
    for path in paths:
        content = path.read_bytes()
        path.write_bytes(content[: int(len(content) * kept_fraction)])
        with pytest.raises(UserError, match="is incomplete"):
            open_tokens(directory / "train", len(open_corpus(directory).splits["train"].texts))
        path.write_bytes(content)


def test_manifest_without_any_one_key_is_named(prepared, tmp_path):
    manifest = json.loads((prepared / "corpus.json").read_text())
    for key in manifest:
        damaged = {name: value for name, value in manifest.items() if name != key}
        (tmp_path / "corpus.json").write_text(json.dumps(damaged))
        with pytest.raises(UserError, match=r"corpus\.json is damaged"):
            open_corpus(tmp_path)


def test_corpus_from_another_normaliser_is_refused(prepared, tmp_path):
    manifest = json.loads((prepared / "corpus.json").read_text())
    assert manifest["normaliser_version"] == NORMALISER_VERSION
    (tmp_path / "corpus.json").write_text(json.dumps(manifest | {"normaliser_version": 99}))
    with pytest.raises(UserError, match="needs normaliser version 99"):
        open_corpus(tmp_path)
