"""The training loop, which knows no model."""

import concurrent.futures
import contextlib
import itertools
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator

import jax
import jax.numpy as jnp
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.config.schema import TrainConfig
from mgc_jax.runtime.distributed import all_gather
from mgc_jax.runtime.heap import retain_freed_memory
from mgc_jax.runtime.runtime import Runtime, cast_tree
from mgc_jax.runtime.sharding import ShardingRules, fetch_tree
from mgc_jax.training.monitor import Monitor
from mgc_jax.training.step import (
    create_optimiser,
    create_train_step,
    get_compute_dtype,
    init_train_state,
)
from mgc_jax.training.task import Task

_HOST_SYNC_INTERVAL = 8  # steps between the hosts' agreements on whether to save or exit
_log = logging.getLogger(__name__)


def train[Batch](
    task: Task[Batch], config: TrainConfig, seed: int, workdir: Workdir, runtime: Runtime
) -> Params:
    """Returns the trainable parameters of the best epoch. Resumes from a checkpoint.

    A run of one epoch has no choice to make, so it is not validated here.

    Raises:
        SystemExit: On SIGTERM, after saving a checkpoint.
    """
    from mgc_jax.training.checkpoints import Checkpoints  # Orbax is slow to import

    epoch_ends = task.batches.epoch_ends
    step_count, should_validate = epoch_ends[-1], len(epoch_ends) > 1
    sharding = ShardingRules(runtime.training_mesh, config.shard_weights)
    optimiser, dtype = create_optimiser(config, step_count), get_compute_dtype(config)
    train_step = create_train_step(task.compute_loss, optimiser, dtype, sharding, task.remat)
    frozen = sharding.put_params(cast_tree(task.frozen, dtype))
    params, state = init_train_state(task.trainable, optimiser, sharding)
    best_params, key = sharding.put_params(task.trainable), jax.random.key(seed)

    def load_batch(step: int) -> tuple[Batch, int]:
        batch, token_count = task.batches.build_batch(step, sharding.mesh.size * config.accumulate)
        return sharding.put_batch(batch), token_count

    def get_params() -> Params:
        return task.frozen | fetch_tree(params)

    def iter_batches(first_step: int) -> Iterator[tuple[Batch, int]]:
        for epoch, (start, end) in enumerate(itertools.pairwise([0, *epoch_ends])):
            if first_step < end and progress.stale_epochs < config.patience:
                task.batches.start_epoch(epoch, get_params)
                yield from _prefetch(load_batch, range(max(start, first_step), end))

    with contextlib.ExitStack() as stack:
        stack.enter_context(retain_freed_memory())
        termination = stack.enter_context(_defer_sigterm())
        checkpoints = Checkpoints(workdir.checkpoint_directory)
        stack.callback(checkpoints.close)
        (params, state, best_params), progress = checkpoints.restore((params, state, best_params))
        if progress.step:
            _log.info("Resuming after step %d of %d.", progress.step, step_count)
        monitor = Monitor(workdir.event_directory, step_count, progress.step)
        stack.callback(monitor.close)

        saved_at = time.monotonic()
        for batch, token_count in iter_batches(progress.step):
            step_key = jax.random.fold_in(key, progress.step)
            params, state, loss = train_step(params, state, frozen, batch, step_key)
            progress.step += 1
            monitor.record_step(progress.step, loss, token_count)

            if should_validate and progress.step in epoch_ends:
                monitor.flush()
                metrics = task.validate(get_params())
                monitor.log_validation(progress.step, metrics)
                score = float(all_gather(next(iter(metrics.values())))[0])
                progress.stale_epochs += 1
                if progress.best_score is None or score >= progress.best_score:
                    best_params = jax.tree.map(jnp.copy, params)
                    progress.best_score, progress.best_step = score, progress.step
                    progress.stale_epochs = 0

            is_due, should_exit = False, False
            if jax.process_count() == 1 or progress.step % _HOST_SYNC_INTERVAL == 0:
                is_late = time.monotonic() - saved_at >= config.checkpoint_seconds
                is_due, should_exit = all_gather(np.array([is_late, termination.is_set()])).any(0)
            if is_due or should_exit or progress.step == step_count:
                monitor.flush()
                checkpoints.save((params, state, best_params), progress)
                saved_at = time.monotonic()
            if should_exit:
                _log.warning("Terminated after step %d. The same command resumes.", progress.step)
                raise SystemExit(128 + signal.SIGTERM)

    if should_validate:
        _log.info("Keeping the parameters of step %d.", progress.best_step)
    return dict(fetch_tree(best_params if should_validate else params))


@contextlib.contextmanager
def _defer_sigterm() -> Iterator[threading.Event]:
    """Yields an event that SIGTERM sets, unless the program handles that signal itself."""
    received = threading.Event()
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield received
        return
    signal.signal(signal.SIGTERM, lambda number, frame: received.set())
    try:
        yield received
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if received.is_set():  # after the last agreement between the hosts; the last step is saved
        raise SystemExit(128 + signal.SIGTERM)


def _prefetch[Item, Result](
    load: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Yields `map(load, items)`, computed one item ahead in another thread."""
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        futures: list[concurrent.futures.Future[Result]] = []
        for item in items:
            futures.append(pool.submit(load, item))
            if len(futures) > 1:
                yield futures.pop(0).result()
        yield from (future.result() for future in futures)
