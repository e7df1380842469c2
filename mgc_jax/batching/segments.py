"""Index arithmetic on consecutive segments of a flat array."""

import numpy as np


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    """Returns the start of each segment, followed by the end of the last."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def compute_positions(lengths: np.ndarray) -> np.ndarray:
    """Returns 0, 1, 2, ... within each segment, concatenated."""
    offsets = compute_offsets(lengths)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)


def split_segments(values: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    return np.split(values, np.cumsum(lengths)[:-1])


def compute_weighted_means(
    segment_ids: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    return np.bincount(segment_ids, values * weights) / np.bincount(segment_ids, weights)
