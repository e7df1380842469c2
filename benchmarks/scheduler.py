"""Runs jobs in separate processes, with a deadline and exclusive use of the machine for timing.

While one job is in an exclusive section, the process groups of all others are stopped with
SIGSTOP. A lock would not do: a compilation takes a minute, and uses the device and the cores.
"""

import collections
import contextlib
import dataclasses
import enum
import math
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

_DRAIN_SECONDS = 0.1  # for the kernels that stopped processes have already queued
_POLL_SECONDS = 0.2


class _Message(enum.Enum):
    STATUS = enum.auto()
    RESULT = enum.auto()
    FAILURE = enum.auto()
    CLOCK = enum.auto()
    ACQUIRE = enum.auto()
    RELEASE = enum.auto()
    EXIT = enum.auto()


class Channel[Result]:
    """A job's connection to the scheduler."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def send_status(self, status: str) -> None:
        """`status` follows "while" in the report of a failure."""
        self._connection.send((_Message.STATUS, status))

    def send_result(self, result: Result) -> None:
        self._connection.send((_Message.RESULT, result))

    def send_exception(self, error: Exception) -> None:
        """Logs the traceback and records a failure. The job may continue."""
        traceback.print_exception(error)
        summary = " ".join(f"{type(error).__name__}: {error}".split())
        self._connection.send((_Message.FAILURE, summary[:500]))

    def read_clock(self) -> float:
        """Returns seconds on a clock that does not advance during any exclusive section."""
        self._connection.send((_Message.CLOCK, None))
        return float(self._connection.recv())

    @contextlib.contextmanager
    def run_exclusively(self) -> Iterator[None]:
        self._connection.send((_Message.ACQUIRE, None))
        self._connection.recv()
        try:
            yield
        finally:
            self._connection.send((_Message.RELEASE, None))


type Job[Result] = Callable[[Channel[Result]], None]


def _run_job[Result](job: Job[Result], connection: Connection) -> None:
    os.setpgid(0, 0)  # so that signals also reach the compilers that the job starts
    channel = Channel[Result](connection)
    try:
        job(channel)
    except Exception as error:
        channel.send_exception(error)
    connection.send((_Message.EXIT, None))


@dataclasses.dataclass(eq=False)
class _Worker:
    name: str
    process: BaseProcess
    connection: Connection
    status: str = "starting"

    def send_signal(self, number: signal.Signals) -> None:
        assert self.process.pid is not None
        try:
            os.killpg(self.process.pid, number)
        except ProcessLookupError:  # it has exited, or has not created its group yet
            if self.process.is_alive():
                os.kill(self.process.pid, number)


@dataclasses.dataclass
class Scheduler[Result]:
    on_result: Callable[[Result], None]
    on_failure: Callable[[str, str], None]  # receives the job's name and the cause
    start_time: float  # on `time.monotonic`
    timeout: float = math.inf  # seconds from `start_time` until every job is killed
    exclusive_timeout: float = math.inf  # so that one stalled job cannot block the others

    def __post_init__(self) -> None:
        self._workers: list[_Worker] = []
        self._owner: _Worker | None = None  # of the current exclusive section
        self._acquired_at, self._exclusive_seconds = 0.0, 0.0

    def run_jobs(self, jobs: Mapping[str, Job[Result]], concurrency: int = 1) -> None:
        pending = collections.deque(jobs)
        try:
            while (pending or self._workers) and self._get_elapsed_seconds() < self.timeout:
                while pending and len(self._workers) < concurrency and not self._owner:
                    name = pending.popleft()
                    self._start_worker(name, jobs[name])
                self._handle_next_event()
            cause = f"exceeded the timeout of {self.timeout:g} s"
            for worker in self._workers:
                self._report_failure(worker, cause)
            for name in pending:
                self.on_failure(name, f"{cause} before starting")
        finally:
            for worker in self._workers:
                worker.send_signal(signal.SIGKILL)
            for worker in list(self._workers):
                self._stop_worker(worker)

    def _start_worker(self, name: str, job: Job[Result]) -> None:
        context = multiprocessing.get_context("spawn")
        connection, child_connection = context.Pipe()
        process = context.Process(target=_run_job, args=(job, child_connection))
        process.start()
        child_connection.close()
        self._workers.append(_Worker(name, process, connection))

    def _handle_next_event(self) -> None:
        owner = self._owner
        if owner and time.monotonic() - self._acquired_at > self.exclusive_timeout:
            self._report_failure(owner, f"held the machine for over {self.exclusive_timeout:g} s")
            self._stop_worker(owner)
            return
        # The requests of other workers wait in their pipes until the owner releases the machine.
        workers = [owner] if owner else self._workers
        ready = multiprocessing.connection.wait([x.connection for x in workers], _POLL_SECONDS)
        worker = next((x for x in workers if x.connection in ready), None)
        if worker is None:
            return
        try:
            self._handle_message(worker)
        except (EOFError, ConnectionError):
            worker.process.join(_POLL_SECONDS)
            self._report_failure(worker, f"exited with status {worker.process.exitcode}")
            self._stop_worker(worker)

    def _handle_message(self, worker: _Worker) -> None:
        message, payload = worker.connection.recv()
        match message:
            case _Message.STATUS:
                worker.status = payload
                line = f"[{self._get_elapsed_seconds():4.0f} s] {worker.name}: {payload}"
                print(line, file=sys.stderr, flush=True)
            case _Message.RESULT:
                self.on_result(payload)
            case _Message.FAILURE:
                self._report_failure(worker, payload)
            case _Message.CLOCK:
                worker.connection.send(time.monotonic() - self._exclusive_seconds)
            case _Message.ACQUIRE:
                self._owner, self._acquired_at = worker, time.monotonic()
                self._send_to_others(signal.SIGSTOP)
                time.sleep(_DRAIN_SECONDS)
                worker.connection.send(None)
            case _Message.RELEASE:
                self._release_machine()
            case _Message.EXIT:
                self._stop_worker(worker)

    def _release_machine(self) -> None:
        self._exclusive_seconds += time.monotonic() - self._acquired_at
        self._send_to_others(signal.SIGCONT)
        self._owner = None

    def _send_to_others(self, number: signal.Signals) -> None:
        for worker in self._workers:
            if worker is not self._owner:
                worker.send_signal(number)

    def _stop_worker(self, worker: _Worker) -> None:
        worker.send_signal(signal.SIGKILL)
        worker.process.join()
        worker.connection.close()
        self._workers.remove(worker)
        if worker is self._owner:
            self._release_machine()

    def _report_failure(self, worker: _Worker, cause: str) -> None:
        self.on_failure(worker.name, f"while {worker.status}: {cause}")

    def _get_elapsed_seconds(self) -> float:
        return time.monotonic() - self.start_time
