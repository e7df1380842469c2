"""Trains a tagger on .rels files, and measures it."""

from pathlib import Path

from mgc_jax.artifacts import model_directory
from mgc_jax.artifacts.model_directory import Metrics
from mgc_jax.artifacts.workdir import DataRecord, Workdir
from mgc_jax.config.schema import Config
from mgc_jax.discourse.config import TaggerConfig
from mgc_jax.discourse.metrics import compute_tagger_metrics
from mgc_jax.discourse.relations import find_relation_files, read_relations
from mgc_jax.discourse.tagger import Tagger
from mgc_jax.errors import UserError
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.records import compute_fingerprint


def run_tagger_training(
    config: Config[TaggerConfig], workdir: Workdir, runtime: Runtime
) -> Metrics:
    has_user_files = bool(config.data.path) and Path(config.data.path).exists()
    if workdir.is_finished and not has_user_files:
        return model_directory.read_metrics(workdir.shared_path)
    files = find_relation_files(config.data.path)
    splits = {name: read_relations(path, config.model.inventory) for name, path in files.items()}
    adjacent = {name: [x for x in splits[name] if x.adjacent] for name in ("validation", "test")}
    for name, relations in adjacent.items():
        if not relations:
            raise UserError(f"{files[name]} relates no two adjacent sentences. Add some that do.")

    record = DataRecord(compute_fingerprint(repr(splits)).hex())
    if not (workdir.is_finished or workdir.has_progress):
        workdir.write_data_record(record)
    elif workdir.read_data_record() not in (None, record):
        raise UserError(
            f"The relations in {config.data.path} have changed since the run in "
            f"{workdir.shared_path} began. Restore them, or pass another --workdir."
        )
    if workdir.is_finished:
        return model_directory.read_metrics(workdir.shared_path)

    tagger = Tagger.fit(config, splits, workdir, runtime)
    tagger.save(workdir.path)
    metrics = {
        name: compute_tagger_metrics(tagger.predict_senses([x.texts for x in relations]), relations)
        for name, relations in adjacent.items()
    }
    model_directory.write_metrics(workdir.path, metrics)
    return metrics
