import jax
import numpy as np
import pytest
from scipy.special import log_expit

from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.text_windows import PackedWindows
from mgc_jax.methods.roberta.batching import collate_windows
from mgc_jax.methods.roberta.loss import compute_loss
from mgc_jax.text.records import make_pair

TEXTS = ["One.", "Two more.", "And three.", "Four at last."]


def compute_step_loss(loss_function, params, batch):
    return float(jax.jit(jax.vmap(loss_function, (None, 0, None)))(params, batch, None).sum())


def compute_cross_entropies(logits, labels):
    return -log_expit(np.where(labels, logits, -logits))


def collate_sequences(sequences, token_labels, pairs, shard_count=1):
    def pack_windows(plan):
        return PackedWindows(plan.build_batch(sequences), plan.scatter_to_slots(plan.start))

    lengths, labels = np.array([len(x) for x in sequences]), np.concatenate(token_labels)
    buckets = ShapeBuckets(allow_trim=False)
    return collate_windows(pack_windows, lengths, labels, np.array(pairs), 16, shard_count, buckets)


def test_ranking_loss_compares_a_rewrite_with_its_own_text_not_its_author(
    create_method, create_task
):
    method = create_method(300, ranking_loss=1, token_loss=0, false_positive_loss=0)
    documents = [*make_pair("a", *TEXTS[:2], "author"), *make_pair("b", *TEXTS[2:], "author")]
    task, logits = create_task(method, documents), method.predict_logits(TEXTS)
    batch, _ = task.batches.build_batch(0, 1)
    window_loss = compute_cross_entropies(logits, [0, 1, 0, 1]).mean()
    expected = window_loss - log_expit(logits[1::2] - logits[::2]).mean()
    actual = compute_step_loss(task.compute_loss, task.frozen | task.trainable, batch)
    assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("shard_count", [1, 2])
def test_mixed_window_counts_only_in_the_token_loss(create_method, shard_count):
    weights = dict(token_loss=0.5, ranking_loss=2.0, false_positive_loss=3.0)
    method = create_method(300, lora_rank=0, pooling="scan", exit_interval=0, **weights)
    sequences = list(np.arange(10, 34).reshape(4, 6))
    token_labels = [[0] * 6, [1] * 6, [0] * 6, [0, 0, 1, 1, 1, 1]]

    def run_model(params, inputs):
        return method.model.merge_params(params)(jax.tree.map(lambda x: x[0], inputs))

    params, run_model = method.params.trainable, jax.jit(run_model)
    alone = [collate_sequences([ids], [[0] * 6], [0]).inputs for ids in sequences]
    token_logits = np.array([run_model(params, x).token_logits_RT[0, :6] for x in alone])
    logits = token_logits.mean(axis=1)
    window_losses = compute_cross_entropies(logits[:3], [0, 1, 0])
    expected = (
        (window_losses + 3 * np.array([1, 0, 1]) * window_losses**2).mean()
        + 0.5 * compute_cross_entropies(token_logits, token_labels).mean()
        - 2 * log_expit(logits[1] - logits[0])
    )
    actual = compute_step_loss(
        lambda params, shard, key: compute_loss(method.model.merge_params(params), shard, key),
        params,
        collate_sequences(sequences, token_labels, [5, 5, 9, 9], shard_count),
    )
    assert actual == pytest.approx(expected, rel=1e-4)


def test_exit_head_trains_only_itself_and_the_layers_below_it(create_method):
    batch = collate_sequences(list(np.arange(10, 22).reshape(2, 6)), [[0] * 6, [1] * 6], [0, 0])
    shard = jax.tree.map(lambda x: x[0], batch)

    def compute_gradients(exit_interval):
        method = create_method(lora_rank=0, exit_interval=exit_interval)
        gradient = jax.grad(lambda x: compute_loss(method.model.merge_params(x), shard, None))
        return jax.jit(gradient)(method.params.trainable)

    actual, expected = compute_gradients(1), compute_gradients(0)
    assert np.abs(actual["exit_heads.0.fc1.weight"]).max() > 0
    below, above = (f"bert.transformer.layers.{index}.fc2.weight" for index in (0, 1))
    assert not np.allclose(actual[below], expected[below], rtol=1e-2, atol=0)
    for name in (above, "head.weight"):
        np.testing.assert_allclose(actual[name], expected[name], rtol=1e-4, atol=1e-9, err_msg=name)
