"""An encoder with a classification head, in the forms that `transformers` gives it."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
from flax import nnx

from mgc_jax.array_types import Array
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.nn.bert import Bert, BertConfig, require_activation
from mgc_jax.nn.hub import HubConfig
from mgc_jax.nn.hub_names import HubNames, get_classifier_head_names
from mgc_jax.nn.layers import ACTIVATIONS, NO_DROPOUT, Dropout, LayerNorm, Linear


@dataclasses.dataclass(frozen=True)
class HeadConfig:
    """The defaults are BERT's head, which is also the head that a run trains on any encoder."""

    model_type: str = "bert"
    use_mean_pooling: bool = False
    pooler_has_bias: bool = True
    activation: str = "tanh"
    has_norm: bool = False

    @classmethod
    def from_hub(cls, config: HubConfig) -> Self:
        match model_type := config["model_type"]:
            case "distilbert":
                return cls(model_type, activation="relu")
            case "modernbert":
                return cls(
                    model_type,
                    use_mean_pooling=config.get("classifier_pooling") == "mean",
                    pooler_has_bias=config.get("classifier_bias", False),
                    activation=require_activation(config.get("classifier_activation", "gelu")),
                    has_norm=True,
                )
            case _:
                return cls(model_type)

    def get_hub_names(self) -> HubNames:
        return get_classifier_head_names(self.model_type, self.pooler_has_bias)


_DEFAULT_HEAD = HeadConfig()


class SequenceClassifier(nnx.Module):
    def __init__(
        self,
        config: BertConfig,
        num_classes: int,
        lora_rank: int = 0,
        head: HeadConfig = _DEFAULT_HEAD,
    ) -> None:
        hidden_size, epsilon = config.transformer.hidden_size, config.transformer.layer_norm_eps
        self.bert = Bert(config, lora_rank)
        self.pooler = Linear(hidden_size, hidden_size, head.pooler_has_bias)
        self.norm = LayerNorm(hidden_size, epsilon, use_bias=False) if head.has_norm else None
        self.head = Linear(hidden_size, num_classes)
        self.use_mean_pooling, self.activation = head.use_mean_pooling, head.activation

    def __call__(
        self, batch: PackedBatch, flat_indices_S: Array, dropout: Dropout = NO_DROPOUT
    ) -> jax.Array:
        """Returns logits [S, C] from the state at one position of each sequence, or their mean."""
        if self.use_mean_pooling:
            pooled_SD = _average_sequences(self.bert(batch, dropout)[-1], batch, flat_indices_S)
        else:
            pooled_SD = self.bert.encode_positions(batch, flat_indices_S, dropout)
        pooled_SD = ACTIVATIONS[self.activation](self.pooler(pooled_SD))
        if self.norm is not None:
            pooled_SD = self.norm(pooled_SD)
        return self.head(dropout(pooled_SD))


def _average_sequences(
    hidden_ND: jax.Array, batch: PackedBatch, flat_indices_S: Array
) -> jax.Array:
    """Returns the mean state of the sequence that contains each of `flat_indices_S`."""
    segment_ids_S = jnp.ravel(batch.segment_ids_RT)[flat_indices_S]
    mask_SN = segment_ids_S[:, None] == batch.unpad(batch.segment_ids_RT)[None, :]
    totals_SD = mask_SN.astype(jnp.float32) @ hidden_ND.astype(jnp.float32)
    return (totals_SD / jnp.maximum(mask_SN.sum(axis=1, keepdims=True), 1)).astype(hidden_ND.dtype)
