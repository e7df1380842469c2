"""Files with the scores of labelled texts. They contain no text."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgc_jax.data.metadata import PREDICTION_COLUMNS, DocumentMetadata
from mgc_jax.errors import UserError
from mgc_jax.files import write_text

PREDICTION_FILES = {
    "validation": "validation.jsonl",
    "test": "predictions.jsonl",
    "calibration": "calibration.jsonl",
}


class StoredPredictions(NamedTuple):
    metadata: DocumentMetadata
    scores: np.ndarray
    auxiliary_scores: Mapping[str, np.ndarray]


def has_predictions(directory: Path, split: str) -> bool:
    return (directory / PREDICTION_FILES[split]).is_file()


def write_predictions(directory: Path, split: str, predictions: StoredPredictions) -> None:
    metadata, scores, auxiliary_scores = predictions
    columns, lines = metadata.to_columns(), []
    for index, score in enumerate(scores.tolist()):
        row: dict[str, object] = {name: columns[name][index] for name in PREDICTION_COLUMNS}
        row["score"] = score
        if auxiliary_scores:
            row["scores"] = {name: float(x[index]) for name, x in auxiliary_scores.items()}
        lines.append(json.dumps(row) + "\n")
    write_text(directory / PREDICTION_FILES[split], "".join(lines))


def read_predictions(directory: Path, split: str) -> StoredPredictions:
    path = directory / PREDICTION_FILES[split]
    try:
        return _parse_predictions(path.read_bytes())
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{path} is damaged. Restore the file.") from None


def _parse_predictions(content: bytes) -> StoredPredictions:
    rows = [json.loads(line) for line in content.splitlines()]
    columns = {name: [row[name] for row in rows] for name in PREDICTION_COLUMNS}
    auxiliary_scores = {
        name: np.array([row["scores"][name] for row in rows]) for name in rows[0].get("scores", {})
    }
    scores = np.array([row["score"] for row in rows])
    return StoredPredictions(DocumentMetadata.from_columns(columns), scores, auxiliary_scores)
