"""Loads the shipped detector's corpus. docs/detector-corpus.md describes its splits and sources."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from mgc_jax.data.detector.rows import SPLIT_NAMES, get_rows_path, read_rows
from mgc_jax.errors import UserError
from mgc_jax.text.records import HUMAN, Document, RawCorpus

POPULATION = "ten populations of writers that training never saw"


def load_detector_corpus(directory: Path | None = None) -> RawCorpus:
    """Returns the train, validation, test and calibration splits.

    Args:
        directory: Holds `{split}.jsonl.xz`. The default is `$MGC_DATA_DIR/detector` if it has such
            files, and otherwise a copy in the cache, which is built from upstream on first use.
    """
    if directory is None:
        directory = _find_local_corpus() or _get_cached_corpus()
    paths = {split: get_rows_path(directory, split) for split in SPLIT_NAMES}
    if missing_names := [path.name for path in paths.values() if not path.is_file()]:
        raise UserError(
            f"The detector corpus in {directory} lacks {', '.join(missing_names)}. Add the missing "
            "files, or unset data.path and MGC_DATA_DIR to build the corpus from upstream."
        )
    return RawCorpus(
        {split: functools.partial(_read_documents, path, split) for split, path in paths.items()},
        true_rewrites=False,
        from_chat_model=False,  # the build has already removed preambles and refusals
        population=POPULATION,
    )


def _find_local_corpus() -> Path | None:
    if data_directory := os.environ.get("MGC_DATA_DIR"):
        directory = Path(data_directory).expanduser() / "detector"
        if any(get_rows_path(directory, split).exists() for split in SPLIT_NAMES):
            return directory
    return None


def _get_cached_corpus() -> Path:
    from mgc_jax.data.detector.build import build_cached_corpus

    return build_cached_corpus()


def _read_documents(path: Path, split: str) -> Iterator[Document]:
    for line_number, row in enumerate(read_rows(path), start=1):
        group = f"{row.source}/{row.group}"
        yield Document(
            id=f"{split}-{line_number}",
            text=row.text,
            label=row.label,
            group=group,
            pair_id=group,
            domain=f"{row.source}/{row.domain}",
            generator=row.generator or "",
            genre=row.genre,
            task=row.task,
            population=row.source if row.label == HUMAN else "",
        )
