"""Builds the detector corpus from its upstream repositories, resumably by source."""

import itertools
import shutil
from collections.abc import Mapping
from pathlib import Path

import filelock

from mgc_jax.data.detector.cleaning import clean_sample
from mgc_jax.data.detector.download import fetch_repository_files
from mgc_jax.data.detector.readers.registry import READERS
from mgc_jax.data.detector.rows import SPLIT_NAMES, Row, get_rows_path, read_rows, write_rows
from mgc_jax.data.detector.samples import HUMAN_TASK, Snapshot, hash_text
from mgc_jax.data.detector.sampling import select_samples
from mgc_jax.data.detector.sources import Source, SourceTable, load_source_table
from mgc_jax.data.detector.splits import assign_split, deduplicate_training_rows
from mgc_jax.files import create_directory_atomically, get_cache_directory
from mgc_jax.progress import create_progress_bar
from mgc_jax.text.normalise import NORMALISER_VERSION
from mgc_jax.text.records import HUMAN, MACHINE

_BUILD_VERSION = 1  # increment it when a change to this package's code changes the rows


def build_cached_corpus() -> Path:
    """Returns the corpus directory in the cache, and builds it if it is missing."""
    table = load_source_table()
    table_json = table.model_dump_json(exclude={"sources": {"__all__": {"credit", "licence"}}})
    cache_key = hash_text(f"{_BUILD_VERSION} {NORMALISER_VERSION} {table_json}")
    output_directory = get_cache_directory("corpora") / f"detector-{cache_key}"
    # The processes of a multi-host run may share the cache: one builds, and the others wait.
    with filelock.FileLock(output_directory.with_suffix(".lock")):
        if not output_directory.exists():
            build_corpus(table, output_directory)
    return output_directory


def build_corpus(table: SourceTable, output_directory: Path) -> None:
    """Creates `output_directory` atomically. Until then, a sibling directory holds the progress."""
    work_directory = output_directory.with_name(f"{output_directory.name}.build")
    genres = table.get_genres_by_domain()
    with create_progress_bar("Building the detector corpus", "source", len(table.sources)) as bar:
        for source in table.sources:
            bar.set_postfix_str(source.name)
            source_directory = work_directory / "sources" / source.name
            if not source_directory.exists():
                rows_by_split = build_source(source, genres, work_directory / "downloads")
                _write_splits(source_directory, rows_by_split)
            bar.update()

    merged: dict[str, list[Row]] = {split: [] for split in SPLIT_NAMES}
    for source, split in itertools.product(table.sources, SPLIT_NAMES):
        merged[split] += read_rows(get_rows_path(work_directory / "sources" / source.name, split))
    held_out_rows = merged["validation"] + merged["test"] + merged["calibration"]
    merged["train"] = deduplicate_training_rows(merged["train"], held_out_rows)
    _write_splits(output_directory, merged)
    shutil.rmtree(work_directory)


def build_source(
    source: Source, genres: Mapping[str, str], download_directory: Path
) -> dict[str, list[Row]]:
    """Returns the cleaned rows of `source` by split. `genres` maps each domain to its genre."""
    samples = []
    for repository in source.repositories:
        files = fetch_repository_files(repository, download_directory)
        for sample in READERS[source.reader](Snapshot(source, repository, files)):
            samples.append(sample._replace(domain=sample.domain or source.domain))

    rows_by_split: dict[str, list[Row]] = {split: [] for split in SPLIT_NAMES}
    for sample in select_samples(samples, source):
        split = assign_split(sample, source)
        label = HUMAN if sample.task == HUMAN_TASK else MACHINE
        if split == "calibration" and label == MACHINE:
            continue
        if (text := clean_sample(sample, source, split)) is not None:
            row = Row(
                text=text,
                label=label,
                source=source.name,
                domain=sample.domain,
                genre=genres[sample.domain],
                generator=sample.generator,
                task=sample.task,
                group=sample.group,
            )
            rows_by_split[split].append(row)
    return rows_by_split


def _write_splits(directory: Path, rows_by_split: Mapping[str, list[Row]]) -> None:
    with create_directory_atomically(directory, "the corpus directory") as staging_directory:
        for split, rows in rows_by_split.items():
            write_rows(get_rows_path(staging_directory, split), rows)
