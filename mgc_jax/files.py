"""Cache locations, output path checks and atomic writes."""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from mgc_jax.errors import UserError

PARTIAL_SUFFIX = ".partial"
# `Path` collapses "gs://" to "gs:/". A one-letter scheme is a Windows drive.
_URL_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")


def get_cache_directory(name: str) -> Path:
    """Returns the subdirectory `name` of the user's cache, creating it if necessary."""
    root = os.environ.get("MGC_CACHE_DIR") or platformdirs.user_cache_dir("mgc_jax")
    directory = Path(root).expanduser() / name
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def require_local_path(path: Path, option: str) -> None:
    """Rejects a URL such as gs://bucket/run, which would become a local directory `gs:`."""
    if scheme := _URL_SCHEME.match(path.as_posix()):
        raise UserError(
            f"{option} is a {scheme[0]}/ URL, but only local paths are supported. Mount the "
            "bucket or share, and pass the path of the mount."
        )


def require_empty_directory(directory: Path, option: str) -> None:
    """Accepts a local directory that is missing or empty. `option` names it in the error."""
    require_local_path(directory, option)
    if directory.is_file() or (directory.is_dir() and any(directory.iterdir())):
        raise UserError(f"{directory} exists and is not empty. Pass a new directory as {option}.")


def require_parent_directory(path: Path) -> None:
    require_local_path(path, "The output path")
    if not path.parent.is_dir():
        raise UserError(
            f"The directory {path.parent} does not exist. Create it, or pass another output path."
        )


@contextlib.contextmanager
def wrap_write_errors(path: Path) -> Iterator[None]:
    """Converts an `OSError`, such as a full disk, to a `UserError` that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextlib.contextmanager
def create_directory_atomically(directory: Path, option: str) -> Iterator[Path]:
    """Yields a staging directory, which is renamed to `directory` if the block succeeds."""
    require_empty_directory(directory, option)
    with wrap_write_errors(directory):
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, dir=directory.parent) as temporary:
            staging_directory = Path(temporary) / "staging"
            staging_directory.mkdir()
            yield staging_directory
            staging_directory.replace(directory)


def write_text(path: Path, text: str) -> None:
    """Writes `text` as UTF-8, atomically."""
    partial_path = path.with_name(path.name + PARTIAL_SUFFIX)
    with wrap_write_errors(path):
        try:
            partial_path.write_text(text, encoding="utf-8", newline="")
            partial_path.replace(path)
        finally:
            partial_path.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")
