"""Multi-head attention over packed sequences."""

from typing import NamedTuple

import jax
from flax import nnx

from mgc_jax.array_types import Array
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.nn.kernels.attention import attend
from mgc_jax.nn.kernels.matmul import gather_rows
from mgc_jax.nn.layers import Dropout, LayerNorm, Linear


class KeyValues(NamedTuple):
    keys_RHME: jax.Array
    values_RHME: jax.Array
    mask_RTM: Array  # true where query T may attend to key M


def build_segment_mask(queries: PackedBatch, keys: PackedBatch) -> Array:
    """Returns the [R, T, M] mask that keeps packed sequences from attending to each other."""
    return queries.segment_ids_RT[:, :, None] == keys.segment_ids_RT[:, None, :]


def split_heads(x_ND: jax.Array, batch: PackedBatch, num_heads: int) -> jax.Array:
    """Converts [N, D] to [R, H, T, E]."""
    x_RTD = batch.repad(x_ND)
    return x_RTD.reshape(*x_RTD.shape[:2], num_heads, -1).swapaxes(1, 2)


def merge_heads(x_RTHE: jax.Array, batch: PackedBatch) -> jax.Array:
    """Converts [R, T, H, E] to [N, D]."""
    x_NHE = batch.unpad(x_RTHE)
    return x_NHE.reshape(x_NHE.shape[0], x_NHE.shape[1] * x_NHE.shape[2])


class Attention(nnx.Module):
    """Attention with its residual connection and post-norm."""

    def __init__(self, hidden_size: int, num_heads: int, layer_norm_eps: float) -> None:
        self.query = Linear(hidden_size, hidden_size)
        self.key = Linear(hidden_size, hidden_size)
        self.value = Linear(hidden_size, hidden_size)
        self.output = Linear(hidden_size, hidden_size)
        self.norm = LayerNorm(hidden_size, layer_norm_eps)
        self.num_heads = num_heads

    def compute_key_values(
        self, hidden_ND: jax.Array, batch: PackedBatch, mask_RTM: Array
    ) -> KeyValues:
        keys_RHME = split_heads(self.key(hidden_ND), batch, self.num_heads)
        values_RHME = split_heads(self.value(hidden_ND), batch, self.num_heads)
        return KeyValues(keys_RHME, values_RHME, mask_RTM)

    def __call__(
        self,
        hidden_ND: jax.Array,
        batch: PackedBatch,
        key_values: KeyValues,
        dropout: Dropout,
        output_indices: Array | None = None,
    ) -> jax.Array:
        """Returns the new states of all N tokens, or only of those at `output_indices`."""
        queries_RHTE = split_heads(self.query(hidden_ND), batch, self.num_heads)
        context_ND = merge_heads(attend(queries_RHTE, *key_values), batch)
        if output_indices is not None:
            hidden_ND = gather_rows(hidden_ND, output_indices)
            context_ND = gather_rows(context_ND, output_indices)
        return self.norm(hidden_ND + dropout(self.output(context_ND)))
