import collections
import json

import pytest

from mgc_jax import Detector, UserError
from mgc_jax.artifacts import model_directory
from mgc_jax.config.schema import DataConfig
from mgc_jax.data.cleaning import clean_split
from mgc_jax.jobs.prepare import prepare_corpus
from mgc_jax.recipes import load_config
from mgc_jax.text.records import RawCorpus, compute_content_hash, make_pair
from tests.fakes import TEXTS, run_training

# The classes differ only in Markdown, which normalising removes.
ROWS = [{"human": x, "machine": x.replace(" ", "_ _")} for x in TEXTS]
RAW_TEXT = {"data.raw_text": True}


@pytest.fixture(scope="module")
def pairs_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs") / "pairs.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return path


@pytest.fixture(scope="module")
def raw_model(tmp_path_factory, pairs_path):
    workdir = tmp_path_factory.mktemp("raw")
    return run_training("custom:ngram", workdir, {"data.path": pairs_path}, RAW_TEXT)


def test_raw_split_has_the_same_rows_with_their_texts_as_given():
    documents = [
        *make_pair("a", "It’s  so.\n\nYes\ud800", "Here is the text:\n**So** it"),
        *make_pair("b", "Rain.", "I’m sorry, but I can’t assist."),
    ]
    corpus = RawCorpus({"train": documents.__iter__}, True, True, cut_off=True)
    cleaned = clean_split(corpus, "train", DataConfig(raw_text=True), collections.Counter())
    expected = ["It’s  so.\n\nYes?", "Here is the text:\n**So** it", "Rain."]
    assert [document.text for document in cleaned] == expected


def test_run_is_scored_on_raw_text_and_on_normalised_text(raw_model):
    metrics = model_directory.read_metrics(raw_model)
    assert metrics["test"]["auroc"] == 1
    assert metrics["alternatives"]["normalised"]["test"]["auroc"] == pytest.approx(0.5)


def test_model_gives_no_verdicts(raw_model, pairs_path, tmp_path):
    assert not (raw_model / "calibration.json").exists()
    with pytest.raises(UserError, match="raw_text=true, so it can flag a writer"):
        Detector.load(raw_model)
    member = {"data.path": pairs_path, "model.ngram.folder": raw_model}
    with pytest.raises(UserError, match="raw_text=true, so it can flag a writer"):
        run_training("custom:fused", tmp_path / "member", member)
    with pytest.raises(UserError, match=":fused does not take"):
        run_training("smoke:fused", tmp_path / "fused", RAW_TEXT)


@pytest.mark.slow
def test_training_hashes_are_those_of_the_normalised_texts(tmp_path, write_jsonl):
    rows = [{"human": f"<b>{x}</b>", "machine": f"<i>So {x}</i>"} for x in TEXTS]
    run_training("custom:ngram", tmp_path / "run", {"data.path": write_jsonl(rows)}, RAW_TEXT)
    hashes = set(model_directory.read_training_hashes(tmp_path / "run").tolist())
    assert sum(compute_content_hash(text) in hashes for text in TEXTS) == 0.8 * len(TEXTS)


def test_corpus_prepared_as_raw_text_is_refused_by_a_normalised_run(tmp_path):
    prepare_corpus(load_config("smoke:ngram", RAW_TEXT).config, tmp_path / "corpus")
    with pytest.raises(UserError, match=r"prepared with config\.data\.raw_text=True"):
        run_training("smoke:ngram", tmp_path / "run", {"data.prepared": tmp_path / "corpus"})


def test_evaluate_scores_the_model_on_raw_text_first(mgc, raw_model, write_jsonl, tmp_path):
    path, out = write_jsonl(ROWS[:1]), tmp_path / "out"
    assert mgc("evaluate", path, "--model", raw_model, "--output", out).status == 0
    metrics = model_directory.read_metrics(out)
    assert (metrics["test"]["auroc"], "verdicts" in metrics) == (1, False)
    assert metrics["models"][f"{raw_model} (normalised)"]["test"]["auroc"] == 0.5
