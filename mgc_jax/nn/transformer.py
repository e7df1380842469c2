"""The post-norm Transformer that BERT, BART and DTransformer share."""

import dataclasses
import functools
from typing import NamedTuple

import jax
from flax import nnx

from mgc_jax.array_types import Array
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.errors import UserError
from mgc_jax.nn.attention import Attention, KeyValues, build_segment_mask
from mgc_jax.nn.kernels.matmul import gather_rows
from mgc_jax.nn.layers import ACTIVATIONS, NO_DROPOUT, Dropout, LayerNorm, Linear, create_param


@dataclasses.dataclass(frozen=True)
class TransformerConfig:
    num_layers: int
    hidden_size: int
    num_heads: int
    intermediate_size: int
    num_position_embeddings: int
    position_offset: int = 0  # the row of position 0; RoBERTa and BART use 2
    activation: str = "gelu"
    layer_norm_eps: float = 1e-5

    @property
    def max_length(self) -> int:
        """The longest sequence, including its special tokens."""
        return self.num_position_embeddings - self.position_offset

    def require_length(self, length: int, setting: str) -> None:
        if length > self.max_length:
            raise UserError(
                f"config.model.{setting} is {length}, but the pretrained model has "
                f"{self.max_length} positions. Set it to at most {self.max_length}."
            )


class EncoderOutput(NamedTuple):
    """The sequences that cross-attention reads. Equal segment ids pair them with the queries."""

    hidden_ND: jax.Array
    batch: PackedBatch


class TransformerLayer(nnx.Module):
    def __init__(self, config: TransformerConfig, has_cross_attention: bool) -> None:
        attention_arguments = config.hidden_size, config.num_heads, config.layer_norm_eps
        self.attention = Attention(*attention_arguments)
        self.cross_attention = Attention(*attention_arguments) if has_cross_attention else None
        self.fc1 = Linear(config.hidden_size, config.intermediate_size)
        self.fc2 = Linear(config.intermediate_size, config.hidden_size)
        self.norm = LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.activation = config.activation

    def __call__(
        self,
        hidden_ND: jax.Array,
        batch: PackedBatch,
        self_key_values: KeyValues,
        cross_key_values: KeyValues | None,
        dropout: Dropout = NO_DROPOUT,
        output_indices: Array | None = None,
    ) -> jax.Array:
        hidden_ND = self.attention(hidden_ND, batch, self_key_values, dropout, output_indices)
        if self.cross_attention is not None and cross_key_values is not None:
            hidden_ND = self.cross_attention(hidden_ND, batch, cross_key_values, dropout)
        intermediate = ACTIVATIONS[self.activation](self.fc1(hidden_ND))
        return self.norm(hidden_ND + dropout(self.fc2(intermediate)))


def _apply_layer(
    layer: TransformerLayer,
    hidden_ND: jax.Array,
    batch: PackedBatch,
    mask_RTT: Array,
    cross_key_values: KeyValues | None,
    output_indices: Array | None,
    dropout: Dropout = NO_DROPOUT,
) -> jax.Array:
    key_values = layer.attention.compute_key_values(hidden_ND, batch, mask_RTT)
    return layer(hidden_ND, batch, key_values, cross_key_values, dropout, output_indices)


# Layers of one shape share a trace, which a new process must make even with a compilation cache.
_apply_layer_jitted = jax.jit(_apply_layer)


class Transformer(nnx.Module):
    """Learned position embeddings, a layer norm and a stack of layers."""

    def __init__(
        self,
        config: TransformerConfig,
        has_cross_attention: bool = False,
        is_causal: bool = False,
        remat: bool = False,
    ) -> None:
        self.position_embeddings = create_param(config.num_position_embeddings, config.hidden_size)
        self.norm = LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.layers = nnx.List(
            [TransformerLayer(config, has_cross_attention) for _ in range(config.num_layers)]
        )
        self.position_offset, self.is_causal, self.remat = config.position_offset, is_causal, remat

    def add_positions(self, embeddings_ND: jax.Array, batch: PackedBatch) -> jax.Array:
        rows_N = batch.unpad(batch.position_ids_RT) + self.position_offset
        return self.norm(embeddings_ND + gather_rows(self.position_embeddings[...], rows_N))

    def __call__(
        self,
        embeddings_ND: jax.Array,
        batch: PackedBatch,
        dropout: Dropout = NO_DROPOUT,
        encoder_output: EncoderOutput | None = None,
    ) -> list[jax.Array]:
        """Returns each layer's hidden states, [N, D]."""
        hidden_ND = dropout(self.add_positions(embeddings_ND, batch))
        return self.apply_layers(hidden_ND, batch, range(len(self.layers)), dropout, encoder_output)

    def apply_layers(
        self,
        hidden_ND: jax.Array,
        batch: PackedBatch,
        layer_indices: range,
        dropout: Dropout = NO_DROPOUT,
        encoder_output: EncoderOutput | None = None,
        output_indices: Array | None = None,
    ) -> list[jax.Array]:
        """Returns the hidden states after each of `layer_indices`, given the first's input.

        The last layer computes only the tokens at `output_indices`, if they are given.
        """
        mask_RTT = build_segment_mask(batch, batch)
        if self.is_causal:
            mask_RTT &= batch.position_ids_RT[:, :, None] >= batch.position_ids_RT[:, None, :]
        cross_mask_RTM = build_segment_mask(batch, encoder_output.batch) if encoder_output else None

        def apply(layer: TransformerLayer, hidden_ND: jax.Array) -> jax.Array:
            cross_key_values = None
            if layer.cross_attention and encoder_output and cross_mask_RTM is not None:
                cross_key_values = layer.cross_attention.compute_key_values(
                    *encoder_output, cross_mask_RTM
                )
            indices = output_indices if layer is self.layers[-1] else None
            arguments = layer, hidden_ND, batch, mask_RTT, cross_key_values, indices
            if dropout is NO_DROPOUT:
                return _apply_layer_jitted(*arguments)
            return _apply_layer(*arguments, dropout)

        hidden_states = []
        for index in layer_indices:
            apply_layer = functools.partial(apply, self.layers[index])
            hidden_ND = (jax.checkpoint(apply_layer) if self.remat else apply_layer)(hidden_ND)
            hidden_states.append(hidden_ND)
        return hidden_states
