"""ModernBERT's stack: pre-norm, rotary positions, local attention and a gated feed-forward."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from mgc_jax.array_types import Array
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.nn.attention import build_segment_mask, merge_heads, split_heads
from mgc_jax.nn.kernels.attention import attend
from mgc_jax.nn.kernels.matmul import gather_rows
from mgc_jax.nn.layers import ACTIVATIONS, NO_DROPOUT, Dropout, LayerNorm, Linear
from mgc_jax.nn.transformer import TransformerConfig


@dataclasses.dataclass(frozen=True)
class AttentionPattern:
    """How one layer's attention depends on the positions."""

    rope_theta: float  # the base of the rotary frequencies
    max_distance: int | None  # between a query and its keys; None is global attention


class _AttentionInputs(NamedTuple):
    """What the layers with one `AttentionPattern` share."""

    mask_RTT: Array
    cosines_R1TE: jax.Array
    sines_R1TE: jax.Array

    def rotate(self, x_RHTE: jax.Array) -> jax.Array:
        """Rotates the pair of features (i, i + E / 2) by the position times frequency i."""
        first_half, second_half = jnp.split(x_RHTE, 2, axis=-1)
        swapped_RHTE = jnp.concatenate([-second_half, first_half], axis=-1)
        return (x_RHTE * self.cosines_R1TE + swapped_RHTE * self.sines_R1TE).astype(x_RHTE.dtype)


def _build_attention_inputs(
    pattern: AttentionPattern, batch: PackedBatch, head_size: int
) -> _AttentionInputs:
    positions_RT, mask_RTT = jnp.asarray(batch.position_ids_RT), build_segment_mask(batch, batch)
    if pattern.max_distance is not None:
        distances_RTT = jnp.abs(positions_RT[:, :, None] - positions_RT[:, None, :])
        mask_RTT &= distances_RTT <= pattern.max_distance
    frequencies = pattern.rope_theta ** -(np.arange(0, head_size, 2) / head_size)
    frequencies_111E = np.tile(frequencies, (1, 1, 1, 2)).astype(np.float32)
    angles_R1TE = positions_RT[:, None, :, None].astype(jnp.float32) * frequencies_111E
    return _AttentionInputs(mask_RTT, jnp.cos(angles_R1TE), jnp.sin(angles_R1TE))


class ModernBertLayer(nnx.Module):
    def __init__(self, config: TransformerConfig, is_first: bool) -> None:
        hidden_size, epsilon = config.hidden_size, config.layer_norm_eps
        # The first layer's input is already normalised.
        self.attention_norm = None if is_first else LayerNorm(hidden_size, epsilon, use_bias=False)
        self.query_key_value = Linear(hidden_size, 3 * hidden_size, use_bias=False)
        self.attention_output = Linear(hidden_size, hidden_size, use_bias=False)
        self.feed_forward_norm = LayerNorm(hidden_size, epsilon, use_bias=False)
        self.fc1 = Linear(hidden_size, 2 * config.intermediate_size, use_bias=False)
        self.fc2 = Linear(config.intermediate_size, hidden_size, use_bias=False)
        self.num_heads, self.activation = config.num_heads, config.activation

    def __call__(
        self,
        hidden_ND: jax.Array,
        batch: PackedBatch,
        inputs: _AttentionInputs,
        output_indices: Array | None,
        dropout: Dropout = NO_DROPOUT,
    ) -> jax.Array:
        """Returns the new states of all N tokens, or only of those at `output_indices`."""
        normalised_ND = hidden_ND if self.attention_norm is None else self.attention_norm(hidden_ND)
        projections = jnp.split(self.query_key_value(normalised_ND), 3, axis=-1)
        queries, keys, values = (split_heads(x, batch, self.num_heads) for x in projections)
        context_RTHE = attend(inputs.rotate(queries), inputs.rotate(keys), values, inputs.mask_RTT)
        context_ND = merge_heads(context_RTHE, batch)
        if output_indices is not None:
            hidden_ND = gather_rows(hidden_ND, output_indices)
            context_ND = gather_rows(context_ND, output_indices)
        hidden_ND += dropout(self.attention_output(context_ND))
        intermediate, gate = jnp.split(self.fc1(self.feed_forward_norm(hidden_ND)), 2, axis=-1)
        return hidden_ND + dropout(self.fc2(ACTIVATIONS[self.activation](intermediate) * gate))


_apply_layer_jitted = jax.jit(ModernBertLayer.__call__)  # layers of one shape share a trace


class ModernBertStack(nnx.Module):
    """Has the methods of `Transformer` that `Bert` calls."""

    def __init__(self, config: TransformerConfig, patterns: tuple[AttentionPattern, ...]) -> None:
        self.norm = LayerNorm(config.hidden_size, config.layer_norm_eps, use_bias=False)
        self.layers = nnx.List([ModernBertLayer(config, i == 0) for i in range(config.num_layers)])
        self.final_norm = LayerNorm(config.hidden_size, config.layer_norm_eps, use_bias=False)
        self.patterns, self.head_size = patterns, config.hidden_size // config.num_heads

    def add_positions(self, embeddings_ND: jax.Array, batch: PackedBatch) -> jax.Array:
        """Only normalises, since the positions enter through attention."""
        return self.norm(embeddings_ND)

    def apply_layers(
        self,
        hidden_ND: jax.Array,
        batch: PackedBatch,
        layer_indices: range,
        dropout: Dropout = NO_DROPOUT,
        output_indices: Array | None = None,
    ) -> list[jax.Array]:
        """Returns the states after each of `layer_indices`. The last layer's are normalised."""
        inputs: dict[AttentionPattern, _AttentionInputs] = {}
        hidden_states = []
        for index in layer_indices:
            layer, pattern = self.layers[index], self.patterns[index]
            if pattern not in inputs:
                inputs[pattern] = _build_attention_inputs(pattern, batch, self.head_size)
            is_last = index == len(self.layers) - 1
            arguments = hidden_ND, batch, inputs[pattern], output_indices if is_last else None
            if dropout is NO_DROPOUT:
                hidden_ND = _apply_layer_jitted(layer, *arguments)
            else:
                hidden_ND = layer(*arguments, dropout)
            hidden_states.append(self.final_norm(hidden_ND) if is_last else hidden_ND)
        return hidden_states
