"""BART, with a key-value cache for decoding."""

import dataclasses
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from mgc_jax.array_types import Array
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.errors import UserError
from mgc_jax.nn import lora
from mgc_jax.nn.attention import KeyValues
from mgc_jax.nn.hub import HubConfig
from mgc_jax.nn.hub_names import HubNames, get_bart_names
from mgc_jax.nn.kernels.matmul import gather_rows, project
from mgc_jax.nn.layers import ACTIVATIONS, NO_DROPOUT, Dropout, create_param
from mgc_jax.nn.transformer import EncoderOutput, Transformer, TransformerConfig

_POSITION_OFFSET = 2

type Cache = list[tuple[jax.Array, jax.Array]]  # each decoder layer's keys and values, [R, H, M, E]


@dataclasses.dataclass(frozen=True)
class BartConfig:
    encoder: TransformerConfig
    decoder: TransformerConfig
    vocab_size: int
    bos_id: int
    eos_id: int  # also the decoder's start token
    pad_id: int

    @classmethod
    def from_hub(cls, config: HubConfig) -> Self:
        activation = config.get("activation_function", "gelu")
        if config.get("scale_embedding") or activation not in ACTIVATIONS:
            raise UserError("Name a BART with unscaled embeddings and gelu, such as bart-base.")

        def build_stack_config(stack: str) -> TransformerConfig:
            return TransformerConfig(
                num_layers=config[f"{stack}_layers"],
                hidden_size=config["d_model"],
                num_heads=config[f"{stack}_attention_heads"],
                intermediate_size=config[f"{stack}_ffn_dim"],
                num_position_embeddings=config["max_position_embeddings"] + _POSITION_OFFSET,
                position_offset=_POSITION_OFFSET,
                activation=activation,
            )

        return cls(
            build_stack_config("encoder"),
            build_stack_config("decoder"),
            config["vocab_size"],
            config["bos_token_id"],
            config["eos_token_id"],
            config["pad_token_id"],
        )

    @property
    def max_length(self) -> int:
        return self.decoder.max_length

    def get_hub_names(self) -> HubNames:
        return get_bart_names(self.encoder.num_layers, self.decoder.num_layers)

    def add_special_tokens(self, tokens: np.ndarray) -> np.ndarray:
        return np.concatenate([[self.bos_id], tokens, [self.eos_id]])


class CacheIndices(NamedTuple):
    write_indices_RT: jax.Array  # the cache slot of each new token
    mask_RTM: jax.Array  # the cache slots that each new token attends to


class Bart(nnx.Module):
    def __init__(self, config: BartConfig, lora_rank: int = 0, remat: bool = False) -> None:
        self.token_embeddings = create_param(config.vocab_size, config.encoder.hidden_size)
        self.encoder = Transformer(config.encoder, remat=remat)
        self.decoder = Transformer(
            config.decoder, has_cross_attention=True, is_causal=True, remat=remat
        )
        self.config = config
        lora.add_adapters(self, lora_rank)

    def encode(self, sources: PackedBatch, dropout: Dropout = NO_DROPOUT) -> EncoderOutput:
        embeddings_ND = self._embed(sources.unpad(sources.input_ids_RT))
        return EncoderOutput(self.encoder(embeddings_ND, sources, dropout)[-1], sources)

    def decode(
        self, targets: PackedBatch, encoder_output: EncoderOutput, dropout: Dropout = NO_DROPOUT
    ) -> jax.Array:
        """Returns the teacher-forced states, [N, D], from which each target is predicted."""
        shifted_RT = jnp.roll(targets.input_ids_RT, 1, axis=1)
        input_ids_RT = jnp.where(targets.position_ids_RT == 0, self.config.eos_id, shifted_RT)
        embeddings_ND = self._embed(targets.unpad(input_ids_RT))
        return self.decoder(embeddings_ND, targets, dropout, encoder_output)[-1]

    def compute_logits(self, hidden: jax.Array) -> jax.Array:
        return project(hidden, self.token_embeddings[...])

    def compute_cross_attention_cache(
        self, input_ids_RT: jax.Array, lengths_R: jax.Array
    ) -> list[KeyValues]:
        """Encodes one padded source per row, and returns each decoder layer's keys and values."""
        position_ids_RT = jnp.broadcast_to(jnp.arange(input_ids_RT.shape[1]), input_ids_RT.shape)
        mask_RT = position_ids_RT < lengths_R[:, None]
        encoder_output = self.encode(PackedBatch(input_ids_RT, position_ids_RT, mask_RT))
        return [
            layer.cross_attention.compute_key_values(*encoder_output, mask_RT[:, None])
            for layer in self.decoder.layers
            if layer.cross_attention
        ]

    def init_cache(self, row_count: int, slot_count: int) -> Cache:
        decoder = self.config.decoder
        shape = row_count, decoder.num_heads, slot_count, decoder.hidden_size // decoder.num_heads
        zeros = jnp.zeros(shape, self.token_embeddings[...].dtype)
        return [(zeros, zeros)] * decoder.num_layers

    def decode_step(
        self,
        input_ids_RT: jax.Array,
        position_ids_RT: jax.Array,
        indices: CacheIndices,
        cache: Cache,
        cross_attention_cache: list[KeyValues],
    ) -> tuple[jax.Array, Cache]:
        """Returns the logits [R, T, V] after each new token, and the cache that includes them."""
        position_ids_RT = jnp.minimum(position_ids_RT, self.config.max_length - 1)
        batch = PackedBatch(input_ids_RT, position_ids_RT, jnp.ones_like(input_ids_RT))
        embeddings_ND = self.token_embeddings[...][batch.unpad(input_ids_RT)]
        hidden_ND = self.decoder.add_positions(embeddings_ND, batch)
        slots = jnp.arange(len(input_ids_RT))[:, None], slice(None), indices.write_indices_RT
        new_cache = []
        for layer, (keys, values), cross_key_values in zip(
            self.decoder.layers, cache, cross_attention_cache, strict=True
        ):
            new = layer.attention.compute_key_values(hidden_ND, batch, indices.mask_RTM)
            keys = keys.at[slots].set(new.keys_RHME.swapaxes(1, 2), mode="drop")
            values = values.at[slots].set(new.values_RHME.swapaxes(1, 2), mode="drop")
            key_values = KeyValues(keys, values, indices.mask_RTM)
            hidden_ND = layer(hidden_ND, batch, key_values, cross_key_values)
            new_cache.append((keys, values))
        return batch.repad(self.compute_logits(hidden_ND)), new_cache

    def _embed(self, input_ids_N: Array) -> jax.Array:
        return gather_rows(self.token_embeddings[...], input_ids_N)
