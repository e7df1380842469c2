"""Runs a BART over documents: their rewrites, and the log-odds of copying each token."""

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.batching.buckets import round_up_to_bucket
from mgc_jax.batching.grouping import batch_by_count
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.segments import split_segments
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.batching.windows import get_window_tokens, split_running_text
from mgc_jax.decoding.beam import decode_beam_search
from mgc_jax.decoding.greedy import SPAN_LENGTHS, DecodingOutput, decode_greedy
from mgc_jax.nn.attention import KeyValues
from mgc_jax.nn.bart import Bart, BartConfig
from mgc_jax.nn.kernels.log_odds import compute_log_odds
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.inference import Predictor, iter_sequence_outputs
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT, Tokenizer

_MIN_ENCODER_WIDTH, _MIN_DECODER_WIDTH = 64, 256  # shorter texts share these compiled shapes
_log = logging.getLogger(__name__)


class Generation(NamedTuple):
    tokens: np.ndarray  # </s> <s> ... </s>
    pass_count: int  # of the decoder


class BartGenerator:
    def __init__(
        self, config: BartConfig, tokenizer: Tokenizer, window_tokens: int, runtime: Runtime
    ) -> None:
        self.config, self.model = config, AbstractModel(Bart(config))
        self._tokenizer, self._window_tokens, self._runtime = tokenizer, window_tokens, runtime
        self._forward = runtime.jit_data_parallel(self._compute_copy_log_odds)
        self._jitted: dict[tuple[object, ...], Callable[[Params, Any], Any]] = {}

    def predict_copy_log_odds(
        self, params: Params, documents: TokenizedDocuments
    ) -> list[np.ndarray]:
        """Returns, per document, the log-odds of each token given that those before are copied."""
        windows = split_running_text(documents, self._window_tokens - SPECIAL_TOKEN_COUNT)
        sequences = list(map(self.config.add_special_tokens, get_window_tokens(documents, windows)))
        predictor = Predictor(self._forward, params, self._runtime)
        outputs = dict(iter_sequence_outputs(predictor, sequences, self._window_tokens))
        log_odds = [outputs[index][1:-1] for index in range(len(sequences))]
        return _concatenate_by_document(log_odds, windows.document_indices)

    def split_windows(self, documents: TokenizedDocuments) -> tuple[list[np.ndarray], np.ndarray]:
        """Returns the tokens and the document index of each window that is rewritten separately."""
        max_length = min(self._window_tokens, self.config.max_length * 7 // 8)  # rewrites can grow
        windows = split_running_text(documents, max_length - SPECIAL_TOKEN_COUNT)
        return get_window_tokens(documents, windows), windows.document_indices

    def rewrite(
        self, params: Params, documents: TokenizedDocuments, num_beams: int = 1
    ) -> list[str]:
        windows, document_indices = self.split_windows(documents)
        generations = self.generate(
            params, list(map(self.config.add_special_tokens, windows)), num_beams
        )
        rewrites = [
            self._extract_rewrite(window, generation.tokens)
            for window, generation in zip(windows, generations, strict=True)
        ]
        joined = _concatenate_by_document(rewrites, document_indices)
        return [self._tokenizer.decode(tokens).strip() for tokens in joined]

    def get_max_lengths(self, source_lengths: np.ndarray | int) -> np.ndarray:
        """Returns the maximum token count of each source's output."""
        return np.asarray(np.minimum(source_lengths * 3 // 2 + 16, self.config.max_length))

    def generate(
        self,
        params: Params,
        sources: Sequence[np.ndarray],
        num_beams: int = 1,
        span_lengths: tuple[int, ...] = SPAN_LENGTHS,
        drafts: Sequence[np.ndarray] | None = None,
    ) -> list[Generation]:
        """Decodes sources with special tokens, in batches sorted by length.

        Each source is its own draft, unless `drafts` are given.
        """
        lengths, shard_count = np.fromiter(map(len, sources), int), self._runtime.device_count
        order, drafts = np.argsort(-lengths, kind="stable"), drafts or sources
        generations = {}
        for indices in batch_by_count(order, self._runtime.decoding_batch_size):
            shape = shard_count, round_up_to_bucket(-(-len(indices) // shard_count), 1)
            longest = int(lengths[indices].max())
            encoder_width = self._get_width(max(longest, _MIN_ENCODER_WIDTH), 2)
            decoder_width = self._get_width(max(longest, _MIN_DECODER_WIDTH), 1)
            input_ids = _pad_sequences([sources[i] for i in indices], shape, encoder_width)
            cache = self._jit(self._encode, decoder_width)(
                params, (input_ids, _pad_values(lengths[indices], shape))
            )
            draft_ids = _pad_sequences(
                [drafts[i][:decoder_width] for i in indices], shape, decoder_width
            )
            max_lengths = _pad_values(self.get_max_lengths(lengths[indices]), shape)
            decode = self._jit(self._decode, num_beams, span_lengths)
            output = jax.device_get(decode(params, (cache, draft_ids, max_lengths)))
            tokens, output_lengths, pass_counts = (x.reshape(-1, *x.shape[2:]) for x in output)
            for row, index in enumerate(indices):
                generations[index] = Generation(
                    tokens[row, : output_lengths[row]], int(pass_counts[row])
                )
        return [generations[index] for index in range(len(sources))]

    def _extract_rewrite(self, window: np.ndarray, output: np.ndarray) -> np.ndarray:
        """Returns the tokens that replace `window`: itself, if its rewrite failed."""
        if not len(window):
            return window
        rewrite = output[2:-1]
        text = self._tokenizer.decode(rewrite)
        if output[-1] != self.config.eos_id or not text.strip():
            _log.warning("A passage is left unchanged, because its rewrite was empty or too long.")
            return window
        if self._tokenizer.decode(window[:1]).startswith(" ") and not text.startswith(" "):
            return np.concatenate([self._tokenizer.encode([" "])[0], rewrite])
        return rewrite

    def _get_width(self, length: int, buckets_per_octave: int) -> int:
        return min(round_up_to_bucket(length, buckets_per_octave), self.config.max_length)

    def _jit(self, function: Callable[..., Any], *static: object) -> Callable[[Params, Any], Any]:
        key = function.__name__, *static
        if key not in self._jitted:
            self._jitted[key] = self._runtime.jit_data_parallel(
                functools.partial(function, *static), is_decoding=True
            )
        return self._jitted[key]

    def _compute_copy_log_odds(self, params: Params, batch: PackedBatch) -> jax.Array:
        bart = self.model.merge_params(params)
        hidden_ND = bart.decode(batch, bart.encode(batch))
        targets_N = batch.unpad(batch.input_ids_RT)
        return batch.repad(compute_log_odds(hidden_ND, bart.token_embeddings[...], targets_N))

    def _encode(
        self, width: int, params: Params, batch: tuple[jax.Array, jax.Array]
    ) -> list[KeyValues]:
        """Returns the cross-attention cache, with its source axis padded to `width`."""

        def pad_source_axis(x: jax.Array) -> jax.Array:
            padding = [(0, 0)] * x.ndim
            padding[2] = (0, width - x.shape[2])
            return jnp.pad(x, padding)

        cache = self.model.merge_params(params).compute_cross_attention_cache(*batch)
        return jax.tree.map(pad_source_axis, cache)

    def _decode(
        self,
        num_beams: int,
        span_lengths: tuple[int, ...],
        params: Params,
        batch: tuple[list[KeyValues], jax.Array, jax.Array],
    ) -> DecodingOutput:
        bart, (cache, draft_RT, max_lengths_R) = self.model.merge_params(params), batch
        max_length = int(self.get_max_lengths(draft_RT.shape[1]))
        if num_beams > 1:
            return decode_beam_search(bart, cache, max_lengths_R, max_length, num_beams)
        return decode_greedy(bart, cache, draft_RT, max_lengths_R, max_length, span_lengths)


def _pad_values(values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.pad(values, (0, shape[0] * shape[1] - len(values))).astype(np.int32).reshape(shape)


def _pad_sequences(
    sequences: Sequence[np.ndarray], shape: tuple[int, int], width: int
) -> np.ndarray:
    table = np.zeros((shape[0] * shape[1], width), np.int32)
    for row, sequence in zip(table, sequences, strict=False):
        row[: len(sequence)] = sequence
    return table.reshape(*shape, width)


def _concatenate_by_document(
    parts: Sequence[np.ndarray], document_indices: np.ndarray
) -> list[np.ndarray]:
    lengths = np.bincount(document_indices, [len(part) for part in parts]).astype(int)
    return split_segments(np.concatenate(parts), lengths)
