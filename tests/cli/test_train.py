import json
import shutil

import pytest

from mgc_jax import train_model
from mgc_jax.discourse.tagger import Tagger
from mgc_jax.text import sentences
from tests.fakes import PAIRS, build_train_arguments, read_directory, read_jsonl, run_training

SMALL = {"model.codes": "none", "model.encoder_layers": 1}
DATA_CHANGES = {
    "had 60 texts, and has 80": PAIRS,
    "different content or labels": PAIRS[10:],
}


def test_run_learns_and_leaves_a_model_directory(model):
    metrics = json.loads((model / "metrics.json").read_text())
    rows = read_jsonl(model / "predictions.jsonl")
    is_correct = [(row["score"] > metrics["threshold"]) == row["label"] for row in rows]
    assert metrics["test"]["accuracy"] == sum(is_correct) / len(is_correct)
    assert metrics["test"]["auroc"] > 0.9
    assert (model / "roc.png").exists()
    assert not (model / "scratch").exists()


def test_finished_run_is_reported_without_any_write(mgc, model, tagger):
    before = read_directory(model)
    result = mgc(*build_train_arguments("smoke", model, {"model.tagger": tagger}))
    assert "accuracy" in result.out
    assert "model-written" in result.out
    expected = model, json.loads(before[model / "metrics.json"])
    assert train_model("smoke", model, {"model.tagger": tagger}) == expected
    assert read_directory(model) == before


def test_prepared_corpus_trains_without_the_splitter_or_the_tagger(
    mgc, model, tagger, tmp_path, monkeypatch
):
    settings, workdir = {"model.tagger": tagger}, tmp_path / "run"
    mgc(*build_train_arguments("smoke", workdir, settings), "--prepare", tmp_path / "corpus")
    monkeypatch.delattr(sentences, "load_punkt")
    monkeypatch.delattr(Tagger, "predict_senses")
    settings["data.prepared"] = tmp_path / "corpus"
    mismatched = build_train_arguments("smoke", workdir, settings, {"model.inventory": "pdtb2"})
    mgc(*mismatched).assert_refused("was prepared with", "inventory")
    run_training("smoke", workdir, settings)
    assert read_jsonl(workdir / "predictions.jsonl") == read_jsonl(model / "predictions.jsonl")


def test_finished_run_is_refused_while_its_data_differs(mgc, write_jsonl, tmp_path):
    path, workdir = write_jsonl(PAIRS[:30]), tmp_path / "run"
    arguments = build_train_arguments("custom:ngram", workdir, {"data.path": path})
    assert mgc(*arguments).status == 0
    before = read_directory(workdir)
    for change, rows in DATA_CHANGES.items():
        write_jsonl(rows)
        mgc(*arguments).assert_refused(path.name, change, "--workdir")
    assert read_directory(workdir) == before
    write_jsonl(PAIRS[:30])
    assert mgc(*arguments).status == 0


def test_interrupted_run_is_refused_after_its_data_changes(mgc, write_jsonl, tmp_path, monkeypatch):
    def save_checkpoint_and_stop(task, config, seed, workdir, runtime):
        (workdir.checkpoint_directory / "1").mkdir(parents=True)
        raise KeyboardInterrupt

    monkeypatch.setattr("mgc_jax.methods.neural.train", save_checkpoint_and_stop)
    data = {"data.corpus": "custom", "data.path": write_jsonl(PAIRS[:30])}
    arguments = build_train_arguments("smoke", tmp_path / "run", SMALL, data)
    assert mgc(*arguments).status == 130
    for change, rows in DATA_CHANGES.items():
        write_jsonl(rows)
        mgc(*arguments).assert_refused("has changed", change)


def test_prepared_corpus_is_refused_after_its_source_or_itself_changes(mgc, write_jsonl, tmp_path):
    corpus, data = tmp_path / "corpus", {"data.path": write_jsonl(PAIRS[:30])}
    prepare = [*build_train_arguments("custom:ngram", tmp_path / "run", data), "--prepare", corpus]
    data["data.prepared"] = corpus
    arguments = build_train_arguments("custom:ngram", tmp_path / "run", data)
    assert mgc(*prepare).status == 0
    for change, rows in DATA_CHANGES.items():
        write_jsonl(rows)
        mgc(*arguments).assert_refused(change, "Prepare it again")
    data["data.path"].unlink()  # as on a machine that has only the prepared corpus
    assert mgc(*arguments).status == 0

    shutil.rmtree(corpus)
    write_jsonl(PAIRS)
    assert mgc(*prepare).status == 0
    data["data.path"].unlink()
    mgc(*arguments).assert_refused(f"The corpus in {corpus} has changed")


@pytest.fixture
def parawp_arguments(tmp_path):
    """The arguments of a run on a directory in paraWP's layout."""
    for split, pairs in (("train", PAIRS[:9]), ("valid", PAIRS[9:12]), ("test", PAIRS[:2])):
        for side, column in (("HPC", "human"), ("MGC", "machine")):
            (tmp_path / f"{split}.{side}").write_text("".join(x[column] + "\n" for x in pairs))
    data = {"data.corpus": "parawp", "data.path": tmp_path}
    return build_train_arguments("smoke:ngram", tmp_path / "run", data)


def test_texts_shared_between_splits_are_reported(mgc, parawp_arguments):
    assert "train and test splits share 4 text" in mgc(*parawp_arguments).err


def test_parallel_files_of_unequal_length_are_refused(mgc, parawp_arguments, tmp_path):
    (tmp_path / "valid.MGC").write_text("One line.\n")
    mgc(*parawp_arguments).assert_refused("valid.HPC has 3 lines", "valid.MGC has 1")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--config=smoke", "--config.train.epoch=1"], ["Did you mean config.train.epochs"]),
        (["--config=smoke", "--config.train.epochs=many"], ["config.train.epochs", "many"]),
        (["--config=smoke", "--config.model.heads=5"], ["multiple of heads"]),
        (["--config=smoke:fused", "--config.train.epochs=1"], ["config.model.", ".train.epochs"]),
        (["--config=smoke", "--hosts=2"], ["--coordinator"]),
        (["--config=smoke:nonsense"], [":dtransformer,paper"]),
        (["--config=nonsense"], ["paralfqa"]),
        (["--config=custom"], ["--config.data.path"]),
        (["--config=custom", "--config.data.path=absent.csv"], ["absent.csv does not exist"]),
        (["--config=custom", "--config.data.path=rows.jsonl"], ["no machine texts"]),
        (["--config=parawp"], ["Unpack"]),
        (["--config=paralfqa"], ["is missing", "MGC_DATA_DIR"]),
        (["--config=tagger"], ["wrong checksum"]),
    ],
)
def test_bad_input_gets_one_message(mgc, tmp_path, monkeypatch, write_jsonl, arguments, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MGC_DATA_DIR", str(tmp_path))
    write_jsonl([{"text": "One.", "label": 0}])
    (tmp_path / "gum/rst/disrpt").mkdir(parents=True)
    (tmp_path / "gum/rst/disrpt/eng.pdtb.gum_train.rels").write_text("changed")
    mgc("train", *arguments).assert_refused(*words)
    assert not list(tmp_path.glob("runs/*/[!.]*"))


def test_non_finite_loss_stops_the_run_and_empties_the_workdir(mgc, tmp_path):
    arguments = build_train_arguments("smoke", tmp_path, SMALL, {"train.learning_rate": 1e30})
    mgc(*arguments).assert_refused("loss is nan", "learning_rate")
    assert not list(tmp_path.glob("[!.]*"))


def test_workdir_with_other_content_is_not_modified(mgc, model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for workdir, cause in ((model, "different config"), (tmp_path, "something else")):
        before = read_directory(workdir)
        arguments = build_train_arguments("smoke", workdir, {"seed": 1})
        mgc(*arguments).assert_refused(cause, "--workdir")
        assert read_directory(workdir) == before
