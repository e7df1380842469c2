"""Pools token logits into sentence logits, and scans those for a document's logit."""

import math

import numpy as np

from mgc_jax.batching.segments import compute_offsets
from mgc_jax.methods.roberta.config import ScanConfig


def pool_sentences(token_logits: np.ndarray, sentence_lengths: np.ndarray) -> np.ndarray:
    """Returns the mean token logit of each sentence, or 0 for an empty one."""
    totals = np.concatenate([[0], np.cumsum(token_logits, dtype=np.float64)])
    return np.diff(totals[compute_offsets(sentence_lengths)]) / np.maximum(sentence_lengths, 1)


def scan_document(logits: np.ndarray, token_counts: np.ndarray, config: ScanConfig) -> float:
    """Returns the mean logit of a document's sentences, or that of its best passage if higher.

    A passage is the shortest run of whole sentences, from any start, with `passage_tokens`
    tokens. A longer document has more passages to score highly by chance, so the penalty grows
    with the logarithm of its length.
    """
    offsets = compute_offsets(token_counts)
    totals = np.concatenate([[0], np.cumsum(logits * token_counts)])
    mean_logit = float(totals[-1] / max(offsets[-1], 1))
    if offsets[-1] <= config.passage_tokens:
        return mean_logit
    ends = np.searchsorted(offsets, offsets + config.passage_tokens)
    starts = np.flatnonzero(ends < len(offsets))
    ends = ends[starts]
    passage_logits = (totals[ends] - totals[starts]) / (offsets[ends] - offsets[starts])
    penalty = config.penalty + config.length_penalty * math.log(offsets[-1] / config.passage_tokens)
    return max(mean_logit, float(passage_logits.max()) - penalty)
