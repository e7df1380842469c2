"""The jobs that the pages have started. They live in memory, belong to one visitor, and expire."""

import dataclasses
import datetime
import secrets
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from fastapi import HTTPException

from mgc_jax.server.bodies import create_busy_error
from mgc_jax.server.limits import Limits
from mgc_jax.server.scheduler import cancel_all


def create_job_id() -> str:
    """It has the form of `mgc detect`'s ids, by which that command skips a saved report."""
    return secrets.token_hex(32)


@dataclasses.dataclass(kw_only=True, eq=False)
class Job[Output]:
    title: str
    owner: str
    futures: Sequence[Future[Output]]
    character_count: int
    id: str = dataclasses.field(default_factory=create_job_id)

    def __post_init__(self) -> None:
        self.created_at = datetime.datetime.now()
        self.progress = _Progress()
        for index, future in enumerate(self.futures):
            self.progress.track(index, future)

    @property
    def is_cancelled(self) -> bool:
        return self.progress.is_cancelled

    @property
    def is_running(self) -> bool:
        return not self.is_cancelled and len(self.progress.finished_indices) < len(self.futures)

    def cancel(self) -> None:
        if self.is_running:
            self.progress.is_cancelled = True
            cancel_all(self.futures)


class _Progress:
    """Is apart from the job, so that a future's callback does not keep the job's texts alive."""

    def __init__(self) -> None:
        self.finished_indices: list[int] = []  # in order of completion
        self.last_use_time = time.monotonic()
        self.is_cancelled = False

    def track(self, index: int, future: Future[Any]) -> None:
        def record_completion(_: object) -> None:
            if not self.is_cancelled:
                self.finished_indices.append(index)
                self.last_use_time = time.monotonic()

        future.add_done_callback(record_completion)


class JobStore:
    """Only the event loop's thread may use it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._jobs: dict[str, Job[Any]] = {}

    def require_capacity(self, character_count: int) -> None:
        self.delete_expired_jobs()
        total = character_count + sum(job.character_count for job in self._jobs.values())
        if len(self._jobs) >= self._limits.max_jobs or total > self._limits.max_job_characters:
            raise create_busy_error("The server holds too many results. Delete some, or wait.")

    def add_job(self, job: Job[Any]) -> None:
        self._jobs[job.id] = job

    def get_job[J: Job[Any]](self, job_id: str, owner: str, job_class: type[J]) -> J:
        """Another visitor's job gets the same 404 as one that never existed."""
        self.delete_expired_jobs()
        job = self._jobs.get(job_id)
        if not isinstance(job, job_class) or not secrets.compare_digest(job.owner, owner):
            raise HTTPException(
                404, "These results have expired, were deleted, or belong to another browser."
            )
        job.progress.last_use_time = time.monotonic()
        return job

    def list_jobs[J: Job[Any]](self, owner: str, job_class: type[J]) -> list[J]:
        """Returns the visitor's jobs, from the newest, without postponing their expiry."""
        self.delete_expired_jobs()
        jobs = reversed(self._jobs.values())
        return [job for job in jobs if job.owner == owner and isinstance(job, job_class)]

    def delete_job(self, job: Job[Any]) -> None:
        job.cancel()
        self._jobs.pop(job.id, None)

    def delete_expired_jobs(self) -> None:
        deadline = time.monotonic() - self._limits.expiry_seconds
        for job in list(self._jobs.values()):
            if job.progress.last_use_time < deadline and not job.is_running:
                self.delete_job(job)
