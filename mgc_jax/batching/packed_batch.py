"""The input of every network: sequences packed side by side into R rows of T tokens."""

from typing import NamedTuple, Self

import numpy as np

from mgc_jax.array_types import Array
from mgc_jax.batching.buckets import ShapeBuckets, round_up_to_bucket

_MAX_UNPADDED_FRACTION = 0.9  # fuller rows are not worth unpadding
_MIN_UNPADDED_TOKENS = 32  # fewer tokens cost as much, because the weights must be read


class UnpaddedIndices(NamedTuple):
    """Maps between the R x T positions of a batch and its N non-padding tokens."""

    flat_indices_N: Array  # the position of each token in the flattened rows
    token_indices_RT: Array  # the token at each position; arbitrary for padding, which is masked


class PackedBatch(NamedTuple):
    """NumPy arrays with a leading shard axis on the host; one shard's arrays inside a model.

    Hidden states are always [N, D], one row per token. Only attention needs the [R, T] layout,
    so `unpad` and `repad` convert between the two. Without `indices` they are reshapes.
    """

    input_ids_RT: Array
    position_ids_RT: Array  # within the token's own sequence
    segment_ids_RT: Array  # equal for the tokens of a sequence; 0 for padding
    indices: UnpaddedIndices | None = None

    def unpad[A: Array](self, x_RT: A) -> A:
        """Converts [R, T, ...] to [N, ...]."""
        flat = x_RT.reshape(-1, *x_RT.shape[2:])
        return flat[self.indices.flat_indices_N] if self.indices else flat  # type: ignore[return-value]

    def repad[A: Array](self, x_N: A) -> A:
        """Converts [N, ...] to [R, T, ...]."""
        if self.indices:
            return x_N[self.indices.token_indices_RT]  # type: ignore[return-value]
        return x_N.reshape(*self.segment_ids_RT.shape, *x_N.shape[1:])  # type: ignore[return-value]

    def to_token_indices(self, flat_indices: Array) -> Array:
        """Converts positions in the flattened rows to indices into [N, ...]."""
        return self.indices.token_indices_RT.ravel()[flat_indices] if self.indices else flat_indices

    def select_rows(self, row_indices: np.ndarray) -> Self:
        """Returns a batch of those rows, which may repeat, over the same N tokens."""
        shape = self.segment_ids_RT.shape
        identity = np.arange(shape[0] * shape[1], dtype=np.int32)
        indices = self.indices or UnpaddedIndices(identity, identity.reshape(shape))
        return type(self)(
            self.input_ids_RT[row_indices],
            self.position_ids_RT[row_indices],
            self.segment_ids_RT[row_indices],
            indices._replace(token_indices_RT=indices.token_indices_RT[row_indices]),
        )

    def with_unpadding(self, buckets: ShapeBuckets) -> Self:
        """On the host: adds the indices that skip padding, if that saves enough work."""
        (indices,) = compute_unpadded_indices(buckets, np.asarray(self.segment_ids_RT))
        return self._replace(indices=indices)


def compute_unpadded_indices(
    buckets: ShapeBuckets, *segment_ids_KRT: np.ndarray
) -> list[UnpaddedIndices | None]:
    """Returns the indices of each batch. All keep the same fraction, so that few shapes compile."""
    masks = [(segment_ids > 0).reshape(len(segment_ids), -1) for segment_ids in segment_ids_KRT]
    position_count = masks[0].shape[1]
    required = max(-(-int(mask.sum(1).max()) * position_count // mask.shape[1]) for mask in masks)
    token_count = round_up_to_bucket(
        max(required, _MIN_UNPADDED_TOKENS), max(buckets.buckets_per_octave, 4)
    )
    if not buckets.allow_trim or token_count > _MAX_UNPADDED_FRACTION * position_count:
        return [None] * len(masks)
    results: list[UnpaddedIndices | None] = []
    for mask, segment_ids in zip(masks, segment_ids_KRT, strict=True):
        kept_count = token_count * mask.shape[1] // position_count
        flat_indices = np.argsort(~mask, kind="stable")[:, :kept_count].astype(np.int32)
        token_indices = np.maximum(mask.cumsum(1, np.int32) - 1, 0).reshape(segment_ids.shape)
        results.append(UnpaddedIndices(flat_indices, token_indices))
    return results
