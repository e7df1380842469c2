"""Runs host work in other processes, while this one drives the devices.

`ProcessPoolExecutor` does not fit. Its workers import `__main__`, which can import JAX, and they
outlive a killed parent. They also share one result pipe, so the parent blocks for good if one dies
while it writes. Here each worker has its own pipes, and either side sees the other's end as EOF.
"""

import concurrent.futures
import contextlib
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import IO, Protocol, cast

from mgc_jax.errors import UserError

_PIPE_BYTES = 2**18  # holds most messages whole, so that they need one read
_SINGLE_THREADED = {"TOKENIZERS_PARALLELISM": "false", "OPENBLAS_NUM_THREADS": "1"}


class Pool[Context](Protocol):
    def submit[Task, Output](
        self, function: Callable[[Context, Task], Output], task: Task
    ) -> Future[Output]:
        """Starts `function(context, task)`. All of these must be picklable."""


@contextlib.contextmanager
def open_pool[Context](worker_count: int, context: Context) -> Iterator[Pool[Context]]:
    """Yields a pool whose workers each hold a copy of `context`. With 0, tasks run at once."""
    if not worker_count:
        yield _InlinePool(context)
        return
    with contextlib.closing(_ProcessPool[Context]()) as pool:
        pool.start_workers(worker_count, context)
        yield pool


class _InlinePool[Context]:
    def __init__(self, context: Context) -> None:
        self._context = context

    def submit[Task, Output](
        self, function: Callable[[Context, Task], Output], task: Task
    ) -> Future[Output]:
        future = Future[Output]()
        future.set_result(function(self._context, task))
        return future


class _Worker:
    def __init__(self, pickled_context: bytes) -> None:
        self._unsent_context = pickled_context
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _SINGLE_THREADED | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0 if os.name == "posix" else None,  # Ctrl-C reaches only the parent
            pipesize=_PIPE_BYTES,
        )
        self._requests = cast(IO[bytes], self.process.stdin)
        self._responses = cast(IO[bytes], self.process.stdout)

    def run_task[Task, Output](self, function: Callable[..., Output], task: Task) -> Output:
        request = self._unsent_context + pickle.dumps((function, task))
        self._unsent_context = b""
        try:
            self._requests.write(request)
            self._requests.flush()
            return cast(Output, pickle.load(self._responses))
        except (OSError, EOFError, pickle.UnpicklingError):
            self.process.kill()
            status = self.process.wait()
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        raise UserError(
            f"Worker process {self.process.pid} {cause}. If memory ran out, lower --workers. "
            "The same command resumes an --output file."
        )

    def close(self) -> None:
        self.process.wait()
        self._responses.close()
        with contextlib.suppress(OSError):  # an unsent request cannot be flushed
            self._requests.close()


class _ProcessPool[Context]:
    """Has one thread per worker, which blocks on the pipes."""

    def __init__(self) -> None:
        self._workers: list[_Worker] = []
        self._idle_workers = queue.SimpleQueue[_Worker]()

    def start_workers(self, worker_count: int, context: Context) -> None:
        self._threads = concurrent.futures.ThreadPoolExecutor(worker_count)
        pickled_context = pickle.dumps(context)
        for _ in range(worker_count):
            self._workers.append(_Worker(pickled_context))
            self._idle_workers.put(self._workers[-1])

    def submit[Task, Output](
        self, function: Callable[[Context, Task], Output], task: Task
    ) -> Future[Output]:
        return self._threads.submit(self._run_task, function, task)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.process.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def _run_task[Task, Output](
        self, function: Callable[[Context, Task], Output], task: Task
    ) -> Output:
        worker = self._idle_workers.get()
        try:
            return worker.run_task(function, task)
        finally:
            self._idle_workers.put(worker)


def _serve_tasks() -> None:
    """Runs tasks until the parent ends. An exception ends the worker, with its traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console
    requests, responses = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's prints cannot corrupt a response
    gc.set_threshold(100_000)  # as in the command; tasks allocate much, and make few cycles
    context = _read_request(requests)
    while True:
        function, task = cast(tuple[Callable[..., object], object], _read_request(requests))
        response = pickle.dumps(function(context, task))
        try:
            responses.write(response)
            responses.flush()
        except OSError:
            os._exit(0)


def _read_request(requests: IO[bytes]) -> object:
    try:
        return pickle.load(requests)
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)


if __name__ == "__main__":
    _serve_tasks()
