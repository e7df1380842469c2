"""The interface between a method and the training loop."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import jax
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.batching.grouping import batch_by_count, batch_by_tokens, shuffle_by_group
from mgc_jax.config.schema import TrainConfig

# (params, one shard, dropout key) -> the shard's term of the step's loss; the terms are summed
type LossFunction[Batch] = Callable[[Params, Batch, jax.Array], jax.Array]


class BatchSource[Batch](Protocol):
    """The batches of a run. Each depends on the seed and the step, never on the devices."""

    epoch_ends: Sequence[int]  # the number of steps done after each epoch

    def start_epoch(self, epoch: int, get_params: Callable[[], Params]) -> None:
        """Called before an epoch's first batch, and when a run resumes within it."""

    def build_batch(self, step: int, shard_count: int) -> tuple[Batch, int]:
        """Returns the batch, whose arrays lead with the shard axis, and its token count."""


@dataclasses.dataclass(frozen=True)
class Task[Batch]:
    trainable: Params
    frozen: Params
    compute_loss: LossFunction[Batch]
    batches: BatchSource[Batch]
    # From all parameters to named metrics. The first selects the best epoch; higher is better.
    validate: Callable[[Params], Mapping[str, float]]
    remat: bool = False  # the loss rematerialises layers to save memory


class ShuffledBatches[Batch]:
    """Epochs over a fixed set of examples, shuffled by group."""

    def __init__(
        self,
        lengths: np.ndarray,
        groups: np.ndarray,
        collate: Callable[[np.ndarray, int], Batch],
        config: TrainConfig,
        seed: int,
    ) -> None:
        """`collate(example_indices, shard_count)` builds a batch; `lengths` are token counts."""
        self._lengths, self._collate = lengths, collate
        self.steps: list[np.ndarray] = []
        epoch_ends: list[int] = []
        while len(epoch_ends) < config.epochs or len(self.steps) < config.min_steps:
            order = shuffle_by_group(groups, seed, len(epoch_ends))
            if config.batch_examples:
                batches = batch_by_count(order, config.batch_examples)
            else:
                batches = batch_by_tokens(order, lengths, config.batch_tokens)
            remaining = round((config.epochs - len(epoch_ends)) * len(batches))
            self.steps += batches[: max(remaining, config.min_steps - len(self.steps), 1)]
            epoch_ends.append(len(self.steps))
        self.epoch_ends: Sequence[int] = epoch_ends

    def start_epoch(self, epoch: int, get_params: Callable[[], Params]) -> None:
        """The order does not depend on the parameters, so there is nothing to do."""

    def build_batch(self, step: int, shard_count: int) -> tuple[Batch, int]:
        indices = self.steps[step]
        return self._collate(indices, shard_count), int(self._lengths[indices].sum())
