"""Tokenised documents as DTransformer's input: windows of sentences, packed into rows."""

import hashlib
import itertools
import zlib

import numpy as np

from mgc_jax.array_types import Array
from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.packing import PackingPlan, assign_shards, pack_sequences
from mgc_jax.batching.segments import compute_offsets, compute_positions
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.batching.windows import split_into_windows
from mgc_jax.discourse.senses import CONTINUATION_CODE
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.model import PackedSentences
from mgc_jax.runtime.inference import OutputIndex
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT, Tokenizer


class SentenceWindows:
    def __init__(
        self, documents: TokenizedDocuments, config: DTransformerConfig, tokenizer: Tokenizer
    ) -> None:
        self._config, self._tokenizer = config, tokenizer
        self._documents = documents.split_long_sentences(
            config.sentence_tokens - SPECIAL_TOKEN_COUNT, CONTINUATION_CODE
        )
        self.sentence_lengths = self._documents.lengths + SPECIAL_TOKEN_COUNT
        self._windows = split_into_windows(
            self.sentence_lengths,
            self._documents.sentence_counts,
            config.window_tokens,
            config.window_sentences,
        )
        self.document_indices, self.lengths = self._windows.document_indices, self._windows.lengths
        self.sentence_counts = self._windows.end - self._windows.start
        self.embeddings: np.ndarray | None = None  # a frozen encoder's, packed instead of tokens

    def compute_digest(self) -> bytes:
        tokens = self._documents.tokens
        return hashlib.sha256(self.sentence_lengths.tobytes() + tokens.tobytes()).digest()

    def pack_tokens(self, sentence_indices: np.ndarray, plan: PackingPlan) -> PackedBatch:
        return plan.build_batch_from_slices(
            self._documents.tokens,
            self._documents.token_offsets[sentence_indices],
            self.sentence_lengths[sentence_indices],
            self._tokenizer.special_token_ids,
        )

    def pack(
        self, window_indices: np.ndarray, shard_count: int, buckets: ShapeBuckets
    ) -> tuple[PackedSentences, OutputIndex]:
        """Returns the batch, and the shard and slot of each window's first sentence."""
        counts = self.sentence_counts[window_indices]
        position_ids = compute_positions(counts)
        sentence_indices = np.repeat(self._windows.start[window_indices], counts) + position_ids
        plan = pack_sequences(
            self.sentence_lengths[sentence_indices],
            np.repeat(assign_shards(self.lengths[window_indices], shard_count), counts),
            shard_count,
            self._config.sentence_tokens,
            buckets if self.embeddings is None else buckets._replace(buckets_per_octave=1),
        )
        sentences: PackedBatch | Array
        if self.embeddings is None:
            sentences = self.pack_tokens(sentence_indices, plan)
        else:
            sentences = plan.scatter_to_slots(self.embeddings[sentence_indices])
        batch = PackedSentences(
            sentences=sentences,
            starts_S=plan.scatter_to_slots(plan.start),
            codes_S=plan.scatter_to_slots(self._get_codes(sentence_indices, counts)),
            document_ids_S=plan.scatter_to_slots(np.repeat(np.arange(len(counts)) + 1, counts)),
            position_ids_S=plan.scatter_to_slots(position_ids),
        )
        is_first = position_ids == 0
        return batch, (plan.shard[is_first], plan.slot[is_first])

    def _get_codes(self, sentence_indices: np.ndarray, counts: np.ndarray) -> np.ndarray:
        codes = self._documents.codes[sentence_indices].astype(np.int32)
        if self._config.codes == "shuffled":  # seeded by the text, so a score is reproducible
            offsets = self._documents.token_offsets
            for start, end in itertools.pairwise(compute_offsets(counts)):
                first, last = sentence_indices[start], sentence_indices[end - 1]
                seed = zlib.crc32(
                    self._documents.tokens[offsets[first] : offsets[last + 1]].tobytes()
                )
                np.random.default_rng(seed).shuffle(codes[start + 1 : end])
        return codes
