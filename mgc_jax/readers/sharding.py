"""Assigns the files of a job, or their documents, to shards."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mgc_jax.readers.file_types import TABLE_SUFFIXES
from mgc_jax.readers.formats import DOCUMENT_SUFFIXES
from mgc_jax.readers.input_file import get_declared_suffix
from mgc_jax.readers.job_outputs import may_hold_results
from mgc_jax.text.records import compute_fingerprint


class Shard(NamedTuple):
    number: int = 0  # from 0
    total: int = 1


class Assignment(NamedTuple):
    """A shard's part of `file`: every `step`th document, from the index `start`."""

    path: Path  # the input path under which the file was found
    file: Path
    start: int = 0
    step: int = 1


def assign_files(
    paths: Sequence[Path], files: Mapping[Path, Sequence[Path]], shard: Shard
) -> Iterator[Assignment]:
    """Deals out whole files in turn, or their documents if some shard would get no file.

    Files take turns within groups. That spreads large tables evenly among small documents, and a
    log that appears in a directory between the starts of two shards moves no other file.
    """
    entries = [(path, file) for path in paths for file in files[path]]
    if shard.total == 1:
        yield from (Assignment(path, file) for path, file in entries)
        return
    groups = [_get_group(file, path) for path, file in entries]
    group_sizes, seen_counts = collections.Counter(groups), collections.Counter[str | None]()
    for (path, file), group in zip(entries, groups, strict=True):
        index = hash_relative_path(file, path) if group is None else seen_counts[group]
        seen_counts[group] += 1
        start = (shard.number - index) % shard.total
        if group is None or group_sizes[group] < shard.total:
            yield Assignment(path, file, start, shard.total)
        elif start == 0:
            yield Assignment(path, file)


def hash_relative_path(file: Path, root: Path) -> int:
    return int.from_bytes(compute_fingerprint(file.relative_to(root).as_posix()))


def _get_group(file: Path, path: Path) -> str | None:
    """Returns None for a file that another shard may not have seen, such as a log."""
    suffix = get_declared_suffix(file.name)
    if suffix in DOCUMENT_SUFFIXES:
        return "documents"
    if file == path:
        return "named tables"
    if suffix not in (*TABLE_SUFFIXES, ".zip") or may_hold_results(file):
        return None
    return suffix
