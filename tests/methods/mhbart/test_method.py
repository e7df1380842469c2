import json

import numpy as np
import pytest

from mgc_jax import Detector, UserError
from mgc_jax.methods import neural
from mgc_jax.methods.mhbart import method as mhbart_method
from tests.fakes import PAIRS, read_jsonl, run_training


def test_run_reports_every_classifier_and_the_rewrite_metrics(mhbart):
    metrics = json.loads((mhbart / "metrics.json").read_text())
    assert list(metrics["alternatives"]) == ["one_pass", "bleu", "cosine", "difference", "all"]
    assert metrics["alternatives"]["all"]["threshold"] == metrics["threshold"]
    assert {"machine_copy_rate", "bleu_to_human_after"} < set(metrics["test"])
    assert (mhbart / "bleu.png").exists()


def test_loaded_model_scores_each_text_alone_as_the_run_did(mhbart):
    texts = {f"{x['id']}-{side}": x[side] for x in PAIRS for side in ("human", "machine")}
    detector = Detector.load(mhbart)
    for row in read_jsonl(mhbart / "predictions.jsonl"):
        assert detector.score(texts[row["id"]])[0] == pytest.approx(row["score"], abs=1e-4)


def test_training_lowers_the_copy_probability_of_machine_text(rewriter):
    def compute_mean_log_probability(side):
        scores = [score for pair in PAIRS for score in rewriter.copy_scores(pair[side])]
        return np.mean([score.log_probability for score in scores])

    assert compute_mean_log_probability("human") > compute_mean_log_probability("machine")


@pytest.fixture
def collect_inputs(mhbart_settings, tmp_path, write_jsonl, monkeypatch):
    """Returns the (machine, human) texts that BART trains on, and the classifiers' texts."""

    def collect_inputs(rows):
        inputs, batcher_class = {}, mhbart_method.PairBatcher

        def create_batcher(documents, pairs, *arguments):
            inputs.update(documents=documents, pairs=pairs)
            return batcher_class(documents, pairs, *arguments)

        def stop_before_classifiers(method, documents):
            texts = method.preprocessor.decode_texts(inputs["documents"])
            pairs = [(texts[machine], texts[human]) for machine, human in inputs["pairs"]]
            raise StopIteration((pairs, method.preprocessor.decode_texts(documents)))

        monkeypatch.setattr(mhbart_method, "PairBatcher", create_batcher)
        monkeypatch.setattr(neural, "train", lambda task, *_: task.trainable)
        method_class = mhbart_method.MhBartMethod
        monkeypatch.setattr(method_class, "_compute_all_features", stop_before_classifiers)
        data = {"data.path": write_jsonl(rows)}
        with pytest.raises(StopIteration) as stop:
            run_training("custom:mhbart", tmp_path / "run", mhbart_settings, data)
        return stop.value.value

    return collect_inputs


def test_classifiers_are_fitted_on_texts_that_bart_was_not_trained_on(collect_inputs):
    second_rewrites = [pair | {"machine": pair["machine"] + " Indeed."} for pair in PAIRS]
    pairs, classifier_texts = collect_inputs(PAIRS + second_rewrites)
    bart_texts = {text for pair in pairs for text in pair}
    assert (len(bart_texts), len(set(classifier_texts))) == (23 * 3, 9 * 3)
    assert not bart_texts & set(classifier_texts)


def test_bart_is_trained_on_true_pairs_when_the_group_is_an_author(collect_inputs):
    pairs, _ = collect_inputs([row | {"group": f"author {i // 4}"} for i, row in enumerate(PAIRS)])
    assert len(pairs) == 23
    assert set(pairs) <= {(row["machine"], row["human"]) for row in PAIRS}


def test_corpus_without_true_rewrites_is_refused(mhbart_settings, tmp_path):
    with pytest.raises(UserError, match="paired with their rewrites"):
        run_training("smoke:mhbart", tmp_path, mhbart_settings, {"data.true_rewrites": False})


@pytest.mark.slow
def test_rewrites_config_reports_the_rewrites_and_the_five_feature_classifier(
    mhbart_settings, tmp_path
):
    small = {"data.corpus": "smoke", "train.min_steps": 0}
    workdir = run_training("rewrites", tmp_path, mhbart_settings, small)
    metrics = json.loads((workdir / "metrics.json").read_text())
    expected = {"bleu_to_human_gain_interval", "chrf_to_human_after", "human_near_copy_rate"}
    assert expected < set(metrics["test"])
    assert metrics["test"]["auroc"] == metrics["alternatives"]["difference"]["test"]["auroc"]
    classifier = json.loads((workdir / "classifiers.json").read_text())["difference"]
    assert set(classifier["coefficients"]) == {"bleu_1", "bleu_2", "bleu_3", "bleu_4", "cosine"}
