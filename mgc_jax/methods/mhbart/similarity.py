"""The paper's difference scores between a text and its rewrite: BLEU's precisions and a cosine."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import jax
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.artifacts.model_directory import TOKENIZER_FILE
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.segments import split_segments
from mgc_jax.nn import luar
from mgc_jax.nn.bert import BERT_MODEL_TYPES, Bert, BertConfig
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.model_params import ModelParams
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.inference import Predictor, iter_sequence_outputs
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT, Tokenizer

_WINDOW_TOKENS = 256


def compute_bleu_precisions(rewrites: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """Returns [texts, 4]: the fraction of each rewrite's 1- to 4-grams that occur in its text."""
    from sacrebleu import BLEU

    bleu = BLEU(effective_order=True, smooth_method="none")
    precisions = np.ones((len(texts), 4))  # for a copy, even one too short to have 4-grams
    for index, (rewrite, text) in enumerate(zip(rewrites, texts, strict=True)):
        if rewrite != text:
            precisions[index] = np.array(bleu.sentence_score(rewrite, [text]).precisions) / 100
    return precisions


class SimilarityEncoder:
    """Embeds a text as the mean of BERT's last hidden states, or with LUAR."""

    def __init__(
        self, tokenizer: Tokenizer, params: ModelParams[BertConfig], runtime: Runtime
    ) -> None:
        self._tokenizer, self._params, self._runtime = tokenizer, params, runtime

    @classmethod
    def from_pretrained(cls, reference: str, runtime: Runtime) -> Self:
        base = Pretrained.resolve(reference)
        hub_config = base.read_config(*BERT_MODEL_TYPES, luar.MODEL_TYPE)
        if hub_config["model_type"] == luar.MODEL_TYPE:
            config, head = luar.infer_encoder_config(base), base.load_params(luar.HEAD_NAMES)
        else:
            config, head = BertConfig.from_hub(hub_config), {}
        frozen = base.load_params(config.get_hub_names(prefix=""))
        params = ModelParams(config, head, frozen, base.pinned_reference)
        return cls(base.load_tokenizer(), params, runtime)

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        params = ModelParams.load(directory, BertConfig, lambda x: x.get_hub_names(prefix=""))
        return cls(Tokenizer.load(directory / TOKENIZER_FILE), params, runtime)

    def save(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        self._tokenizer.save(directory / TOKENIZER_FILE)
        self._params.save(directory)

    def compute_cosines(self, rewrites: Sequence[str], texts: Sequence[str]) -> np.ndarray:
        cosines = np.ones(len(texts))
        changed = [index for index in range(len(texts)) if rewrites[index] != texts[index]]
        if changed:
            both = [rewrites[index] for index in changed] + [texts[index] for index in changed]
            rewrite_embeddings, text_embeddings = np.split(self.embed_texts(both), 2)
            cosines[changed] = (rewrite_embeddings * text_embeddings).sum(axis=1)
        return cosines

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Returns embeddings of unit length."""
        transformer, tokenizer = self._params.architecture.transformer, self._tokenizer
        is_luar = luar.HEAD_NAMES.keys() <= self._params.trainable.keys()
        width = min(_WINDOW_TOKENS, transformer.max_length)
        capacity = (luar.PASSAGE_TOKENS if is_luar else width) - SPECIAL_TOKEN_COUNT
        windows, window_counts = [], []
        for tokens in tokenizer.encode(texts):
            parts = np.array_split(tokens, max(-(-len(tokens) // capacity), 1))
            windows += [
                np.array([tokenizer.bos_id, *part, tokenizer.eos_id], int) for part in parts
            ]
            window_counts.append(len(parts))
        means = np.zeros((len(windows), transformer.hidden_size))
        for index, hidden_states in iter_sequence_outputs(self._predictor, windows, width):
            means[index] = hidden_states.mean(axis=0)

        lengths, embeddings = np.fromiter(map(len, windows), int), []
        for indices in split_segments(np.arange(len(windows)), np.array(window_counts)):
            if is_luar:
                embeddings.append(
                    luar.compute_author_embedding(self._params.trainable, means[indices])
                )
            else:
                embeddings.append(lengths[indices] @ means[indices])
        return np.array(embeddings) / np.linalg.norm(embeddings, axis=1, keepdims=True)

    @functools.cached_property
    def _predictor(self) -> Predictor[PackedBatch]:
        model = AbstractModel(Bert(self._params.architecture))

        def forward(params: Params, batch: PackedBatch) -> jax.Array:
            return batch.repad(model.merge_params(params)(batch)[-1])

        params = self._params.get_inference_params(model, self._runtime)
        return Predictor(self._runtime.jit_data_parallel(forward), params, self._runtime)
