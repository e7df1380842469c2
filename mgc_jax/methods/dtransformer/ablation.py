"""Scores a finished DTransformer with its codes or its decoder disabled, without retraining."""

import dataclasses
from typing import NamedTuple

import numpy as np

from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.methods.dtransformer.batching import SentenceWindows
from mgc_jax.methods.dtransformer.frozen_encoder import FrozenEncoder
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from mgc_jax.nn.model_params import ModelParams


class AblatedLogits(NamedTuple):
    """One logit per document in each field."""

    unchanged: np.ndarray
    shuffled_codes: np.ndarray  # permuted within each window, which keeps their counts
    removed_codes: np.ndarray  # every code has the same embedding
    without_decoder: np.ndarray  # the per-sentence head alone

    @property
    def decoder_alone(self) -> np.ndarray:
        """The decoder's term. A document's logit is linear in its two heads' outputs."""
        return np.asarray(self.unchanged - self.without_decoder)


def predict_ablations(method: DTransformerMethod, documents: TokenizedDocuments) -> AblatedLogits:
    """Encodes the sentences once, since no ablation changes the encoder. The model needs codes."""
    config, params = method.config, method.inference_params
    windows = method.build_windows(documents)
    if windows.embeddings is None:
        merged = ModelParams(method.params.architecture, params, {}, None)
        encoder = FrozenEncoder(merged, config.sentence_tokens, method.runtime)
        windows.embeddings = encoder.embed_sentences(windows)
    shuffled_config = dataclasses.replace(config, codes="shuffled")
    shuffled_windows = SentenceWindows(documents, shuffled_config, method.preprocessor.tokenizer)
    shuffled_windows.embeddings = windows.embeddings

    def predict_with(changes: dict[str, np.ndarray]) -> np.ndarray:
        return method.predict_windows(params | method.runtime.replicate(changes), windows)

    # The mean embedding carries no information, and unlike zero it is a typical input.
    code_embeddings = np.asarray(params["code_embeddings"])
    mean_embedding = code_embeddings[documents.codes].mean(axis=0, dtype=np.float64)
    constant_embeddings = np.full_like(code_embeddings, mean_embedding)
    zero_head = {name: np.zeros_like(params[name]) for name in ("head.weight", "head.bias")}
    return AblatedLogits(
        unchanged=method.predict_windows(params, windows),
        shuffled_codes=method.predict_windows(params, shuffled_windows),
        removed_codes=predict_with({"code_embeddings": constant_embeddings}),
        without_decoder=predict_with(zero_head),
    )
