"""The layout of a model directory."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic

from mgc_jax.array_types import Array
from mgc_jax.artifacts import manifests
from mgc_jax.artifacts.manifests import MODEL_DIRECTORY, read_manifest, write_manifest
from mgc_jax.artifacts.measured_rates import MEASURED_RATES_FILE
from mgc_jax.artifacts.migrations import VERSION_1_SUBDIRECTORIES, migrate_parameter_name
from mgc_jax.artifacts.tensors import read_tensors, write_tensors
from mgc_jax.config.schema import Config
from mgc_jax.config.validation import ConfigValues
from mgc_jax.errors import UserError
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.scores import Thresholds
from mgc_jax.files import write_json
from mgc_jax.text.normalise import NORMALISER_VERSION

type Metrics = dict[str, Any]  # the JSON document in metrics.json

SHIPPED_DIRECTORY = Path(__file__).parents[1] / "shipped"
CONFIG_FILE = "config.json"
METRICS_FILE = "metrics.json"  # written last, so it marks a finished run
TOKENIZER_FILE = "tokenizer.json"
NETWORK_FILE, PARAMS_FILE = "network.json", "network.safetensors"
PREPROCESSING_FILE = "preprocessing.json"
TAGGER_DIRECTORY = "tagger"
SCRATCH_DIRECTORY, EVENT_DIRECTORY = "scratch", "tensorboard"
_CALIBRATION_FILE = "calibration.json"
_THRESHOLDS_FILE = "decision.json"
_TRAINING_HASHES_FILE = "training_hashes.safetensors"
DATA_RECORD_FILE = "data.json"
RESERVED_NAMES = {
    CONFIG_FILE,
    METRICS_FILE,
    DATA_RECORD_FILE,
    SCRATCH_DIRECTORY,
    EVENT_DIRECTORY,
    MEASURED_RATES_FILE,
    _CALIBRATION_FILE,
    _THRESHOLDS_FILE,
    _TRAINING_HASHES_FILE,
}


@dataclasses.dataclass(frozen=True)
class PreprocessingManifest:
    splitter: str | None  # None only in a version 1 corpus of untokenised text
    inventory: str | None  # of the discourse codes; None without a tagger
    keep_whitespace: bool


@dataclasses.dataclass(frozen=True)
class _NetworkManifest:
    base: str | None
    architecture: dict[str, Any]


class StoredNetwork[Architecture](NamedTuple):
    architecture: Architecture
    params: Mapping[str, Array]
    base: str | None  # the pinned Hub model that has the remaining parameters, if any


def write_config(directory: Path, config: Config[Any]) -> None:
    fields = {"normaliser_version": NORMALISER_VERSION, **dataclasses.asdict(config)}
    write_manifest(directory / CONFIG_FILE, fields)


def read_config_values(directory: Path, description: str = MODEL_DIRECTORY) -> ConfigValues:
    path = directory / CONFIG_FILE
    values = read_manifest(path, dict[str, Any], description)
    if missing := {"normaliser_version", "method", "model"} - values.keys():
        raise UserError(f"{path} is damaged ({min(missing)}: Field required). Restore the file.")
    manifests.require_normaliser(values.pop("normaliser_version"), directory)
    return values


def is_finished(directory: Path) -> bool:
    return (directory / METRICS_FILE).exists()


def write_metrics(directory: Path, metrics: Metrics) -> None:
    write_json(directory / METRICS_FILE, metrics)


def read_metrics(directory: Path) -> Metrics:
    try:
        return dict(json.loads((directory / METRICS_FILE).read_bytes()))
    except (ValueError, TypeError):
        raise UserError(f"{directory / METRICS_FILE} is damaged. Restore the file.") from None


def write_thresholds(directory: Path, thresholds: Thresholds) -> None:
    write_manifest(directory / _THRESHOLDS_FILE, thresholds)


def read_thresholds(directory: Path) -> Thresholds:
    return read_manifest(directory / _THRESHOLDS_FILE, Thresholds)


def write_calibration(directory: Path, calibration: Calibration) -> None:
    write_manifest(directory / _CALIBRATION_FILE, calibration)


def read_calibration(directory: Path) -> Calibration:
    if not (directory / _CALIBRATION_FILE).exists():
        return Calibration.create_empty()
    return read_manifest(directory / _CALIBRATION_FILE, Calibration)


def write_training_hashes(directory: Path, hashes: np.ndarray) -> None:
    write_tensors(directory / _TRAINING_HASHES_FILE, {"hashes": np.unique(hashes)})


def read_training_hashes(directory: Path) -> np.ndarray | None:
    """Returns the content hashes of the training texts. Format version 1 has none."""
    path = directory / _TRAINING_HASHES_FILE
    return read_tensors(path, ["hashes"], np.int64)["hashes"] if path.exists() else None


def write_network(directory: Path, network: StoredNetwork[Any]) -> None:
    write_tensors(directory / PARAMS_FILE, network.params)
    manifest = _NetworkManifest(network.base, dataclasses.asdict(network.architecture))
    write_manifest(directory / NETWORK_FILE, manifest)


def read_network[A](directory: Path, architecture_class: type[A]) -> StoredNetwork[A]:
    path = directory / NETWORK_FILE
    manifest = read_manifest(path, _NetworkManifest)
    try:
        adapter = pydantic.TypeAdapter(architecture_class)
        architecture = adapter.validate_python(manifest.architecture)
    except pydantic.ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise UserError(f"{path} has no valid architecture.{key}. Restore the file.") from None
    params = read_tensors(directory / PARAMS_FILE)
    if manifests.read_format_version(path) == 1:
        params = {migrate_parameter_name(name): value for name, value in params.items()}
    return StoredNetwork(architecture, params, manifest.base)


def copy_model(source: Path, target: Path) -> None:
    """Copies all that scoring needs, without the run's predictions, plots and events."""
    for path in list(_iter_model_files(source)):
        destination = target / path.relative_to(source)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, destination)


def compute_model_digest(directory: Path) -> str:
    """Returns a hash that is equal for every copy of a model, however it is calibrated."""
    digest = hashlib.sha256()
    for path in _iter_model_files(directory):
        if path.name not in (_CALIBRATION_FILE, MEASURED_RATES_FILE):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _iter_model_files(directory: Path) -> Iterator[Path]:
    """Yields the manifests, the tensors and whatever else the run lists under `method_files`.

    A user's other files in the directory, such as essays or results, are not part of the model.
    """
    listed = read_metrics(directory).get("method_files", VERSION_1_SUBDIRECTORIES)
    for path in sorted(directory.iterdir()):
        if path.is_dir() and path.name in listed:
            yield from sorted(child for child in path.rglob("*") if child.is_file())
        elif path.is_file() and (path.name in listed or path.suffix in (".json", ".safetensors")):
            yield path
