"""DTransformer's network: a sentence encoder, and a decoder that attends to discourse codes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from mgc_jax.array_types import Array
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.discourse.senses import CODE_COUNT
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.nn.attention import build_segment_mask
from mgc_jax.nn.bert import Bert, BertConfig
from mgc_jax.nn.kernels.matmul import gather_rows
from mgc_jax.nn.layers import NO_DROPOUT, Dropout, Linear, create_param
from mgc_jax.nn.transformer import EncoderOutput, Transformer, TransformerConfig


class PackedSentences(NamedTuple):
    """The S sentences of some documents."""

    sentences: PackedBatch | Array  # their tokens, or their [S, D] embeddings if frozen
    starts_S: Array  # the position of each sentence's [CLS] in the flattened rows
    codes_S: Array
    document_ids_S: Array  # equal for the sentences of a document; 0 for unused slots
    position_ids_S: Array  # within the document


class DTransformerOutput(NamedTuple):
    document_logits_S: jax.Array  # of each sentence's document
    sentence_logits_S: jax.Array  # of each sentence alone


def build_transformer_config(
    config: DTransformerConfig, num_layers: int, max_length: int
) -> TransformerConfig:
    """Returns the shape of a Transformer that is trained from scratch."""
    return TransformerConfig(
        num_layers=num_layers,
        hidden_size=config.width,
        num_heads=config.heads,
        intermediate_size=config.feedforward,
        num_position_embeddings=max_length,
        activation=config.activation,
    )


class DTransformer(nnx.Module):
    def __init__(self, encoder: BertConfig, config: DTransformerConfig, lora_rank: int = 0) -> None:
        encoder_size, has_codes = encoder.transformer.hidden_size, config.codes != "none"
        self.bert = Bert(encoder, lora_rank)
        self.projection = (
            Linear(encoder_size, config.width) if encoder_size != config.width else None
        )
        self.code_embeddings = create_param(CODE_COUNT, config.width) if has_codes else None
        decoder = build_transformer_config(config, config.decoder_layers, config.window_sentences)
        self.decoder = Transformer(decoder, has_cross_attention=has_codes)
        self.head = Linear(config.width, 1)  # a softmax over two classes is a sigmoid of one logit
        self.sentence_head = Linear(encoder_size, 1) if config.sentence_loss else None
        self.config = config

    def __call__(self, batch: PackedSentences, dropout: Dropout = NO_DROPOUT) -> DTransformerOutput:
        if isinstance(batch.sentences, PackedBatch):
            sentences_SD = self.bert.encode_positions(batch.sentences, batch.starts_S, dropout)
        else:
            sentences_SD = jnp.asarray(batch.sentences, self.head.weight[...].dtype)
        sentence_logits_S = jnp.zeros(len(sentences_SD))
        if self.sentence_head is not None:
            sentence_logits_S = self.sentence_head(sentences_SD)[:, 0].astype(jnp.float32)
        if self.projection is not None:
            sentences_SD = self.projection(sentences_SD)

        # The decoder sees the documents as one packed row, with one position per sentence.
        row = PackedBatch(
            batch.codes_S[None], batch.position_ids_S[None], batch.document_ids_S[None]
        )
        decoded_SD = self._decode(sentences_SD, row, dropout)
        logits_S = sentence_logits_S + self.head(decoded_SD)[:, 0].astype(jnp.float32)

        pooling_mask_SS = build_segment_mask(row, row)[0]
        if self.config.pooling == "first":
            pooling_mask_SS &= row.position_ids_RT == 0
        # Dividing by the square root lets evidence accumulate while the noise keeps its variance.
        totals_S = jnp.where(pooling_mask_SS, logits_S[None], 0).sum(axis=1)
        counts_S = pooling_mask_SS.sum(axis=1, dtype=jnp.float32)
        return DTransformerOutput(totals_S / jnp.sqrt(counts_S), sentence_logits_S)

    def _decode(self, sentences_SD: jax.Array, row: PackedBatch, dropout: Dropout) -> jax.Array:
        """Cross-attention takes Q from the sentences, and K and V from the codes."""
        if self.code_embeddings is None:
            return self.decoder(sentences_SD, row, dropout)[-1]
        codes_SD = gather_rows(self.code_embeddings[...], row.unpad(row.input_ids_RT))
        queries_SD, keys_SD = sentences_SD, codes_SD
        if self.config.reverse_attention or self.config.sentences == "none":
            queries_SD, keys_SD = codes_SD, sentences_SD
        encoder_output = EncoderOutput(dropout(self.decoder.add_positions(keys_SD, row)), row)
        return self.decoder(queries_SD, row, dropout, encoder_output)[-1]
