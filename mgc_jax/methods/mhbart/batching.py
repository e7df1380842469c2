"""Packs pairs of a machine text and its human original into MhBART's training batches."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from mgc_jax.array_types import Array
from mgc_jax.batching.buckets import ShapeBuckets, round_up_to_bucket
from mgc_jax.batching.packed_batch import PackedBatch, compute_unpadded_indices
from mgc_jax.batching.packed_rows import PackedRows
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.methods.mhbart.alignment import (
    TokenSequence,
    apply_short_edits,
    split_aligned_segments,
)
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.nn.bart import BartConfig
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT

MAX_PASS_COUNT = 3


class TrainingBatch(NamedTuple):
    """The rows of up to three passes: machine to target, human to human, machine to machine.

    A pair starts at the same position in the rows of every pass. The third pass reuses the
    sources of the first.
    """

    sources: PackedBatch  # the machine rows, then the human rows
    targets: PackedBatch  # the target rows, then the human rows, then the machine rows
    shortlist_V: Array  # the sorted token ids of the softmax; empty for the whole vocabulary
    normalisers: Array  # one over the step's count of target tokens, of human tokens and of pairs


def get_pass_count(config: MhBartConfig) -> int:
    if config.separation:
        return MAX_PASS_COUNT
    return 2 if config.human_share else 1


class PairBatcher:
    def __init__(
        self,
        documents: TokenizedDocuments,
        pairs: Sequence[tuple[int, int]],
        config: MhBartConfig,
        architecture: BartConfig,
        buckets: ShapeBuckets,
    ) -> None:
        """`pairs` contains the index of each machine text and of its human original."""
        self._config, self._architecture, self._buckets = config, architecture, buckets
        self.segments = [
            segment
            for machine, human in pairs
            for segment in split_aligned_segments(
                TokenSequence.from_document(documents, machine),
                TokenSequence.from_document(documents, human),
                config.window_tokens - SPECIAL_TOKEN_COUNT,
                config.edit_tokens,
            )
        ]
        lengths = np.array([segment.length for segment in self.segments]) + SPECIAL_TOKEN_COUNT
        build_rows = PackedRows.pack if config.pack else PackedRows.pad
        self.rows = build_rows(lengths, config.window_tokens)

    def collate(self, row_indices: np.ndarray, shard_count: int) -> TrainingBatch:
        plan = self.rows.plan_batch(row_indices, shard_count, self._buckets)
        segments = [self.segments[index] for index in self.rows.get_sequence_indices(row_indices)]

        def pack(sequences: Sequence[np.ndarray]) -> PackedBatch:
            return plan.build_batch([self._architecture.add_special_tokens(x) for x in sequences])

        machine = pack([segment.machine for segment in segments])
        human = pack([segment.human for segment in segments])
        edit_tokens = self._config.edit_tokens
        target = pack([apply_short_edits(x.machine, x.human, edit_tokens) for x in segments])

        pass_count = get_pass_count(self._config)
        sources = _concatenate_rows([machine, human][:pass_count])
        targets = _concatenate_rows([target, human, machine][:pass_count])
        source_indices, target_indices = compute_unpadded_indices(
            self._buckets, np.asarray(sources.segment_ids_RT), np.asarray(targets.segment_ids_RT)
        )
        token_counts = [np.count_nonzero(rows.segment_ids_RT) for rows in (target, human)]
        normalisers = 1 / np.array([*token_counts, len(segments)], np.float32)
        used_ids = np.unique([machine.input_ids_RT, human.input_ids_RT])
        shortlist = build_shortlist(used_ids, self._config.shortlist, self._architecture.vocab_size)
        return TrainingBatch(
            sources._replace(indices=source_indices),
            targets._replace(indices=target_indices),
            np.tile(shortlist, (shard_count, 1)),
            np.tile(normalisers, (shard_count, 1)),
        )


def build_shortlist(used_ids: np.ndarray, min_size: int, vocab_size: int) -> np.ndarray:
    """Returns `used_ids`, padded with the lowest ids, which are BART's most frequent tokens."""
    size = max(min_size, round_up_to_bucket(len(used_ids), 1))
    if not min_size or size >= vocab_size:
        return np.zeros(0, np.int32)
    return np.union1d(used_ids, np.setdiff1d(np.arange(size), used_ids)[: size - len(used_ids)])


def _concatenate_rows(batches: Sequence[PackedBatch]) -> PackedBatch:
    return jax.tree.map(lambda *arrays_KRT: np.concatenate(arrays_KRT, axis=1), *batches)
