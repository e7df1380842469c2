"""Recognises the files that detection jobs write, so that no job takes them for input."""

import os
import re
from pathlib import Path

from mgc_jax.files import PARTIAL_SUFFIX

_HEAD_BYTES = 16384
_LINE_SUFFIXES = (".jsonl", ".csv")
_RESULTS_HEAD = re.compile(
    rb'\Z|id,score,verdict,reason,|\{"id": "(?:[^"\\]|\\.)*", "score": [^,]+, "verdict": '
)
_REPORT_HEAD = re.compile(
    rb'<!doctype html>\s+<html lang="en">\s+<head>\s+<meta charset="utf-8">\s+'
    rb'<meta name="mgc-job" content="([0-9a-f]{64})">'
)
REPORT_SUFFIXES = (".html", ".htm")


def get_sidecar_path(output: Path, suffix: str) -> Path:
    """Returns the path of a hidden file beside `output`, or beside the file that it links to."""
    target = Path(os.path.realpath(output))
    return target.with_name(f".{target.name}{suffix}")


def get_record_path(output: Path) -> Path:
    return get_sidecar_path(output, ".job")


def read_report_job_id(path: Path) -> str | None:
    """Returns the id of the job that wrote the report `path`, or None for any other file."""
    match = _REPORT_HEAD.match(_read_head(path) or b"")
    return match[1].decode() if match else None


def is_detection_output(path: Path) -> bool:
    """Returns whether `path` is the result file or the report of an `mgc detect` job."""
    name = path.name.lower()
    if name.removesuffix(PARTIAL_SUFFIX).endswith(REPORT_SUFFIXES):
        return name.endswith(PARTIAL_SUFFIX) or read_report_job_id(path) is not None
    if name.endswith(".parquet"):
        return get_record_path(path).exists() and _has_result_columns(path)
    # The pairs and rewrites of other jobs have records too.
    return (
        name.endswith(_LINE_SUFFIXES) and get_record_path(path).exists() and may_hold_results(path)
    )


def may_hold_results(path: Path) -> bool:
    """Returns whether `path` is a JSON Lines or CSV file that is empty or starts with a result."""
    head = _read_head(path) if path.name.lower().endswith(_LINE_SUFFIXES) else None
    return head is not None and bool(_RESULTS_HEAD.match(head))


def _has_result_columns(path: Path) -> bool:
    import pyarrow.parquet

    try:
        return pyarrow.parquet.read_schema(path).names[:3] == ["id", "score", "verdict"]
    except (OSError, pyarrow.ArrowException):  # the reader reports the cause
        return False


def _read_head(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError:  # the reader reports the cause
        return None
