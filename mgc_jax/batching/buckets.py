"""Rounds batch dimensions to a few sizes, so that few shapes compile."""

from typing import NamedTuple


class ShapeBuckets(NamedTuple):
    """The shapes that a shard may have, and the host whose shards are filled."""

    buckets_per_octave: int = 4
    min_tokens: int = 0  # per shard
    allow_trim: bool = True  # rows may be trimmed to the fullest one, or unpadded
    host_index: int = 0
    host_count: int = 1


def round_up_to_bucket(count: int, buckets_per_octave: int = 4) -> int:
    """With 4 buckets per octave, rounds up to one of ..., 8, 10, 12, 14, 16, 20, 24, ..."""
    step = max(2 ** (count.bit_length() - 1) // buckets_per_octave, 1)
    return -(-count // step) * step
