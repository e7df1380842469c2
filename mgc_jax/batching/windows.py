"""Splits long documents into windows of whole sentences."""

import itertools
from typing import NamedTuple

import numpy as np

from mgc_jax.batching.segments import compute_offsets
from mgc_jax.batching.tokenized import TokenizedDocuments


class Windows(NamedTuple):
    document_indices: np.ndarray
    start: np.ndarray  # the index of each window's first sentence
    end: np.ndarray
    lengths: np.ndarray  # in tokens


def split_into_windows(
    sentence_lengths: np.ndarray, sentence_counts: np.ndarray, max_length: int, max_sentences: int
) -> Windows:
    """Covers each document with windows of similar length. No sentence may exceed `max_length`."""
    offsets = compute_offsets(sentence_lengths)
    starts, document_indices, start = [], [], 0
    for document_index, end in enumerate(np.cumsum(sentence_counts).tolist()):
        while start < end:
            starts.append(start)
            document_indices.append(document_index)
            remaining = offsets[end] - offsets[start]
            window_count = max(-(-remaining // max_length), -(-(end - start) // max_sentences))
            if window_count <= 1:
                start = end
                continue
            balanced_end = np.searchsorted(offsets, offsets[start] + -(-remaining // window_count))
            max_end = np.searchsorted(offsets, offsets[start] + max_length, side="right") - 1
            start = max(int(min(balanced_end, max_end, start + max_sentences)), start + 1)
    bounds = np.array([*starts, start])
    lengths = np.diff(offsets[bounds])
    return Windows(np.array(document_indices, int), bounds[:-1], bounds[1:], lengths)


def split_running_text(documents: TokenizedDocuments, max_length: int) -> Windows:
    """Returns windows of at most `max_length` tokens, splitting longer sentences."""
    documents = documents.split_long_sentences(max_length)
    return split_into_windows(documents.lengths, documents.sentence_counts, max_length, max_length)


def get_window_tokens(documents: TokenizedDocuments, windows: Windows) -> list[np.ndarray]:
    boundaries = compute_offsets(windows.lengths)
    return [documents.tokens[start:end] for start, end in itertools.pairwise(boundaries)]
