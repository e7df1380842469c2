"""Starts, resumes or looks up a training run."""

import logging
import os
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mgc_jax.artifacts import model_directory, prepared_corpus
from mgc_jax.artifacts.model_directory import Metrics
from mgc_jax.artifacts.prepared_corpus import Corpus
from mgc_jax.artifacts.workdir import DataRecord, Workdir
from mgc_jax.config.schema import Config, DataConfig
from mgc_jax.data.sources import SourceSummary, load_raw_corpus, summarise_source
from mgc_jax.discourse.config import TAGGER_METHOD
from mgc_jax.errors import UserError
from mgc_jax.evaluation.scores import to_probabilities
from mgc_jax.jobs.prepare import get_preparation_settings, prepare_corpus
from mgc_jax.jobs.train_tagger import run_tagger_training
from mgc_jax.methods.fitting import FitResult, fit_and_evaluate
from mgc_jax.recipes import load_config
from mgc_jax.report.plots import plot_bleu, plot_models
from mgc_jax.runtime.distributed import all_gather, open_host_workdir, require_on_all_hosts
from mgc_jax.runtime.runtime import Runtime

_log = logging.getLogger(__name__)


class TrainingResult(NamedTuple):
    workdir: Path  # now a model directory, for `Detector.load`
    metrics: Metrics  # the content of its metrics.json


def train_model(
    config: str | os.PathLike[str],
    workdir: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, object] | None = None,
) -> TrainingResult:
    """Does what `mgc train` does, in this process. The same call again resumes the run.

    Args:
        config: A config file or a bundled config's name, with an optional variant, as in
            "paralfqa:roberta".
        workdir: The run's directory. The default is runs/<config>-<variant>-<seed>.
        overrides: Settings by dotted name, as in {"train.epochs": 1}.

    Returns:
        The workdir and the run's metrics.

    Raises:
        UserError: If the config, the data or the workdir cannot be used.
    """
    loaded = load_config(os.fspath(config), overrides)
    path = loaded.default_workdir if workdir is None else Path(workdir)
    return TrainingResult(path, run_training(loaded.config, path))


def run_training(config: Config[Any], path: Path) -> Metrics:
    """Returns the metrics of the run in `path`, after finishing it if necessary."""
    runtime = Runtime(config.scoring_precision)
    with open_host_workdir(path, config) as workdir:
        if config.method == TAGGER_METHOD:
            return run_tagger_training(config, workdir, runtime)
        if workdir.is_finished or workdir.has_progress:
            _require_unchanged_data(config.data, workdir)
        if workdir.is_finished:
            return model_directory.read_metrics(path)
        corpus = _open_corpus(config, workdir)
        checksums = all_gather(zlib.crc32(corpus.manifest.digest.encode()) >> 1)
        require_on_all_hosts(len(set(checksums)) == 1, "The hosts read different data.")
        result = fit_and_evaluate(config, corpus, workdir, runtime)
        _plot_result(result, corpus, config.method, workdir.path)
        model_directory.write_metrics(workdir.path, result.metrics)
        return model_directory.read_metrics(workdir.path)


def _open_corpus(config: Config[Any], workdir: Workdir) -> Corpus:
    directory = Path(config.data.prepared or workdir.scratch_directory / "corpus")
    is_new_run = not workdir.has_progress
    if is_new_run:
        shutil.rmtree(workdir.scratch_directory)
        workdir.scratch_directory.mkdir()
        if not config.data.prepared:
            prepare_corpus(config, directory, with_tokens=False)
    corpus = prepared_corpus.open_corpus(directory)
    manifest = corpus.manifest
    made_with = {"data.raw_text": False} | manifest.made_with  # an older corpus lacks the setting
    for name, value in get_preparation_settings(config).items():
        if (stored := made_with.get(name)) != value:
            raise UserError(
                f"{directory} was prepared with config.{name}={stored!r}, and this run has "
                f"{value!r}. Prepare it again with this config."
            )
    if config.data.prepared:
        since = f"{directory} was prepared. Prepare it again"
        _require_same_source(config.data, manifest.source, since)
    if is_new_run:
        workdir.write_data_record(DataRecord(manifest.digest, manifest.source))

    counts = (f"{len(split.texts):,} {name}" for name, split in corpus.splits.items())
    _log.info("Texts: %s.", ", ".join(counts))
    for reason, count in manifest.dropped_from_training.items():
        _log.info("Dropped from training (%s): %d.", reason, count)
    for names, count in manifest.shared_texts.items():
        if count:
            _log.warning("The %s splits share %d text(s).", names.replace("/", " and "), count)
    return corpus


def _require_unchanged_data(data: DataConfig, workdir: Workdir) -> None:
    """Rejects resuming or reporting a run whose data has since changed."""
    record = workdir.read_data_record()
    since = f"the run in {workdir.shared_path} began. Restore it, or pass another --workdir"
    _require_same_source(data, record.source if record else None, since)
    if record and data.prepared and Path(data.prepared).exists():
        manifest = prepared_corpus.read_corpus_manifest(Path(data.prepared))
        if manifest.digest != record.digest:
            raise UserError(f"The corpus in {data.prepared} has changed since {since}.")


def _require_same_source(data: DataConfig, expected: SourceSummary | None, since: str) -> None:
    """Checks the files at `data.path`, if this machine has them. Public corpora are pinned."""
    if not data.path or not Path(data.path).exists():
        return
    if expected is None:
        _log.warning("Format version 1 has no record of %s, so a change goes unnoticed.", data.path)
        return
    actual = summarise_source(load_raw_corpus(data))
    if actual != expected:
        change = f"it had {expected.document_count:,} texts, and has {actual.document_count:,}"
        if actual.document_count == expected.document_count:
            change = "it has as many texts, with different content or labels"
        raise UserError(f"The data in {data.path} has changed ({change}) since {since}.")


def _plot_result(result: FitResult, corpus: Corpus, method_name: str, directory: Path) -> None:
    labels = corpus.splits[result.reported_split].labels
    scores = to_probabilities(result.predictions[result.reported_split].logits)
    plot_models(
        labels, {method_name: scores}, {method_name: result.metrics["threshold"]}, directory
    )
    features = result.predictions["validation"].features
    if "bleu_1" in features:
        plot_bleu(corpus.splits["validation"].labels, features["bleu_1"], directory / "bleu.png")
