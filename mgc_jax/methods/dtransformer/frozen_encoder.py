"""Sentence embeddings from an encoder that does not train, computed once per process."""

import threading
from collections.abc import Hashable

import jax
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.batching.packing import PackingPlan
from mgc_jax.batching.text_windows import PackedWindows
from mgc_jax.methods.dtransformer.batching import SentenceWindows
from mgc_jax.nn.bert import Bert, BertConfig
from mgc_jax.nn.model_params import ModelParams
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.inference import Predictor
from mgc_jax.runtime.runtime import Runtime

_CACHE_SIZE = 4  # the splits of one corpus, which a series of ablations shares
_cache: dict[Hashable, np.ndarray] = {}  # least recently used first
_cache_lock = threading.Lock()


class FrozenEncoder:
    def __init__(self, params: ModelParams[BertConfig], width: int, runtime: Runtime) -> None:
        self._params, self._width, self._runtime = params, width, runtime
        self._model = AbstractModel(Bert(params.architecture))
        self._forward = runtime.jit_data_parallel(self._encode)
        # Only a pinned Hub model is known to be the same in another run.
        self._key = params.base or object(), params.architecture, runtime.precision

    def embed_sentences(self, windows: SentenceWindows) -> np.ndarray:
        """Returns the [CLS] state of every sentence."""
        key = self._key, windows.compute_digest()
        with _cache_lock:
            embeddings = _cache.pop(key, None)
        if embeddings is None:
            embeddings = self._compute_embeddings(windows)
        with _cache_lock:
            _cache[key] = embeddings
            for stale_key in list(_cache)[:-_CACHE_SIZE]:
                del _cache[stale_key]
        return embeddings

    def _compute_embeddings(self, windows: SentenceWindows) -> np.ndarray:
        def build_batch(indices: np.ndarray, plan: PackingPlan) -> PackedWindows:
            return PackedWindows(
                windows.pack_tokens(indices, plan), plan.scatter_to_slots(plan.start)
            )

        params = self._params.frozen | self._params.trainable
        encoder_params = {name: params[f"bert.{name}"] for name in self._model.shapes}
        predictor = Predictor(self._forward, self._runtime.replicate(encoder_params), self._runtime)
        return predictor.predict_sequences(windows.sentence_lengths, self._width, build_batch)

    def _encode(self, params: Params, batch: PackedWindows) -> jax.Array:
        return self._model.merge_params(params).encode_positions(batch.tokens, batch.starts_S)
