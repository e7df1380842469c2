"""Scores every document of a benchmark, including those on which `mgc detect` abstains."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgc_jax.artifacts import model_directory
from mgc_jax.artifacts.predictions import read_predictions
from mgc_jax.config.schema import Precision
from mgc_jax.detector import Detector
from mgc_jax.evaluation.scores import Thresholds, to_probabilities
from mgc_jax.methods.fitting import NORMALISED_ALTERNATIVE, predict_in_chunks
from mgc_jax.methods.protocol import Method
from mgc_jax.methods.registry import load_method, read_model_config
from mgc_jax.progress import iter_chunks_with_progress
from mgc_jax.results import DetectionOptions
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import Document


class ScoredProse(NamedTuple):
    scores: np.ndarray
    word_counts: np.ndarray
    is_eligible: list[bool]  # whether `mgc detect` gives a verdict


@dataclasses.dataclass(frozen=True)
class RawTextModel:
    """A run with `config.data.raw_text`. It can be measured, and is no `Detector`."""

    name: str
    method: Method
    runtime: Runtime
    thresholds: Thresholds
    normalised_thresholds: Thresholds  # from the same validation texts, normalised

    def score_texts(self, texts: Sequence[str]) -> np.ndarray:
        chunks = iter_chunks_with_progress("Scoring", texts)
        logits = [predict_in_chunks(self.method, chunk, self.runtime) for chunk in chunks]
        return to_probabilities(np.concatenate(logits))


def load_model(name: str | None, precision: Precision) -> Detector | RawTextModel:
    """Takes whatever `Detector.load` does, or the workdir of a run on raw text."""
    is_run = name is not None and model_directory.is_finished(Path(name))
    if name is None or not is_run or not read_model_config(Path(name)).data.raw_text:
        return Detector.load(name, precision)
    directory, runtime = Path(name), Runtime(precision)
    metadata, _, auxiliary_scores = read_predictions(directory, "validation")
    return RawTextModel(
        name,
        load_method(directory, runtime, allow_raw_text=True),
        runtime,
        model_directory.read_thresholds(directory),
        Thresholds.fit(metadata.label, auxiliary_scores[NORMALISED_ALTERNATIVE]),
    )


def score_prose(detector: Detector, documents: Sequence[Document]) -> ScoredProse:
    """Scores the text that `mgc detect` scores, also where it abstains."""
    pipeline, options = detector.pipeline, DetectionOptions()
    logits, word_counts, is_eligible = [], [], []
    for chunk in iter_chunks_with_progress("Scoring", documents):
        texts = [normalise(pipeline.select_prose(document, options).text) for document in chunk]
        logits.append(pipeline.predict_logits(texts))
        word_counts += [len(text.split()) for text in texts]
        is_eligible += [not pipeline.get_abstention_reason(text) for text in texts]
    scores = to_probabilities(np.concatenate(logits))
    return ScoredProse(scores, np.array(word_counts), is_eligible)
