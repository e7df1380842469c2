"""The loss of `:roberta`: on windows, on tokens, and on the order within each pair."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from optax import sigmoid_binary_cross_entropy

from mgc_jax.array_types import Array
from mgc_jax.batching.text_windows import PackedWindows
from mgc_jax.methods.roberta.model import WindowClassifier
from mgc_jax.nn.layers import Dropout

_EXIT_LOSS_WEIGHT = 0.1  # keeps the exit heads from dominating the clipped gradient norm


class TrainingBatch(NamedTuple):
    """Each kind of weight sums to 1 over all shards of a step."""

    inputs: PackedWindows
    token_labels_RT: Array
    token_weights_RT: Array
    labels_S: Array
    window_weights_S: Array  # 0 for a window with both classes, and for unused slots
    pair_ids_S: Array  # 0 for the same windows
    pair_weight: Array  # of each machine window and human window with equal pair ids


def compute_loss(model: WindowClassifier, batch: TrainingBatch, key: jax.Array) -> jax.Array:
    config = model.config
    output = model(batch.inputs, Dropout(config.dropout, key))

    def compute_token_loss(logits_RT: jax.Array) -> jax.Array:
        losses_RT = sigmoid_binary_cross_entropy(logits_RT, batch.token_labels_RT)
        return (losses_RT * batch.token_weights_RT).sum()

    logits_S = output.window_logits_S
    losses_S = sigmoid_binary_cross_entropy(logits_S, batch.labels_S)
    # The square concentrates the gradient on the human windows that score highest.
    losses_S += config.false_positive_loss * (1 - batch.labels_S) * losses_S**2
    is_pair_SS = (batch.pair_ids_S[:, None] == batch.pair_ids_S[None]) & (batch.pair_ids_S > 0)[
        None
    ]
    is_ranked_SS = is_pair_SS & (batch.labels_S[:, None] > batch.labels_S[None])
    ranking_losses_SS = jnp.where(
        is_ranked_SS, jax.nn.softplus(logits_S[None] - logits_S[:, None]), 0
    )
    return (
        (losses_S * batch.window_weights_S).sum()
        + config.token_loss * compute_token_loss(output.token_logits_RT)
        + config.ranking_loss * batch.pair_weight * ranking_losses_SS.sum()
        + _EXIT_LOSS_WEIGHT * sum(map(compute_token_loss, output.exit_logits_RT))
    )
