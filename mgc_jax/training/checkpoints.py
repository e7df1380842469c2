"""Saves and restores the state of a run. A kill at any moment leaves a complete checkpoint."""

import dataclasses
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from orbax.checkpoint import v1 as ocp

from mgc_jax.artifacts.manifests import FORMAT_VERSION
from mgc_jax.artifacts.migrations import get_version_1_parameter_name, migrate_parameter_name
from mgc_jax.errors import UserError

_WRITE_BUFFER_BYTES = 2**29  # at least the largest array
_RETAINED_COUNT = 2  # the older one is the fallback if the newer one is damaged
_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Progress:
    step: int = 0  # the number of steps done
    best_step: int = 0
    best_score: float | None = None
    stale_epochs: int = 0  # since the best validation score


class Checkpoints:
    def __init__(self, directory: Path) -> None:
        # Unbounded, the write buffers would hold a second copy of much of the state.
        context = ocp.Context()
        context.memory.write_concurrent_bytes = _WRITE_BUFFER_BYTES
        context.memory.deepcopy_host_arrays = False
        self._directory = directory
        self._checkpointer = ocp.training.Checkpointer(
            directory.resolve(),
            context=context,
            preservation_policy=ocp.training.preservation_policies.LatestN(_RETAINED_COUNT),
        )

    def save(self, state: Any, progress: Progress) -> None:
        """Saves `state`, a tree of arrays."""
        metadata: Any = {"format_version": FORMAT_VERSION, **dataclasses.asdict(progress)}
        self._checkpointer.save(
            progress.step, state, force=True, overwrite=True, custom_metadata=metadata
        )

    def restore[State](self, initial_state: State) -> tuple[State, Progress]:
        """Returns the latest readable state, sharded like `initial_state`, or else that."""
        steps = sorted((saved.step for saved in self._checkpointer.checkpoints), reverse=True)
        if not steps:
            return initial_state, Progress()
        for step in steps:
            try:
                return self._restore_step(step, initial_state)
            except Exception as error:  # Orbax and TensorStore raise many unrelated types
                _log.warning(
                    "Cannot read the checkpoint of step %d (%s).", step, type(error).__name__
                )
        raise UserError(
            f"Every checkpoint in {self._directory} is damaged. Restore one, or delete that "
            "directory to train from the start."
        )

    def close(self) -> None:
        self._checkpointer.close()

    def _restore_step[State](self, step: int, initial_state: State) -> tuple[State, Progress]:
        metadata: Any = self._checkpointer.metadata(step).custom_metadata
        fields = dict(metadata)
        version = fields.pop("format_version", 1)
        if fields.get("step") != step:  # Orbax reads a damaged metadata file as an empty one
            raise ValueError(f"The metadata of step {step} is missing.")
        target = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=x.sharding), initial_state
        )
        if version == 1:
            target = _rename_params(target, get_version_1_parameter_name)
            state = _rename_params(self._checkpointer.load(step, target), migrate_parameter_name)
        else:
            state = self._checkpointer.load(step, target)
        return state, Progress(**fields)


def _rename_params(tree: Any, rename: Callable[[str], str]) -> Any:
    """Renames the keys of every parameter dictionary, including those in the optimiser state."""
    return jax.tree.map(
        lambda node: {rename(k): x for k, x in node.items()} if isinstance(node, dict) else node,
        tree,
        is_leaf=lambda node: isinstance(node, dict),
    )
