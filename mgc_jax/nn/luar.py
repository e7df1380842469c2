"""LUAR, an authorship model: a RoBERTa, attention over an author's passages, and a linear head."""

import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.nn.bert import BertConfig
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.hub_names import HubNames
from mgc_jax.nn.transformer import TransformerConfig

MODEL_TYPE = "LUAR"
HEAD_NAMES: HubNames = {"linear.weight": ("linear.weight",), "linear.bias": ("linear.bias",)}
PASSAGE_TOKENS = 32  # the length that it was trained on
_HEAD_SIZE = 64


def infer_encoder_config(base: Pretrained) -> BertConfig:
    """Reads the tensor shapes, because LUAR's config leaves them to its code."""
    shapes = {name: tensor.shape for name, tensor in base.tensors.items()}
    vocab_size, hidden_size = shapes["embeddings.word_embeddings.weight"]
    intermediate_shapes = [
        x for name, x in shapes.items() if name.endswith("intermediate.dense.bias")
    ]
    transformer = TransformerConfig(
        num_layers=len(intermediate_shapes),
        hidden_size=hidden_size,
        num_heads=max(hidden_size // _HEAD_SIZE, 1),
        intermediate_size=intermediate_shapes[0][0],
        num_position_embeddings=shapes["embeddings.position_embeddings.weight"][0],
        position_offset=2,
    )
    return BertConfig(transformer, vocab_size, shapes["embeddings.token_type_embeddings.weight"][0])


def compute_author_embedding(params: Params, passages_SD: np.ndarray) -> np.ndarray:
    """Pools the mean hidden states of an author's passages."""
    from scipy.special import softmax

    attention_SS = softmax(passages_SD @ passages_SD.T / np.sqrt(passages_SD.shape[1]), axis=1)
    pooled_D = (attention_SS @ passages_SD).max(axis=0)
    return np.asarray(params["linear.weight"] @ pooled_D + params["linear.bias"])
