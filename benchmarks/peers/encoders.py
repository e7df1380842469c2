"""RoBERTa with the heads of the tagger, of :roberta and of DTransformer."""

from typing import NamedTuple

import numpy as np
import torch
import transformers
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad, softplus

from benchmarks.peers.modules import Peer, build_linear, load_hub_params, load_module, to_tensor
from benchmarks.peers.padding import PaddedGroups, Variant
from mgc_jax.array_types import Params
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.model import build_transformer_config
from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.nn.bert import BertConfig
from mgc_jax.nn.transformer import TransformerConfig


def _build_layer[Layer: (nn.TransformerEncoderLayer, nn.TransformerDecoderLayer)](
    layer_class: type[Layer], config: TransformerConfig, params: Params, prefix: str, dropout: float
) -> Layer:
    """Like this project's layers, the result applies dropout only at the residuals."""
    layer = layer_class(
        config.hidden_size,
        config.num_heads,
        config.intermediate_size,
        dropout,
        torch.sigmoid if config.activation == "sigmoid" else config.activation,
        config.layer_norm_eps,
        batch_first=True,
    )
    layer.dropout.p = 0.0
    attentions = [x for x in layer.children() if isinstance(x, nn.MultiheadAttention)]
    *norms, output_norm = (x for x in layer.children() if isinstance(x, nn.LayerNorm))
    names = f"{prefix}.attention", f"{prefix}.cross_attention"
    for name, attention, norm in zip(names, attentions, norms, strict=False):
        attention.dropout = 0.0
        for leaf in ("weight", "bias"):
            projections = [params[f"{name}.{x}.{leaf}"] for x in ("query", "key", "value")]
            getattr(attention, f"in_proj_{leaf}").data = to_tensor(np.concatenate(projections))
        load_module(attention.out_proj, params, f"{name}.output")
        load_module(norm, params, f"{name}.norm")
    load_module(layer.linear1, params, f"{prefix}.fc1")
    load_module(layer.linear2, params, f"{prefix}.fc2")
    load_module(output_norm, params, f"{prefix}.norm")
    return layer


class Encoder(Peer):
    """transformers' BERT with SDPA. For inference, also torch.nn's encoder with nested tensors."""

    def __init__(self, config: BertConfig, params: Params, dropout: float | None = None) -> None:
        """`dropout` is None for inference."""
        super().__init__()
        transformer = config.transformer
        self._position_offset = transformer.position_offset
        hub_config = transformers.BertConfig.from_dict(
            {
                "vocab_size": config.vocab_size,
                "hidden_size": transformer.hidden_size,
                "num_hidden_layers": transformer.num_layers,
                "num_attention_heads": transformer.num_heads,
                "intermediate_size": transformer.intermediate_size,
                "hidden_act": transformer.activation,
                "hidden_dropout_prob": dropout or 0.0,
                "attention_probs_dropout_prob": 0.0,
                "max_position_embeddings": transformer.num_position_embeddings,
                "type_vocab_size": config.type_vocab_size,
                "layer_norm_eps": transformer.layer_norm_eps,
            },
            attn_implementation="sdpa",
        )
        self.bert = transformers.BertModel(hub_config, add_pooling_layer=False)
        load_hub_params(self.bert, params, config.get_hub_names())
        if dropout is None:
            prefixes = [f"bert.transformer.layers.{i}" for i in range(transformer.num_layers)]
            layers = [
                _build_layer(nn.TransformerEncoderLayer, transformer, params, prefix, 0.0)
                for prefix in prefixes
            ]
            self.nested_encoder = nn.TransformerEncoder(layers[0], 1, mask_check=False)
            self.nested_encoder.layers = nn.ModuleList(layers)

    def encode(self, tokens_NT: torch.Tensor, is_nested: bool) -> torch.Tensor:
        positions_1T = torch.arange(tokens_NT.shape[1], device=tokens_NT.device)[None]
        position_ids, input_ids = positions_1T + self._position_offset, tokens_NT.clamp(min=0)
        if is_nested:
            embeddings = self.bert.embeddings(input_ids, position_ids=position_ids)
            return self.nested_encoder(embeddings, src_key_padding_mask=tokens_NT < 0)
        return self.bert(input_ids, tokens_NT >= 0, position_ids=position_ids).last_hidden_state


class Classifier(Encoder):
    def __init__(self, config: BertConfig, params: Params, dropout: float | None = None) -> None:
        super().__init__(config, params, dropout)
        pooler, head = build_linear(params, "pooler"), build_linear(params, "head")
        self.head = nn.Sequential(pooler, nn.Tanh(), nn.Dropout(dropout or 0.0), head)


class Tagger(Classifier):
    def classify_masks(
        self, tokens_NT: torch.Tensor, mask_positions_N1: torch.Tensor, is_nested: bool
    ) -> torch.Tensor:
        hidden_NTD = self.encode(tokens_NT, is_nested)
        return self.head(hidden_NTD.take_along_dim(mask_positions_N1[..., None], 1))[:, 0]

    def forward(self, variant: Variant, pairs: PaddedGroups) -> torch.Tensor:
        classify = self.bind_engine(self.classify_masks, variant)
        return pairs.map(lambda *tensors: classify(*tensors, variant.engine == "nested"))


class TokenClassifier(Classifier):
    def classify_tokens(self, tokens_NT: torch.Tensor, is_nested: bool) -> torch.Tensor:
        """Returns each token's logit, and 0 for padding."""
        return self.head(self.encode(tokens_NT, is_nested))[..., 0].float() * (tokens_NT >= 0)

    def predict_token_logits(
        self, variant: Variant, windows: PaddedGroups, width: int
    ) -> torch.Tensor:
        """Returns [windows, width]."""
        classify = self.bind_engine(self.classify_tokens, variant)

        def classify_group(tokens_NT: torch.Tensor) -> torch.Tensor:
            logits_NT = classify(tokens_NT, variant.engine == "nested")
            return pad(logits_NT, (0, width - logits_NT.shape[1]))

        return windows.map(classify_group)


class WindowTargets(NamedTuple):
    labels_N: torch.Tensor
    token_mask_NT: torch.Tensor
    ranking_weights_NN: torch.Tensor  # non-zero where window i should outscore window j


class RobertaLoss(TokenClassifier):
    def __init__(self, encoder: BertConfig, params: Params, config: RobertaConfig) -> None:
        super().__init__(encoder, params, config.dropout)
        self._config = config

    def forward(
        self, variant: Variant, windows: PaddedGroups, targets: WindowTargets
    ) -> torch.Tensor:
        labels_N, mask_NT, ranking_weights_NN = targets
        logits_NT = self.predict_token_logits(variant, windows, mask_NT.shape[1])
        logits_N = logits_NT.sum(1) / mask_NT.sum(1)
        token_losses_NT = softplus(logits_NT) - labels_N[:, None] * logits_NT
        token_loss = (token_losses_NT * mask_NT).sum() / mask_NT.sum()
        ranking_loss = (softplus(logits_N[None] - logits_N[:, None]) * ranking_weights_NN).sum()
        return (
            binary_cross_entropy_with_logits(logits_N, labels_N)
            + self._config.token_loss * token_loss
            + self._config.ranking_loss * ranking_loss
        )


class DTransformer(Encoder):
    def __init__(
        self, encoder: BertConfig, params: Params, config: DTransformerConfig, is_training: bool
    ) -> None:
        super().__init__(encoder, params, config.dropout if is_training else None)
        decoder = build_transformer_config(config, config.decoder_layers, config.window_sentences)
        prefixes = [f"decoder.layers.{index}" for index in range(decoder.num_layers)]
        self.layers = nn.ModuleList(
            _build_layer(nn.TransformerDecoderLayer, decoder, params, prefix, config.dropout)
            for prefix in prefixes
        )
        self.code_embeddings = nn.Parameter(to_tensor(params["code_embeddings"]))
        self.position_embeddings = nn.Parameter(to_tensor(params["decoder.position_embeddings"]))
        norm = load_module(nn.LayerNorm(decoder.hidden_size), params, "decoder.norm")
        self.norm = nn.Sequential(norm, nn.Dropout(config.dropout))
        self.head = build_linear(params, "head")
        self.projection, self.sentence_head = (
            build_linear(params, name) if f"{name}.bias" in params else None
            for name in ("projection", "sentence_head")
        )
        self._pooling = config.pooling

    def embed_sentences(self, tokens_NT: torch.Tensor, is_nested: bool) -> torch.Tensor:
        return self.encode(tokens_NT, is_nested)[:, 0]

    def decode(
        self, embeddings_ND: torch.Tensor, indices_BS: torch.Tensor, codes_BS: torch.Tensor
    ) -> torch.Tensor:
        hidden_BSD, is_padding_BS = embeddings_ND[indices_BS], codes_BS < 0
        sentence_logits_BS = self.sentence_head(hidden_BSD)[..., 0] if self.sentence_head else 0
        if self.projection:
            hidden_BSD = self.projection(hidden_BSD)
        positions_SD = self.position_embeddings[: codes_BS.shape[1]]
        hidden_BSD = self.norm(hidden_BSD + positions_SD)
        memory_BSD = self.norm(self.code_embeddings[codes_BS] + positions_SD)
        for layer in self.layers:
            hidden_BSD = layer(
                hidden_BSD,
                memory_BSD,
                tgt_key_padding_mask=is_padding_BS,
                memory_key_padding_mask=is_padding_BS,
            )
        logits_BS = (sentence_logits_BS + self.head(hidden_BSD)[..., 0]).float()
        if self._pooling == "first":
            return logits_BS[:, 0]
        return (logits_BS * ~is_padding_BS).sum(1) / (~is_padding_BS).sum(1) ** 0.5

    def forward(
        self,
        variant: Variant,
        sentences: PaddedGroups,
        indices_BS: torch.Tensor,
        codes_BS: torch.Tensor,
        labels_B: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Returns each window's logit or, given the labels, the loss."""
        embed = self.bind_engine(self.embed_sentences, variant)
        embeddings_ND = sentences.map(lambda tokens: embed(tokens, variant.engine == "nested"))
        logits_B = self.bind_engine(self.decode, variant)(embeddings_ND, indices_BS, codes_BS)
        if labels_B is None:
            return logits_B
        return binary_cross_entropy_with_logits(logits_B, labels_B)
