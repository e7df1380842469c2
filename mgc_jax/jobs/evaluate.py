"""`mgc evaluate`: measures detectors, and other tools' scores, on labelled documents."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

import numpy as np

from mgc_jax.artifacts.predictions import StoredPredictions, write_predictions
from mgc_jax.data.benchmark_tables import RAID_ATTACK_COLUMN, Benchmark
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.evaluation import raid
from mgc_jax.evaluation.audit import Audit, audit_shortcuts
from mgc_jax.evaluation.external_scores import ScoreFile, read_external_scores
from mgc_jax.evaluation.metrics import (
    SplitMetrics,
    compute_metrics_with_intervals,
    compute_slice_metrics,
    compute_verdict_metrics,
)
from mgc_jax.evaluation.scores import DEFAULT_THRESHOLDS, Thresholds, compute_auroc
from mgc_jax.files import create_directory_atomically, write_json
from mgc_jax.text.normalise import normalise

if TYPE_CHECKING:
    from mgc_jax.detector import Detector
    from mgc_jax.jobs.model_scores import RawTextModel

_log = logging.getLogger(__name__)


class ModelMetrics(TypedDict):
    test: SplitMetrics
    threshold: float | None  # None for scores that are not probabilities
    slices: dict[str, SplitMetrics]
    verdicts: NotRequired[SplitMetrics]  # only for a detector
    raid: NotRequired[raid.RaidMetrics]  # only on RAID's table


class _Scored(NamedTuple):
    name: str
    scores: np.ndarray
    thresholds: Thresholds | None
    verdicts: SplitMetrics | None = None


@dataclasses.dataclass(frozen=True)
class Evaluation:
    metadata: DocumentMetadata
    scores: dict[str, np.ndarray]  # by model
    metrics: dict[str, ModelMetrics]
    audit: Audit

    def write_directory(self, path: Path) -> None:
        """Writes the metrics, predictions and plots. The first model is also at the top level."""
        first_name = next(iter(self.metrics))
        all_scores = self.scores if len(self.scores) > 1 else {}
        predictions = StoredPredictions(self.metadata, self.scores[first_name], all_scores)
        summary = {**self.metrics[first_name], "models": self.metrics, "audit": self.audit}
        with create_directory_atomically(path, "--output") as directory:
            write_predictions(directory, "test", predictions)
            self._plot_scores(directory)
            write_json(directory / "metrics.json", summary)

    def _plot_scores(self, directory: Path) -> None:
        """Scores that are not probabilities appear only in the ROC plot."""
        from mgc_jax.report.plots import plot_models, plot_roc

        thresholds = {
            k: x["threshold"] for k, x in self.metrics.items() if x["threshold"] is not None
        }
        if thresholds:
            probabilities = {name: self.scores[name] for name in thresholds}
            plot_models(self.metadata.label, probabilities, thresholds, directory)
        if len(thresholds) < len(self.scores):
            plot_roc(self.metadata.label, self.scores, directory / "roc.png")


def evaluate_models(
    benchmark: Benchmark,
    models: Sequence["Detector | RawTextModel"],
    score_files: Sequence[ScoreFile],
    fpr: float,
) -> Evaluation:
    """Raises a `UserError` for an invalid file in `score_files` before any text is scored."""
    documents = benchmark.documents
    normalised = (document._replace(text=normalise(document.text)) for document in documents)
    metadata = DocumentMetadata.from_documents(normalised)
    external = [_read_score_file(file, metadata) for file in score_files]
    attacks = _get_raid_attacks(benchmark, metadata)
    internal = [x for model in models for x in _score_model(model, benchmark, metadata, fpr)]
    scores, metrics = {}, {}
    for name, values, thresholds, verdicts in internal + external:
        scores[name] = values
        metrics[name] = ModelMetrics(
            test=compute_metrics_with_intervals(metadata, values, thresholds),
            threshold=thresholds.threshold if thresholds else None,
            slices=compute_slice_metrics(metadata, values, thresholds, benchmark.slice_values),
        )
        if verdicts is not None:
            metrics[name]["verdicts"] = verdicts
        if attacks is not None:
            metrics[name]["raid"] = raid.compute_raid_metrics(metadata, attacks, values)
    return Evaluation(metadata, scores, metrics, audit_shortcuts(documents))


def _read_score_file(file: ScoreFile, metadata: DocumentMetadata) -> _Scored:
    scores = read_external_scores(file, metadata.id.tolist())
    if (auroc := compute_auroc(metadata.label, scores)) < 0.5:
        direction, option = (
            ("higher", "--scores") if file.is_inverted else ("lower", "--inverted-scores")
        )
        _log.warning(
            "The scores in %s look inverted: their AUROC is %.3f. If a %s score means machine, "
            "pass the file as %s. Otherwise check the labels.",
            *(file.path, auroc, direction, option),
        )
    are_probabilities = not file.is_inverted and ((scores >= 0) & (scores <= 1)).all()
    if not are_probabilities:
        _log.info(
            "%s has no known threshold, so it gets only the metrics that need none.", file.path
        )
    return _Scored(str(file.path), scores, DEFAULT_THRESHOLDS if are_probabilities else None)


def _get_raid_attacks(benchmark: Benchmark, metadata: DocumentMetadata) -> np.ndarray | None:
    """Returns each text's attack, or None if RAID's figure cannot be computed."""
    if not benchmark.is_raid:
        return None
    attacks = benchmark.slice_values[RAID_ATTACK_COLUMN]
    if domains := raid.find_domains_without_humans(metadata, attacks):
        _log.warning(
            "RAID's figure is left out: the domain %r has no human text with the attack %r.",
            *(domains[0], raid.NO_ATTACK),
        )
        return None
    return attacks


def _score_model(
    model: "Detector | RawTextModel", benchmark: Benchmark, metadata: DocumentMetadata, fpr: float
) -> Iterator[_Scored]:
    from mgc_jax.jobs.model_scores import RawTextModel, score_prose  # it imports JAX

    if isinstance(model, RawTextModel):
        texts = [document.text for document in benchmark.documents]
        yield _Scored(model.name, model.score_texts(texts), model.thresholds)
        scores = model.score_texts([normalise(text) for text in texts])
        yield _Scored(f"{model.name} (normalised)", scores, model.normalised_thresholds)
    else:
        scored = score_prose(model, benchmark.documents)
        verdicts = compute_verdict_metrics(metadata.label, *scored, model.calibration, fpr)
        yield _Scored(model.name, scored.scores, model.thresholds, verdicts)
