"""Packs a whole set of sequences into rows once, so that a batch is a number of full rows.

Packing each batch separately suits sentences. A batch has too few long sequences to fill its rows.
"""

from typing import Self

import numpy as np

from mgc_jax.batching.buckets import ShapeBuckets, round_up_to_bucket
from mgc_jax.batching.packing import PackingPlan, build_plan, pack_best_fit
from mgc_jax.batching.segments import compute_offsets

_MIN_WIDTH = 64


class PackedRows:
    def __init__(
        self, lengths: np.ndarray, rows: np.ndarray, columns: np.ndarray, width: int
    ) -> None:
        self._columns, self._width = columns, width
        self._sequence_counts = np.bincount(rows)
        self._order = np.argsort(rows, kind="stable")
        self._offsets = compute_offsets(self._sequence_counts)
        self.row_lengths = np.bincount(rows, lengths).astype(int)

    @classmethod
    def pack(cls, lengths: np.ndarray, width: int) -> Self:
        rows, columns = np.divmod(pack_best_fit(lengths, width), width)
        return cls(lengths, rows, columns, width)

    @classmethod
    def pad(cls, lengths: np.ndarray, width: int) -> Self:
        """Puts one sequence in each row."""
        return cls(lengths, np.arange(len(lengths)), np.zeros_like(lengths), width)

    def get_sequence_indices(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([self._order[self._offsets[r] : self._offsets[r + 1]] for r in rows])

    def plan_batch(self, rows: np.ndarray, shard_count: int, buckets: ShapeBuckets) -> PackingPlan:
        """Returns the plan of the sequences `get_sequence_indices(rows)`."""
        width = self._width
        if buckets.allow_trim:
            max_length = max(int(self.row_lengths[rows].max()), _MIN_WIDTH)
            width = min(round_up_to_bucket(max_length, 2), width)
        batch_rows = np.repeat(np.arange(len(rows)), self._sequence_counts[rows])
        shard_rows, shards = np.divmod(batch_rows, shard_count)
        starts = shard_rows * width + self._columns[self.get_sequence_indices(rows)]
        return build_plan(shards, starts, shard_count, width, buckets)
