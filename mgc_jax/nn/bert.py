"""The pretrained encoders: BERT, RoBERTa, XLM-R, DistilBERT and ModernBERT."""

import dataclasses
from typing import Self

import jax
from flax import nnx

from mgc_jax.array_types import Array
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.errors import UserError
from mgc_jax.nn import lora
from mgc_jax.nn.hub import HubConfig
from mgc_jax.nn.hub_names import ROBERTA_MODEL_TYPES, HubNames, get_encoder_names
from mgc_jax.nn.kernels.matmul import gather_rows
from mgc_jax.nn.layers import ACTIVATIONS, NO_DROPOUT, Dropout, create_param
from mgc_jax.nn.modernbert import AttentionPattern, ModernBertStack
from mgc_jax.nn.transformer import Transformer, TransformerConfig

BERT_MODEL_TYPES = ("bert", *ROBERTA_MODEL_TYPES, "distilbert", "modernbert")
_DISTILBERT_KEYS = {
    "num_hidden_layers": "n_layers",
    "hidden_size": "dim",
    "num_attention_heads": "n_heads",
    "intermediate_size": "hidden_dim",
    "hidden_act": "activation",
}
_RENAMED_KEYS = {"distilbert": _DISTILBERT_KEYS, "modernbert": {"hidden_act": "hidden_activation"}}


@dataclasses.dataclass(frozen=True)
class BertConfig:
    transformer: TransformerConfig
    vocab_size: int
    type_vocab_size: int = 1  # 0 without token type embeddings
    model_type: str = "bert"  # selects the Hub names, which BERT, RoBERTa and XLM-R share
    attention_patterns: tuple[AttentionPattern, ...] = ()  # ModernBERT's, one per layer

    @classmethod
    def from_hub(cls, config: HubConfig, num_layers: int = 0) -> Self:
        """Keeps the first `num_layers` layers, or all of them if it is 0."""
        model_type = config["model_type"]
        transformer = _read_transformer_config(config, num_layers)
        if model_type == "modernbert":
            patterns = _read_attention_patterns(config)[: transformer.num_layers]
            return cls(transformer, config["vocab_size"], 0, model_type, patterns)
        if (position_type := config.get("position_embedding_type", "absolute")) != "absolute":
            raise UserError(f"This encoder has {position_type} positions. Name one with absolute.")
        type_vocab_size = 0 if model_type == "distilbert" else config["type_vocab_size"]
        return cls(transformer, config["vocab_size"], type_vocab_size, model_type)

    @property
    def has_rotary_positions(self) -> bool:
        return bool(self.attention_patterns)

    def get_hub_names(self, prefix: str = "bert.") -> HubNames:
        """Returns the Hub names of a `Bert` that a model holds under `prefix`."""
        names = get_encoder_names(self.model_type, self.transformer.num_layers)
        return {prefix + name: hub_names for name, hub_names in names.items()}


def require_activation(name: str) -> str:
    if name not in ACTIVATIONS:
        raise UserError(f"This model has {name} activations. Name one with gelu or relu.")
    return name


def _read_transformer_config(config: HubConfig, num_layers: int) -> TransformerConfig:
    model_type = config["model_type"]
    keys = {key: key for key in _DISTILBERT_KEYS} | _RENAMED_KEYS.get(model_type, {})
    if model_type == "modernbert":
        epsilon = config.get("norm_eps", 1e-5)
        if biases := [x for x in ("attention_bias", "mlp_bias", "norm_bias") if config.get(x)]:
            raise UserError(f"This ModernBERT has {biases[0]}=true. Name one without biases.")
    else:
        epsilon = config.get("layer_norm_eps", 1e-12)
    return TransformerConfig(
        num_layers=num_layers or config[keys["num_hidden_layers"]],
        hidden_size=config[keys["hidden_size"]],
        num_heads=config[keys["num_attention_heads"]],
        intermediate_size=config[keys["intermediate_size"]],
        num_position_embeddings=config["max_position_embeddings"],
        position_offset=config["pad_token_id"] + 1 if model_type in ROBERTA_MODEL_TYPES else 0,
        activation=require_activation(config[keys["hidden_act"]]),
        layer_norm_eps=epsilon,
    )


def _read_attention_patterns(config: HubConfig) -> tuple[AttentionPattern, ...]:
    """Reads the keys that transformers 5 writes, or else those of transformers 4."""
    patterns = {}
    for layer_type, theta_key, max_distance in (
        ("full_attention", "global_rope_theta", None),
        ("sliding_attention", "local_rope_theta", config["local_attention"] // 2),
    ):
        rope = (config.get("rope_parameters") or {}).get(layer_type, {})
        if rope.get("rope_type", "default") != "default" or config.get("rope_scaling"):
            raise UserError("This ModernBERT scales its rotary positions. Name one that does not.")
        theta = rope.get("rope_theta") or config[theta_key] or config["global_rope_theta"]
        patterns[layer_type] = AttentionPattern(float(theta), max_distance)
    layer_types = config.get("layer_types") or [
        "sliding_attention" if index % config["global_attn_every_n_layers"] else "full_attention"
        for index in range(config["num_hidden_layers"])
    ]
    return tuple(patterns[layer_type] for layer_type in layer_types)


class Bert(nnx.Module):
    def __init__(self, config: BertConfig, lora_rank: int = 0) -> None:
        hidden_size = config.transformer.hidden_size
        self.token_embeddings = create_param(config.vocab_size, hidden_size)
        self.token_type_embeddings = (
            create_param(config.type_vocab_size, hidden_size) if config.type_vocab_size else None
        )
        self.transformer = (
            ModernBertStack(config.transformer, config.attention_patterns)
            if config.has_rotary_positions
            else Transformer(config.transformer)
        )
        lora.add_adapters(self.transformer, lora_rank)

    def __call__(
        self, batch: PackedBatch, dropout: Dropout = NO_DROPOUT, output_indices: Array | None = None
    ) -> list[jax.Array]:
        """Returns each layer's hidden states, [N, D], or the last layer's at `output_indices`."""
        hidden_ND, layer_indices = dropout(self._embed(batch)), range(len(self.transformer.layers))
        return self.transformer.apply_layers(
            hidden_ND, batch, layer_indices, dropout, output_indices=output_indices
        )

    def encode_positions(
        self, batch: PackedBatch, flat_indices_S: Array, dropout: Dropout = NO_DROPOUT
    ) -> jax.Array:
        """Returns the last hidden states, [S, D], at positions in the flattened rows."""
        return self(batch, dropout, batch.to_token_indices(flat_indices_S))[-1]

    def apply_layers(
        self, hidden_ND: jax.Array | None, batch: PackedBatch, layer_indices: range
    ) -> jax.Array:
        """Runs consecutive layers on their input, which is None if they start at layer 0."""
        if hidden_ND is None:
            hidden_ND = self._embed(batch)
        return self.transformer.apply_layers(hidden_ND, batch, layer_indices)[-1]

    def normalise_lower_layer(self, hidden_ND: jax.Array) -> jax.Array:
        """Returns the states of any layer but the last, at the scale that a head needs.

        ModernBERT's are an unbounded residual stream. A post-norm layer's need no change.
        """
        if isinstance(self.transformer, ModernBertStack):
            return self.transformer.final_norm(hidden_ND)
        return hidden_ND

    def _embed(self, batch: PackedBatch) -> jax.Array:
        embeddings_ND = gather_rows(self.token_embeddings[...], batch.unpad(batch.input_ids_RT))
        if self.token_type_embeddings is not None:
            embeddings_ND += self.token_type_embeddings[...][:1]
        return self.transformer.add_positions(embeddings_ND, batch)
