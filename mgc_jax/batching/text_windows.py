"""Tokenised documents as an encoder's input: windows of running text, packed into rows."""

from typing import NamedTuple

import numpy as np

from mgc_jax.array_types import Array
from mgc_jax.batching.buckets import round_up_to_bucket
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.packing import PackingPlan
from mgc_jax.batching.segments import compute_offsets, compute_weighted_means
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.batching.windows import split_running_text
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT, Tokenizer

_MIN_WIDTH = 256


class PackedWindows(NamedTuple):
    tokens: PackedBatch
    starts_S: Array  # the position of each window's [CLS] in the flattened rows


def get_row_width(lengths: np.ndarray, max_width: int) -> int:
    """Attention is quadratic in the width, so rows are wide only if a window is long."""
    return min(round_up_to_bucket(max(int(lengths.max()), _MIN_WIDTH), 1), max_width)


class TextWindows:
    def __init__(
        self, documents: TokenizedDocuments, window_tokens: int, tokenizer: Tokenizer
    ) -> None:
        windows = split_running_text(documents, window_tokens - SPECIAL_TOKEN_COUNT)
        self.document_indices = windows.document_indices
        self.lengths = windows.lengths + SPECIAL_TOKEN_COUNT
        self.width = get_row_width(self.lengths, window_tokens)
        self.token_offsets = compute_offsets(windows.lengths)  # into `documents.tokens`
        self._tokens, self._tokenizer = documents.tokens, tokenizer

    def pack(self, indices: np.ndarray, plan: PackingPlan) -> PackedWindows:
        tokens = plan.build_batch_from_slices(
            self._tokens,
            self.token_offsets[indices],
            self.lengths[indices],
            self._tokenizer.special_token_ids,
        )
        return PackedWindows(tokens, plan.scatter_to_slots(plan.start))

    def average_by_document(self, window_logits: np.ndarray) -> np.ndarray:
        return compute_weighted_means(self.document_indices, window_logits, self.lengths)
