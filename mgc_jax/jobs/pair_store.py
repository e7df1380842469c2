"""The files of a paraphrasing job, which decide what a later run requests again."""

import collections
import contextlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mgc_jax.files import wrap_write_errors
from mgc_jax.jobs.resumable_writer import ResumableWriter, open_resumable_writer
from mgc_jax.jobs.row_formats import format_json_lines
from mgc_jax.paraphrasing.replies import (
    BAD_REQUEST,
    CUT_OFF,
    TRUNCATED_PROMPT,
    Paraphraser,
    Reply,
    SamplingOptions,
)
from mgc_jax.readers.job_outputs import get_sidecar_path
from mgc_jax.text.records import Document, compute_fingerprint


class _Rejection(NamedTuple):
    reason: str
    options: SamplingOptions


def get_rejected_path(output: Path) -> Path:
    return output.with_name(output.name + ".rejected")


class PairStore:
    """Identifies a text by its content, so that input files can be added, moved or renamed."""

    def __init__(
        self,
        path: Path,
        paraphraser: Paraphraser,
        pairs: ResumableWriter,
        rejected: ResumableWriter,
    ) -> None:
        self._paraphraser, self._pairs, self._rejected = paraphraser, pairs, rejected
        with path.open("rb") as file:
            self._paired = {compute_fingerprint(json.loads(line)["human"]) for line in file}
        self._rejections: dict[bytes, _Rejection] = {}  # the latest of each text
        with get_rejected_path(path).open("rb") as file:
            for row in map(json.loads, file):
                rejection = _Rejection(row["reason"], SamplingOptions(**row["options"]))
                self._rejections[compute_fingerprint(row["human"])] = rejection
        # These hashes affect only the order of requests, so a torn line is harmless.
        self._failures_path = get_sidecar_path(path, ".failed")
        has_failures = self._failures_path.exists()
        self._failed = set(self._failures_path.read_bytes().split() if has_failures else ())

    @property
    def pair_count(self) -> int:
        return self._pairs.counts.total()

    def count_rejections(self) -> collections.Counter[str]:
        """Counts, by their latest reason, the rejected texts that still have no pair."""
        return collections.Counter(
            rejection.reason
            for key, rejection in self._rejections.items()
            if key not in self._paired
        )

    def needs_request(self, text: str) -> bool:
        """Returns whether `text` is new, or was rejected for a cause that can have changed."""
        key, options = compute_fingerprint(text), self._paraphraser.options
        if key in self._paired or key not in self._rejections:
            return key not in self._paired
        reason, previous = self._rejections[key]
        if reason == CUT_OFF:  # the server's default limit is unknown
            is_higher = (options.max_tokens or math.inf) > (previous.max_tokens or 0)
            return is_higher and options.max_tokens != previous.max_tokens
        if reason == BAD_REQUEST:
            return options != previous
        return reason == TRUNCATED_PROMPT

    def has_failed(self, text: str) -> bool:
        return _hash_text(text) in self._failed

    def add_failure(self, text: str) -> None:
        if not self.has_failed(text):
            with wrap_write_errors(self._failures_path), self._failures_path.open("ab") as file:
                file.write(_hash_text(text) + b"\n")

    def add_reply(self, document: Document, reply: Reply) -> None:
        key, paraphraser = compute_fingerprint(document.text), self._paraphraser
        row: dict[str, object] = {
            "id": document.id,
            "human": document.text,
            "machine": reply.text,
            "generator": paraphraser.name,
            "prompt": paraphraser.prompt,
        }
        if document.domain:
            row["domain"] = document.domain
        if not reply.rejection:
            self._pairs.append(format_json_lines([row]), ["pair"])
            self._paired.add(key)
            return
        row |= {"reason": reply.rejection, "options": paraphraser.options._asdict()}
        if reply.detail:
            row["detail"] = reply.detail
        self._rejected.append(format_json_lines([row]), ["rejection"])
        self._rejections[key] = _Rejection(reply.rejection, paraphraser.options)


@contextlib.contextmanager
def open_pair_store(path: Path, paraphraser: Paraphraser) -> Iterator[PairStore]:
    job_id = compute_fingerprint(f"{paraphraser.name}\n{paraphraser.prompt}").hex()
    with (
        open_resumable_writer(path, job_id) as pairs,
        open_resumable_writer(get_rejected_path(path), job_id) as rejected,
    ):
        yield PairStore(path, paraphraser, pairs, rejected)


def _hash_text(text: str) -> bytes:
    return compute_fingerprint(text).hex().encode()
