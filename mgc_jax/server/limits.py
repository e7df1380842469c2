"""The server's limits. docs/serving.md states them."""

import dataclasses

from mgc_jax.readers.limits import MEGABYTE
from mgc_jax.report import page

LARGE_BODY_BYTES = MEGABYTE


@dataclasses.dataclass(frozen=True)
class Limits:
    # One request. Past these, the status is 413.
    max_upload_bytes: int = 256 * MEGABYTE
    max_json_bytes: int = 32 * MEGABYTE
    max_documents: int = page.MAX_DOCUMENTS
    max_words: int = page.MAX_WORDS
    max_characters: int = 16_000_000
    max_prompt_characters: int = 200_000
    # All requests together. Past these, the status is 429.
    max_large_bodies: int = 8  # being received or read, of over `LARGE_BODY_BYTES` each
    max_small_bodies: int = 128
    max_queued_requests: int = 64  # in each of the scheduler's queues
    max_jobs: int = 1000  # whose results are held for the pages
    max_job_characters: int = 100_000_000
    max_saved_calibrations: int = 100  # per owner

    body_timeout_seconds: float = 60  # without any data from the client
    expiry_seconds: float = 3600  # after a job's last use
