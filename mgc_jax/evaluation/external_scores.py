"""Reads the scores that another tool gave to labelled documents."""

import collections
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgc_jax.errors import UserError
from mgc_jax.readers.tables import get_cell, read_table


class ScoreFile(NamedTuple):
    path: Path  # a table with the columns `id` and `score`
    is_inverted: bool = False  # a lower score means machine


def read_external_scores(file: ScoreFile, ids: Sequence[str]) -> np.ndarray:
    """Returns the score of each of `ids`, negated if necessary so that higher means machine."""
    path = file.path
    if duplicates := [name for name, count in collections.Counter(ids).items() if count > 1]:
        raise UserError(f"Two texts have the id {duplicates[0]!r}, so {path} is ambiguous.")
    scores: dict[str, float] = {}
    for row_number, row in read_table(path, ["score"]):
        if isinstance(row, UserError):
            raise UserError(f"{path}, row {row_number} {row}")
        name, cell = get_cell(row, "id"), get_cell(row, "score")
        score = _parse_score(cell)
        if not np.isfinite(score):
            raise UserError(
                f"{path}, row {row_number} has the score {cell!r}. Give a finite number, or a "
                "percentage with its % sign."
            )
        if scores.setdefault(name, score) != score:
            raise UserError(f"{path}, row {row_number} gives {name!r} a second score. Keep one.")
    if missing := [name for name in ids if name not in scores]:
        raise UserError(
            f"{path} has no score for {len(missing)} of the texts, such as the id {missing[0]!r}. "
            "Add them, or leave those texts out."
        )
    values = np.array([scores[name] for name in ids])
    return -values if file.is_inverted else values


def _parse_score(cell: str) -> float:
    """Accepts the spreadsheet forms 0,5 and 50%. Returns NaN for anything but a number."""
    try:
        value = float(cell.replace(",", ".").removesuffix("%"))
    except ValueError:
        return np.nan
    return value / 100 if cell.endswith("%") else value
