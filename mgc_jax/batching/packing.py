"""Assigns sequences to K shards (one per device and accumulation pass) of R rows of T tokens."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgc_jax.batching.buckets import ShapeBuckets, round_up_to_bucket
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.segments import compute_positions

_MIN_MEAN_LENGTH = 16  # sentences are rarely shorter on average, so the slot count rarely varies


class PackingPlan(NamedTuple):
    """The location of each sequence in a batch."""

    shard: np.ndarray
    start: np.ndarray  # in its shard's flattened rows
    slot: np.ndarray  # its index among the sequences of its shard, in their given order
    shape: tuple[int, int, int]  # K, R, T
    slot_count: int  # at least the sequence count of any shard
    is_local: np.ndarray  # whether its shard goes to this host's devices

    @property
    def slot_index(self) -> tuple[np.ndarray, np.ndarray]:
        """Selects one value per sequence from a [K, slots] array."""
        return self.shard, self.slot

    def scatter_to_slots(self, values: np.ndarray) -> np.ndarray:
        """Returns one value per sequence as [K, slots, ...], with zeros in unused slots."""
        table = np.zeros((self.shape[0], self.slot_count, *values.shape[1:]), values.dtype)
        table[self.slot_index] = values
        return table

    def scatter_to_tokens(self, values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Returns one value per token, in sequence order, as [K, R, T, ...] with zero padding."""
        table = np.zeros((np.prod(self.shape), *values.shape[1:]), values.dtype)
        table[self.get_flat_token_indices(lengths)] = values
        return table.reshape(*self.shape, *values.shape[1:])

    def get_flat_token_indices(self, lengths: np.ndarray) -> np.ndarray:
        """Returns the flat index into [K, R, T] of every token, in sequence order."""
        _, row_count, width = self.shape
        starts = self.shard * row_count * width + self.start
        return np.repeat(starts, lengths) + compute_positions(lengths)

    def build_batch(self, sequences: Sequence[np.ndarray]) -> PackedBatch:
        return self._build_batch(np.concatenate(sequences), np.fromiter(map(len, sequences), int))

    def build_batch_from_slices(
        self,
        tokens: np.ndarray,
        offsets: np.ndarray,
        lengths: np.ndarray,
        special_token_ids: tuple[int, int],
    ) -> PackedBatch:
        """Reads only this host's slices of `tokens`. `lengths` include BOS and EOS."""
        bos_id, eos_id = special_token_ids
        positions = compute_positions(lengths)
        is_read = np.repeat(self.is_local, lengths) & (positions > 0)
        is_read[np.cumsum(lengths) - 1] = False
        input_ids = np.where(positions > 0, eos_id, bos_id)
        input_ids[is_read] = tokens[(np.repeat(offsets - 1, lengths) + positions)[is_read]]
        return self._build_batch(input_ids, lengths)

    def _build_batch(self, input_ids: np.ndarray, lengths: np.ndarray) -> PackedBatch:
        tables = np.zeros((3, np.prod(self.shape)), np.int32)
        segment_ids = np.repeat(self.slot + 1, lengths)
        values = input_ids, compute_positions(lengths), segment_ids
        tables[:, self.get_flat_token_indices(lengths)] = values
        return PackedBatch(*tables.reshape(3, *self.shape))


def pack_best_fit(lengths: np.ndarray, width: int) -> np.ndarray:
    """Returns each sequence's start in the flattened rows, by best-fit decreasing."""
    starts = np.zeros(len(lengths), int)
    gaps: list[tuple[int, int]] = []  # (capacity, start), sorted
    row_count = 0
    order = np.argsort(-lengths, kind="stable")
    for index, length in zip(order.tolist(), lengths[order].tolist(), strict=True):
        gap_index = bisect.bisect_left(gaps, (length, 0))
        if gap_index < len(gaps):
            capacity, start = gaps.pop(gap_index)
        else:
            capacity, start = width, row_count * width
            row_count += 1
        starts[index] = start
        if capacity > length:
            bisect.insort(gaps, (capacity - length, start + length))
    return starts


def assign_shards(lengths: np.ndarray, shard_count: int) -> np.ndarray:
    """Returns a shard index for each example, balancing the shards' token counts."""
    shards, loads = np.zeros(len(lengths), int), np.zeros(shard_count)
    if shard_count > 1:
        for index in np.argsort(-lengths, kind="stable"):
            shards[index] = loads.argmin()
            loads[shards[index]] += lengths[index]
    return shards


def pack_sequences(
    lengths: np.ndarray, shards: np.ndarray, shard_count: int, width: int, buckets: ShapeBuckets
) -> PackingPlan:
    """Packs each shard's sequences, none longer than `width`, into one shared shape."""
    starts = np.zeros_like(shards)
    for shard in range(shard_count):
        starts[shards == shard] = pack_best_fit(lengths[shards == shard], width)
    return build_plan(shards, starts, shard_count, width, buckets)


def build_plan(
    shards: np.ndarray, starts: np.ndarray, shard_count: int, width: int, buckets: ShapeBuckets
) -> PackingPlan:
    """Completes the plan of sequences whose shards and starts are given."""
    slots = np.zeros_like(shards)
    slots[np.argsort(shards, kind="stable")] = compute_positions(np.bincount(shards))
    required_rows = max(int(starts.max()) // width + 1, buckets.min_tokens // width)
    row_count = round_up_to_bucket(required_rows, buckets.buckets_per_octave)
    slot_count = max(row_count * width // _MIN_MEAN_LENGTH, 1)
    while slot_count <= slots.max():
        slot_count *= 2
    is_local = shards * buckets.host_count // shard_count == buckets.host_index
    return PackingPlan(shards, starts, slots, (shard_count, row_count, width), slot_count, is_local)
