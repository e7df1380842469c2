"""An encoder that gives a logit to each window of running text, and to each of its tokens."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from mgc_jax.array_types import Params
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.text_windows import PackedWindows
from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.nn.bert import Bert, BertConfig
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.layers import ACTIVATIONS, NO_DROPOUT, Dropout, Linear

_EXIT_HIDDEN_SIZE = 64
_POSITION_EMBEDDINGS = "bert.transformer.position_embeddings"


class WindowOutput(NamedTuple):
    window_logits_S: jax.Array
    token_logits_RT: jax.Array  # with `pooling=first`, each token has its window's logit
    exit_logits_RT: list[jax.Array]  # the token logits of each exit head

    def stack_head_logits(self) -> jax.Array:
        """Returns every head's token logits, [R, T, H], with the final head's last."""
        return jnp.stack([*self.exit_logits_RT, self.token_logits_RT], axis=-1)


class ExitHead(nnx.Module):
    """A token classifier on a lower layer."""

    def __init__(self, hidden_size: int) -> None:
        self.fc1 = Linear(hidden_size, _EXIT_HIDDEN_SIZE)
        self.fc2 = Linear(_EXIT_HIDDEN_SIZE, 1)

    def __call__(self, hidden_ND: jax.Array) -> jax.Array:
        intermediate = ACTIVATIONS["gelu"](self.fc1(hidden_ND))
        return self.fc2(intermediate)[:, 0].astype(jnp.float32)


def list_stages(encoder: BertConfig, config: RobertaConfig) -> list[range]:
    """Returns the indices of the layers before each exit head, and before the final head."""
    num_layers = encoder.transformer.num_layers
    interval = config.exit_interval or num_layers
    return [range(x, min(x + interval, num_layers)) for x in range(0, num_layers, interval)]


class WindowClassifier(nnx.Module):
    def __init__(self, encoder: BertConfig, config: RobertaConfig, lora_rank: int = 0) -> None:
        hidden_size = encoder.transformer.hidden_size
        self.bert = Bert(encoder, lora_rank)
        self.pooler = Linear(hidden_size, hidden_size)
        self.head = Linear(hidden_size, 1)
        self.stages = tuple(list_stages(encoder, config))
        self.exit_heads = nnx.List([ExitHead(hidden_size) for _ in self.stages[:-1]])
        self.config = config

    def __call__(self, batch: PackedWindows, dropout: Dropout = NO_DROPOUT) -> WindowOutput:
        tokens = batch.tokens
        slots_RT = tokens.segment_ids_RT - 1  # -1 for padding, which `segment_sum` drops
        if self.config.pooling == "first":
            hidden_SD = self.bert.encode_positions(tokens, batch.starts_S, dropout)
            window_logits_S = self._classify(hidden_SD, dropout)
            return WindowOutput(window_logits_S, window_logits_S[slots_RT], [])

        hidden_states = self.bert(tokens, dropout)
        token_logits_RT = tokens.repad(self._classify(hidden_states[-1], dropout))
        exit_logits_RT = [
            tokens.repad(head(self.bert.normalise_lower_layer(hidden_states[stage[-1]])))
            for stage, head in zip(self.stages[:-1], self.exit_heads, strict=True)
        ]
        slots, slot_count = slots_RT.ravel(), len(batch.starts_S)
        totals_S = jax.ops.segment_sum(token_logits_RT.ravel(), slots, slot_count)
        counts_S = jax.ops.segment_sum(jnp.ones(len(slots)), slots, slot_count)
        return WindowOutput(totals_S / jnp.maximum(counts_S, 1), token_logits_RT, exit_logits_RT)

    def run_stage(
        self, index: int, hidden_ND: jax.Array | None, tokens: PackedBatch
    ) -> tuple[jax.Array, jax.Array]:
        """Runs the layers up to exit head `index`, or after the last one up to the final head.

        Returns that head's token logits, [N], and the hidden states that the next stage takes.
        """
        hidden_ND = self.bert.apply_layers(hidden_ND, tokens, self.stages[index])
        if index < len(self.exit_heads):
            return self.exit_heads[index](self.bert.normalise_lower_layer(hidden_ND)), hidden_ND
        return self._classify(hidden_ND, NO_DROPOUT), hidden_ND

    def _classify(self, hidden: jax.Array, dropout: Dropout) -> jax.Array:
        return self.head(dropout(jnp.tanh(self.pooler(hidden))))[:, 0].astype(jnp.float32)


def extend_position_embeddings(
    encoder: BertConfig, base: Pretrained, length: int
) -> tuple[BertConfig, Params]:
    """Returns an encoder that fits `length` tokens, and its new position embeddings if any.

    The learned rows repeat, so a text that already fitted gets the same hidden states.
    """
    if encoder.has_rotary_positions:
        encoder.transformer.require_length(length, "window_tokens")
    if length <= encoder.transformer.max_length:
        return encoder, {}
    names = {_POSITION_EMBEDDINGS: encoder.get_hub_names()[_POSITION_EMBEDDINGS]}
    table, offset = (
        base.load_params(names)[_POSITION_EMBEDDINGS],
        encoder.transformer.position_offset,
    )
    table = np.concatenate([table[:offset], np.resize(table[offset:], (length, table.shape[1]))])
    transformer = dataclasses.replace(encoder.transformer, num_position_embeddings=len(table))
    return dataclasses.replace(encoder, transformer=transformer), {_POSITION_EMBEDDINGS: table}
