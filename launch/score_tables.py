"""The committed scores: one table per corpus, with a row per document and a column per run."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np

from mgc_jax.data.metadata import PREDICTION_COLUMNS, Cell, DocumentMetadata
from mgc_jax.evaluation.scores import Thresholds
from mgc_jax.files import get_cache_directory, write_text

RESULTS_DIRECTORY = Path("results")


class SplitScores(NamedTuple):
    metadata: DocumentMetadata
    scores: np.ndarray


def read_rows(table: str) -> list[dict[str, str]]:
    path = RESULTS_DIRECTORY / f"{table}.csv"
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


def has_column(table: str, column: str) -> bool:
    return any(row.get(column) for row in read_rows(table))


def add_rows(table: str, rows: Sequence[Mapping[str, Cell]]) -> None:
    """Joins `rows` to the table by id. Several processes may call it at once."""
    with filelock.FileLock(get_cache_directory("locks") / "results"):
        rows_by_id = {row["id"]: row for row in read_rows(table)}
        for row in rows:
            cells = {
                name: f"{x:.9g}" if isinstance(x, float) else str(x) for name, x in row.items()
            }
            rows_by_id.setdefault(cells["id"], {}).update(cells)
        columns = dict.fromkeys(name for row in rows_by_id.values() for name in row)
        buffer = io.StringIO()
        writer = csv.DictWriter(buffer, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows_by_id.values())
        RESULTS_DIRECTORY.mkdir(exist_ok=True)
        write_text(RESULTS_DIRECTORY / f"{table}.csv", buffer.getvalue())


def add_scores(
    table: str, split: str, metadata: DocumentMetadata, columns: Mapping[str, np.ndarray]
) -> None:
    metadata_columns, rows = metadata.to_columns(), []
    for index in range(len(metadata)):
        row = {name: metadata_columns[name][index] for name in PREDICTION_COLUMNS}
        row["split"] = split
        rows.append(row | {name: float(scores[index]) for name, scores in columns.items()})
    add_rows(table, rows)


def read_scores(table: str, column: str, split: str) -> SplitScores:
    rows = [row for row in read_rows(table) if row["split"] == split]
    columns = {name: [row[name] for row in rows] for name in PREDICTION_COLUMNS}
    scores = np.array([float(row[column]) for row in rows])
    return SplitScores(DocumentMetadata.from_columns(columns), scores)


def fit_thresholds(table: str, column: str) -> Thresholds:
    """Returns the thresholds that the validation split sets for a run."""
    metadata, scores = read_scores(table, column, "validation")
    return Thresholds.fit(metadata.label, scores)
