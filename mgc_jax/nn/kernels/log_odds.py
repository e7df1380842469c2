"""The log-odds of target tokens, without materialising the logits of the whole vocabulary."""

import math

import jax
import jax.numpy as jnp

from mgc_jax.array_types import Array
from mgc_jax.nn.kernels.matmul import gather_rows, project
from mgc_jax.runtime import platform

_MAX_CPU_BLOCK_SIZE, _MAX_ACCELERATOR_BLOCK_SIZE = 2048, 8192  # vocabulary entries
_ALIGNMENT = 128


def compute_log_odds(hidden_ND: jax.Array, embeddings_VD: jax.Array, targets_N: Array) -> jax.Array:
    """Returns log(p / (1 - p)) of each target, which unlike log p separates near-certainties.

    It iterates over blocks of the vocabulary, so the largest weight is read only once.
    """
    vocab_size = len(embeddings_VD)
    max_block_size = _MAX_CPU_BLOCK_SIZE if platform.is_cpu() else _MAX_ACCELERATOR_BLOCK_SIZE
    block_count = math.ceil(vocab_size / max_block_size)
    block_size = min(math.ceil(vocab_size / block_count / _ALIGNMENT) * _ALIGNMENT, vocab_size)

    @jax.checkpoint
    def reduce_block(first_id: jax.Array) -> jax.Array:
        """Returns the log-sum-exp of the block's logits, without the target's."""
        start = jnp.minimum(first_id, vocab_size - block_size)  # the last block overlaps
        block_VD = jax.lax.dynamic_slice_in_dim(embeddings_VD, start, block_size)
        logits_NV = project(hidden_ND, block_VD).astype(jnp.float32)
        ids_1V = (start + jnp.arange(block_size))[None]
        mask_NV = (ids_1V >= first_id) & (ids_1V != targets_N[:, None])
        return jax.nn.logsumexp(jnp.where(mask_NV, logits_NV, -1e30), 1)

    target_logits_N = (hidden_ND.astype(jnp.float32) * gather_rows(embeddings_VD, targets_N)).sum(1)
    block_sums = jax.lax.map(reduce_block, jnp.arange(0, vocab_size, block_size))
    return target_logits_N - jax.nn.logsumexp(block_sums, 0)
