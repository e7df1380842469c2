"""Multi-host training on jax.distributed.

Every host runs the whole program and does inference on its own devices. The hosts share only the
training steps and the checkpoints, so none waits long for another. Host 0 keeps the results.
"""

import contextlib
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from mgc_jax.artifacts.workdir import Workdir, lock_workdir, require_same_config
from mgc_jax.config.schema import Config
from mgc_jax.errors import UserError


def join_cluster(coordinator: str | None, host_count: int | None, host_index: int | None) -> None:
    """Without a coordinator, JAX finds the other hosts from a TPU slice's or Slurm's variables."""
    try:
        if coordinator is None:
            jax.distributed.initialize()
        else:
            jax.distributed.initialize(
                coordinator,
                host_count,
                host_index,
                cluster_detection_method="deactivate",
                coordinator_bind_address=coordinator,
            )
    except (ValueError, RuntimeError) as error:
        raise UserError(
            f"Cannot join the other hosts ({error}). Check --coordinator, --hosts and --host."
        ) from None
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # JAX's preemption handler would swallow it


def all_gather(value: float | np.ndarray) -> np.ndarray:
    """Returns each host's `value`, stacked in host order."""
    if jax.process_count() == 1:
        return np.array([value])
    return np.asarray(multihost_utils.process_allgather(np.asarray(value)))


def require_on_all_hosts(condition: bool, message: str) -> None:
    """Raises on every host if `condition` is false on any, so that none is left waiting."""
    if not all_gather(condition).all():
        raise UserError(message)


@contextlib.contextmanager
def open_host_workdir(path: Path, config: Config[Any]) -> Iterator[Workdir]:
    """Host 0 locks `path`. The others get a temporary workdir that shares its checkpoints."""
    with contextlib.ExitStack() as stack:
        if jax.process_index() == 0:
            try:
                workdir = stack.enter_context(lock_workdir(path, config))
            except (UserError, OSError):
                all_gather(False)
                raise
        else:
            workdir = Workdir(Path(stack.enter_context(tempfile.TemporaryDirectory())), path)
            workdir.scratch_directory.mkdir()
        require_on_all_hosts(True, f"Host 0 cannot use {path}. See its message.")
        require_on_all_hosts(
            _has_same_config(path, config),
            f"Give every host the same config, and a {path} on a file system that they all share.",
        )
        yield workdir


def _has_same_config(path: Path, config: Config[Any]) -> bool:
    try:
        require_same_config(path, config)
    except UserError:
        return False
    return True
