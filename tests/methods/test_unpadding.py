"""Skipping the padding changes no loss, gradient or score."""

import jax
import numpy as np
import pytest

from mgc_jax.batching import packed_batch
from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from mgc_jax.methods.mhbart import loss as mhbart_loss
from mgc_jax.methods.mhbart.batching import PairBatcher
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.methods.mhbart.method import MhBartMethod
from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.text.records import make_pair

TEXTS = [
    "The bus came late, and in the rain.",
    "It rained.",
    "Go home!",
    "You may all go home now.",
]


@pytest.fixture
def roberta_step(encoder, initialise_method, create_task):
    """The parameters, the loss and a function that builds a batch of two shards."""
    config = RobertaConfig(str(encoder), window_tokens=64, lora_rank=0)
    documents = [*make_pair("a", *TEXTS[:2]), *make_pair("b", *TEXTS[2:])]
    task = create_task(initialise_method(RobertaMethod, config), documents)
    return task.trainable, task.compute_loss, lambda: task.batches.build_batch(0, 2)[0]


@pytest.fixture
def mhbart_step(bart, initialise_method):
    config = MhBartConfig(str(bart), window_tokens=64, lora_rank=0, pack=False)
    method = initialise_method(MhBartMethod, config)
    documents, generator = method.preprocessor.tokenize_texts(TEXTS), method.generator
    batcher = PairBatcher(documents, [(1, 0), (3, 2)], config, generator.config, ShapeBuckets())

    def compute_loss(params, shard, key):
        return mhbart_loss.compute_loss(generator.model.merge_params(params), shard, config, key)

    return method.params.trainable, compute_loss, lambda: batcher.collate(np.arange(2), 2)


@pytest.mark.parametrize(
    "step_fixture", ["roberta_step", pytest.param("mhbart_step", marks=pytest.mark.slow)]
)
def test_unpadded_step_equals_the_padded_step(step_fixture, request, monkeypatch):
    params, compute_loss, build_batch = request.getfixturevalue(step_fixture)

    def run_step(max_unpadded_fraction):
        monkeypatch.setattr(packed_batch, "_MAX_UNPADDED_FRACTION", max_unpadded_fraction)
        batch = build_batch()

        def compute_total_loss(params):
            return jax.vmap(compute_loss, (None, 0, None))(params, batch, None).sum()

        return len(jax.tree.leaves(batch)), jax.jit(jax.value_and_grad(compute_total_loss))(params)

    (unpadded_leaf_count, actual), (padded_leaf_count, expected) = run_step(0.9), run_step(0)
    assert unpadded_leaf_count > padded_leaf_count
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-3, 1e-5), actual, expected)


@pytest.mark.parametrize("name", ["roberta", "dtransformer", "mhbart"])
def test_unpadded_logits_equal_the_padded_logits(
    name, encoder, bart, initialise_method, monkeypatch
):
    method_class, config = {
        "roberta": (RobertaMethod, RobertaConfig(str(encoder), window_tokens=64)),
        "dtransformer": (DTransformerMethod, DTransformerConfig("", 1, 0, codes="none")),
        "mhbart": (MhBartMethod, MhBartConfig(str(bart), window_tokens=64)),
    }[name]
    method = initialise_method(method_class, config, TEXTS)
    documents = method.preprocessor.tokenize_texts(TEXTS[:2])
    is_unpadded, unpad = [], packed_batch.PackedBatch.unpad
    monkeypatch.setattr(
        packed_batch.PackedBatch,
        "unpad",
        lambda batch, x: is_unpadded.append(batch.indices is not None) or unpad(batch, x),
    )

    def predict_logits(max_unpadded_fraction):
        monkeypatch.setattr(packed_batch, "_MAX_UNPADDED_FRACTION", max_unpadded_fraction)
        if name == "mhbart":
            log_odds = method.generator.predict_copy_log_odds(method.inference_params, documents)
            return np.concatenate(log_odds)
        return method.predict_tokenized(documents)

    expected = predict_logits(0)
    assert not any(is_unpadded)
    np.testing.assert_allclose(predict_logits(1), expected, atol=1e-4)
    assert any(is_unpadded)
