import io
import json
import shutil

import pytest

from mgc_jax import UserError, train_model
from mgc_jax.artifacts.model_directory import read_config_values
from mgc_jax.config.validation import parse_config
from mgc_jax.discourse.cached_tagger import SHIPPED_TAGGER, CachedTagger
from mgc_jax.discourse.config import TaggerConfig
from mgc_jax.discourse.metrics import compute_tagger_metrics
from mgc_jax.discourse.relations import find_relation_files, read_relations
from mgc_jax.discourse.tagger import Tagger
from mgc_jax.runtime.runtime import Runtime
from tests.fakes import read_jsonl, write_relations

TEXT = "So, the bus was late. However, it was late. So, the bus was late. Then, it was late."


def test_tagger_learns_its_relations(tagger):
    metrics = json.loads((tagger / "metrics.json").read_text())["test"]
    assert min(metrics["accuracy"], metrics["macro_f1"]) > 0.8
    assert metrics["majority_accuracy"] == pytest.approx(1 / 3)


def test_code_relates_a_sentence_to_the_previous_one(mgc, tagger, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    mgc("tag", tmp_path / "a.txt", "--model", tagger, "--output", tmp_path / "a.jsonl")
    (row,) = read_jsonl(tmp_path / "a.jsonl")
    first, second, _, fourth = row["codes"]
    assert (first, second, fourth) == ("[CLS]", "Comparison.Concession", "Temporal.Asynchronous")
    assert " ".join(row["sentences"]) == TEXT


def test_table_shows_markup_and_control_codes_as_text(mgc, tagger, write_jsonl):
    path = write_jsonl([{"id": "\x1b[2J", "text": "Say [bold]hi[/bold] :smile:"}])
    output = mgc("tag", path, "--model", tagger).out
    assert "\x1b" not in output
    assert "Say [bold]hi[/bold] :smile:" in output


def test_ascii_terminal_gets_escapes(mgc, tagger, write_jsonl, monkeypatch):
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert mgc("tag", write_jsonl([{"text": "A café."}]), "--model", tagger).status == 0
    stdout.flush()
    assert rb"A caf\xe9." in stdout.buffer.getvalue()


def test_existing_output_is_not_overwritten(mgc, tagger, write_jsonl):
    path = write_jsonl([{"text": TEXT}])
    mgc("tag", path, "--model", tagger, "--output", path).assert_refused(path.name)
    assert read_jsonl(path) == [{"text": TEXT}]


def test_only_uncached_documents_reach_the_network(tagger, monkeypatch):
    cached, new = ["It is cached.", "However, we left."], ["It is new.", "We left.", "The end."]
    (expected,) = CachedTagger(Runtime(), tagger).tag_documents([cached])
    pairs, predict_senses = [], Tagger.predict_senses
    monkeypatch.setattr(
        Tagger, "predict_senses", lambda self, x: pairs.extend(x) or predict_senses(self, x)
    )
    _, actual = CachedTagger(Runtime(), tagger).tag_documents([new, cached])
    assert actual.tolist() == expected.tolist()
    assert pairs == [("It is new.", "We left."), ("We left.", "The end.")]


def test_finished_run_is_refused_after_its_relations_change(tagger, tmp_path):
    workdir = shutil.copytree(tagger, tmp_path / "run")
    write_relations(tmp_path)
    stored = json.loads((workdir / "config.json").read_text())
    stored["data"]["path"] = str(tmp_path)
    (workdir / "config.json").write_text(json.dumps(stored))
    sections = ("data", "model", "train")
    overrides = {f"{name}.{key}": x for name in sections for key, x in stored[name].items()}
    assert train_model("tagger", workdir, overrides).metrics["test"]["accuracy"] > 0.8

    path = tmp_path / "toy_test.rels"
    path.write_text(path.read_text().replace("was late", "was early"))
    with pytest.raises(UserError, match=r"relations in .* have changed"):
        train_model("tagger", workdir, overrides)


@pytest.mark.slow
def test_shipped_tagger_accuracy_on_gum(corpora):
    config = parse_config(read_config_values(SHIPPED_TAGGER), TaggerConfig).model
    tagger = Tagger.load(SHIPPED_TAGGER, config, Runtime())
    relations = [x for x in read_relations(find_relation_files("")["test"], "pdtb3") if x.adjacent]
    predictions = tagger.predict_senses([relation.texts for relation in relations])
    assert compute_tagger_metrics(predictions, relations)["accuracy"] >= 0.5
