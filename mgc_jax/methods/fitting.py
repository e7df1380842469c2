"""Fits any method on a corpus, evaluates it, and fills its model directory."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mgc_jax.artifacts import model_directory
from mgc_jax.artifacts.model_directory import Metrics
from mgc_jax.artifacts.predictions import StoredPredictions, write_predictions
from mgc_jax.artifacts.prepared_corpus import Corpus, Split
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.grouping import chunk_by_characters
from mgc_jax.config.schema import Config
from mgc_jax.errors import UserError
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.metrics import (
    compute_detection_metrics,
    compute_metrics_with_intervals,
    compute_slice_metrics,
)
from mgc_jax.evaluation.scores import Thresholds, to_probabilities
from mgc_jax.methods.leakage import collect_training_hashes
from mgc_jax.methods.protocol import Method, SplitPredictions, SplitPredictor
from mgc_jax.methods.registry import get_method
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.normalise import normalise

NORMALISED_ALTERNATIVE = "normalised"  # the scores of a raw-text model on normalised text
_log = logging.getLogger(__name__)


class FitResult(NamedTuple):
    metrics: Metrics  # the caller writes them, which marks the run as finished
    predictions: dict[str, SplitPredictions]
    reported_split: str  # "test", or "validation" if the test split is left unscored


def fit_and_evaluate(
    config: Config[Any], corpus: Corpus, workdir: Workdir, runtime: Runtime
) -> FitResult:
    training_hashes = collect_training_hashes(config, corpus)
    method = get_method(config.method).method_class.fit(config, corpus, workdir, runtime)
    method_files = workdir.save_method(method.save)
    model_directory.write_training_hashes(workdir.path, training_hashes)

    predictions, scores = {}, {}
    for name in corpus.list_held_out_splits(config.data.use_test):
        split = corpus.splits[name]
        _log.info("Scoring the %s split's %s texts.", name, f"{len(split.texts):,}")
        predictions[name] = predict_split(method, split, runtime)
        if config.data.raw_text:
            predictions[name] = _add_normalised_scores(predictions[name], method, split, runtime)
        scores[name] = to_probabilities(predictions[name].logits)
        stored = StoredPredictions(split.metadata, scores[name], predictions[name].auxiliary_scores)
        write_predictions(workdir.path, name, stored)

    thresholds, metrics = _evaluate_scores(corpus, scores)
    model_directory.write_thresholds(workdir.path, thresholds)
    if not config.data.raw_text and corpus.manifest.calibration.indices.keys() <= scores.keys():
        model_directory.write_calibration(workdir.path, fit_calibration(corpus, scores))

    reported = "test" if "test" in scores else "validation"
    metadata = corpus.splits[reported].metadata
    metrics[reported] = compute_metrics_with_intervals(metadata, scores[reported], thresholds)
    for name, prediction in predictions.items():
        metrics[name] |= prediction.extra_metrics
    metrics["slices"] = compute_slice_metrics(metadata, scores[reported], thresholds)
    metrics["alternatives"] = {}
    for classifier in predictions["validation"].auxiliary_scores:
        auxiliary = {name: x.auxiliary_scores[classifier] for name, x in predictions.items()}
        metrics["alternatives"][classifier] = _evaluate_scores(corpus, auxiliary)[1]
    metrics |= {
        "audit": corpus.manifest.audits[reported],
        "shared_texts": corpus.manifest.shared_texts,
        "data_digest": corpus.manifest.digest,
        "method_files": method_files,
        **predictions[reported].run_details,
    }
    return FitResult(metrics, predictions, reported)


def predict_split(method: Method, split: Split, runtime: Runtime) -> SplitPredictions:
    """Scores a held-out split of the corpus that `method` was just fitted on."""
    if isinstance(method, SplitPredictor):
        return method.predict_split(split)
    return SplitPredictions(predict_in_chunks(method, split.texts, runtime))


def predict_in_chunks(method: Method, texts: Iterable[str], runtime: Runtime) -> np.ndarray:
    """Returns the logits of any number of normalised texts, in bounded memory."""
    results = [np.zeros(0)]
    for chunk in chunk_by_characters(texts, len, runtime.chunk_characters):
        logits = np.asarray(method.predict_logits(chunk))
        if logits.shape != (len(chunk),):
            raise UserError(
                f"{type(method).__name__}.predict_logits returned shape {logits.shape}, expected "
                f"({len(chunk)},): one logit per text."
            )
        results.append(logits)
    return np.concatenate(results)


def fit_calibration(corpus: Corpus, scores: Mapping[str, np.ndarray]) -> Calibration:
    """Calibrates on the texts of the corpus's plan, given the scores of each split."""
    plan = corpus.manifest.calibration
    parts = []
    for name, indices in plan.indices.items():
        metadata = corpus.splits[name].metadata
        parts.append((scores[name][indices], metadata.words[indices], metadata.population[indices]))
    human_scores, word_counts, populations = map(np.concatenate, zip(*parts, strict=True))
    return Calibration.fit(
        plan.population, human_scores, word_counts, plan.selection_version, populations
    )


def _add_normalised_scores(
    predictions: SplitPredictions, method: Method, raw_split: Split, runtime: Runtime
) -> SplitPredictions:
    """Adds the alternative that shows how much the model relies on formatting."""
    logits = predict_in_chunks(method, map(normalise, raw_split.texts), runtime)
    scores = to_probabilities(logits)
    auxiliary_scores = {**predictions.auxiliary_scores, NORMALISED_ALTERNATIVE: scores}
    return dataclasses.replace(predictions, auxiliary_scores=auxiliary_scores)


def _evaluate_scores(
    corpus: Corpus, scores: Mapping[str, np.ndarray]
) -> tuple[Thresholds, Metrics]:
    thresholds = Thresholds.fit(corpus.splits["validation"].labels, scores["validation"])
    metrics: Metrics = {
        name: compute_detection_metrics(corpus.splits[name].labels, split_scores, thresholds)
        for name, split_scores in scores.items()
    }
    return thresholds, metrics | {"threshold": thresholds.threshold}
