"""Packs windows with a label for each token into training batches."""

from collections.abc import Callable

import numpy as np

from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.packing import PackingPlan, assign_shards, pack_sequences
from mgc_jax.batching.segments import compute_offsets
from mgc_jax.batching.text_windows import PackedWindows, get_row_width
from mgc_jax.methods.roberta.loss import TrainingBatch


def collate_windows(
    pack: Callable[[PackingPlan], PackedWindows],
    lengths: np.ndarray,
    token_labels: np.ndarray,
    pairs: np.ndarray,
    max_width: int,
    shard_count: int,
    buckets: ShapeBuckets,
) -> TrainingBatch:
    """Builds a batch in which the windows of a pair share a shard.

    Args:
        pack: Writes the windows' tokens at the planned positions.
        lengths: The token count of each window, including its special tokens.
        token_labels: The label of every token, window after window.
        pairs: Equal for the windows of a human text and of its machine counterparts.
        max_width: The maximum length of a row.
        shard_count: The number of devices times the number of accumulation passes.
        buckets: The shapes that a shard may have.
    """
    pairs = np.unique(pairs, return_inverse=True)[1]
    shards = assign_shards(np.bincount(pairs, lengths), shard_count)[pairs]
    plan = pack_sequences(lengths, shards, shard_count, get_row_width(lengths, max_width), buckets)
    inputs = pack(plan)

    labels = np.add.reduceat(token_labels, compute_offsets(lengths)[:-1], dtype=int) / lengths
    is_human, is_machine = labels == 0, labels == 1
    is_unmixed = is_human | is_machine
    ranked_count = int(np.bincount(pairs, is_human) @ np.bincount(pairs, is_machine))
    token_weights = np.full(len(token_labels), 1 / len(token_labels), np.float32)
    window_weights = is_unmixed / max(is_unmixed.sum(), 1)
    return TrainingBatch(
        inputs=inputs._replace(tokens=inputs.tokens.with_unpadding(buckets)),
        token_labels_RT=plan.scatter_to_tokens(token_labels.astype(np.float32), lengths),
        token_weights_RT=plan.scatter_to_tokens(token_weights, lengths),
        labels_S=plan.scatter_to_slots(labels.astype(np.float32)),
        window_weights_S=plan.scatter_to_slots(window_weights.astype(np.float32)),
        pair_ids_S=plan.scatter_to_slots(np.where(is_unmixed, pairs + 1, 0)),
        pair_weight=np.full(shard_count, 1 / max(ranked_count, 1), np.float32),
    )
