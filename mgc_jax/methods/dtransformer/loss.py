"""DTransformer's training targets and loss."""

from typing import NamedTuple

import jax
import numpy as np
from optax import sigmoid_binary_cross_entropy

from mgc_jax.array_types import Array
from mgc_jax.methods.dtransformer.model import DTransformer, PackedSentences
from mgc_jax.nn.layers import Dropout


class TrainingBatch(NamedTuple):
    """Each kind of weight sums to 1 over all shards of a step."""

    inputs: PackedSentences
    labels_S: Array
    document_weights_S: Array  # non-zero at the first sentence of each document
    sentence_weights_S: Array


def add_targets(inputs: PackedSentences, document_labels: np.ndarray) -> TrainingBatch:
    is_sentence_S = np.asarray(inputs.document_ids_S > 0)
    is_first_S = is_sentence_S & np.asarray(inputs.position_ids_S == 0)
    return TrainingBatch(
        inputs,
        document_labels[inputs.document_ids_S - 1].astype(np.float32),
        (is_first_S / is_first_S.sum()).astype(np.float32),
        (is_sentence_S / is_sentence_S.sum()).astype(np.float32),
    )


def compute_loss(model: DTransformer, batch: TrainingBatch, key: jax.Array) -> jax.Array:
    output = model(batch.inputs, Dropout(model.config.dropout, key))
    document_losses_S = sigmoid_binary_cross_entropy(output.document_logits_S, batch.labels_S)
    sentence_losses_S = sigmoid_binary_cross_entropy(output.sentence_logits_S, batch.labels_S)
    document_loss = (document_losses_S * batch.document_weights_S).sum()
    sentence_loss = (sentence_losses_S * batch.sentence_weights_S).sum()
    return document_loss + model.config.sentence_loss * sentence_loss
