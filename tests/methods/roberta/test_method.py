import json

import numpy as np
import pytest

from mgc_jax import UserError
from mgc_jax.artifacts.tensors import read_tensors
from tests.fakes import TEXTS, run_training


@pytest.mark.parametrize("pooling", ["first", "mean", "scan"])
def test_packed_batch_gives_the_logits_of_its_documents_alone(create_method, pooling):
    method, texts = (
        create_method(pooling=pooling),
        ["Hi.", "Oh, no.", " ".join(TEXTS[:5]), TEXTS[7]],
    )
    actual = method.predict_logits(texts)
    assert len(set(actual)) == len(texts)
    expected = [method.predict_logits([text])[0] for text in texts]
    np.testing.assert_allclose(actual, expected, atol=1e-7)


def test_extended_position_embeddings_do_not_change_a_short_text(create_method):
    plain, extended = create_method(), create_method(window_tokens=512)
    assert extended.params.trainable["bert.transformer.position_embeddings"].shape == (514, 16)
    short, long = ["Hi."], [" ".join(TEXTS[:8])]
    np.testing.assert_allclose(
        extended.predict_logits(short), plain.predict_logits(short), atol=1e-7
    )
    assert abs(extended.predict_logits(long) - plain.predict_logits(long)) > 1e-6


def test_sentence_logits_cover_the_text_and_belong_to_their_sentences(create_method):
    """Each of these sentences fills most of a window, so its logit depends on it alone."""
    method = create_method(300, pooling="scan", window_tokens=16)
    sentences = ["We had a hard day.", "The dog was not in.", "It was on the hill."]
    texts = [" ".join(sentences[i] for i in order) for order in ((0, 1, 2), (0, 2, 1))]
    first, second = method.predict_sentence_logits(texts)
    assert first.ends.tolist() == [texts[0].index(x) + len(x) for x in sentences]
    token_ids = method.preprocessor.tokenizer.encode(
        [sentences[0], *(f" {x}" for x in sentences[1:])]
    )
    assert first.token_counts.tolist() == [len(ids) for ids in token_ids]
    assert 7 < first.token_counts.min() <= first.token_counts.max() <= 14
    assert np.diff(np.sort(first.logits)).min() > 1e-3
    np.testing.assert_allclose(second.logits, first.logits[[0, 2, 1]], atol=1e-5)
    actual = [first.document_logit, second.document_logit]
    np.testing.assert_allclose(actual, method.predict_logits(texts), atol=1e-6)


def test_start_from_continues_from_the_parameters_of_a_finished_run(roberta, encoder, tmp_path):
    settings = {"model.encoder": encoder, "model.window_tokens": 128, "model.start_from": roberta}
    with pytest.raises(UserError, match=r"start_from=.*lora_down has shape \(16, 16\), expected"):
        run_training("smoke:roberta", tmp_path, settings, {"model.lora_rank": 2})
    one_step = {"train.epochs": 0.01, "train.learning_rate": 1e-9, "data.use_test": False}
    run_training("smoke:roberta", tmp_path, settings, one_step, {"model.exit_interval": 1})
    before, after = (read_tensors(run / "network.safetensors") for run in (roberta, tmp_path))
    np.testing.assert_allclose(after["head.weight"], before["head.weight"], atol=1e-6)
    assert "exit_heads.0.fc1.weight" in after.keys() - before.keys()
    assert "test" not in json.loads((tmp_path / "metrics.json").read_text())
