"""Runs a network over many examples, in packed batches on every local device."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence

import jax
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.grouping import batch_by_count, batch_by_tokens
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.packed_rows import PackedRows
from mgc_jax.batching.packing import PackingPlan
from mgc_jax.batching.segments import split_segments
from mgc_jax.runtime.runtime import Runtime

type OutputIndex = tuple[np.ndarray, ...]  # selects the examples' outputs from a batch's
type ExamplePacker[Batch] = Callable[[np.ndarray, int, ShapeBuckets], tuple[Batch, OutputIndex]]
type BatchBuilder[Batch] = Callable[[np.ndarray, PackingPlan], Batch]


@dataclasses.dataclass(frozen=True)
class Predictor[Batch]:
    forward: Callable[[Params, Batch], jax.Array]  # from `Runtime.jit_data_parallel`
    params: Params
    runtime: Runtime

    def predict_examples(self, lengths: np.ndarray, pack: ExamplePacker[Batch]) -> np.ndarray:
        """Returns one output per example. `pack(indices, shard_count, buckets)` builds a batch."""
        max_tokens = self.runtime.inference_batch_tokens
        batches = batch_by_tokens(np.arange(len(lengths)), lengths, max_tokens)
        shard_count, buckets = self.runtime.device_count, self.runtime.inference_buckets
        packed = ((indices, *pack(indices, shard_count, buckets)) for indices in batches)
        return _restore_order(self._run_batches(packed))

    def predict_sequences(
        self, lengths: np.ndarray, width: int, build_batch: BatchBuilder[Batch]
    ) -> np.ndarray:
        """Returns one output per sequence, from a `forward` that gives one per slot."""
        packed = (
            (indices, build_batch(indices, plan), plan.slot_index)
            for indices, plan in self._plan_batches(lengths, width)
        )
        return _restore_order(self._run_batches(packed))

    def iter_token_outputs(
        self, lengths: np.ndarray, width: int, build_batch: BatchBuilder[Batch]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yields each sequence's index and outputs, from a `forward` that gives [R, T, ...]."""

        def pack(indices: np.ndarray, plan: PackingPlan) -> tuple[np.ndarray, Batch, OutputIndex]:
            flat_indices = plan.get_flat_token_indices(lengths[indices])
            return indices, build_batch(indices, plan), np.unravel_index(flat_indices, plan.shape)

        packed = (pack(indices, plan) for indices, plan in self._plan_batches(lengths, width))
        for indices, outputs in self._run_batches(packed):
            yield from zip(indices, split_segments(outputs, lengths[indices]), strict=True)

    def _plan_batches(
        self, lengths: np.ndarray, width: int
    ) -> Iterator[tuple[np.ndarray, PackingPlan]]:
        runtime, rows = self.runtime, PackedRows.pack(lengths, width)
        order = np.argsort(-rows.row_lengths, kind="stable")  # lets later batches be trimmed
        for batch in batch_by_count(order, max(runtime.inference_batch_tokens // width, 1)):
            plan = rows.plan_batch(batch, runtime.device_count, runtime.inference_buckets)
            yield rows.get_sequence_indices(batch), plan

    def _run_batches(
        self, batches: Iterable[tuple[np.ndarray, Batch, OutputIndex]]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields each batch's examples and outputs, read after the next batch is dispatched."""
        pending: list[tuple[np.ndarray, jax.Array, OutputIndex]] = []

        def read_oldest() -> tuple[np.ndarray, np.ndarray]:
            indices, outputs, output_index = pending.pop(0)
            return indices, np.asarray(outputs)[output_index].astype(np.float32, copy=False)

        for indices, batch, output_index in batches:
            pending.append((indices, self.forward(self.params, self._unpad(batch)), output_index))
            if len(pending) > 1:
                yield read_oldest()
        if pending:
            yield read_oldest()

    def _unpad(self, batch: Batch) -> Batch:
        def is_packed_batch(node: object) -> bool:
            return isinstance(node, PackedBatch)

        buckets = self.runtime.inference_buckets
        return jax.tree.map(
            lambda node: node.with_unpadding(buckets) if is_packed_batch(node) else node,
            batch,
            is_leaf=is_packed_batch,
        )


def iter_sequence_outputs(
    predictor: Predictor[PackedBatch], sequences: Sequence[np.ndarray], width: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Calls `iter_token_outputs` on sequences that include their special tokens."""
    return predictor.iter_token_outputs(
        np.fromiter(map(len, sequences), int),
        width,
        lambda indices, plan: plan.build_batch([sequences[index] for index in indices]),
    )


def _restore_order(batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    indices, outputs = zip(*batches, strict=True)
    return np.concatenate(outputs)[np.argsort(np.concatenate(indices))]
