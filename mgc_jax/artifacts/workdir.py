"""A run's working directory: its lock, its scratch space, and the checks before it resumes."""

import contextlib
import dataclasses
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import filelock
from flax.traverse_util import flatten_dict

from mgc_jax.artifacts import model_directory
from mgc_jax.artifacts.manifests import read_manifest, write_manifest
from mgc_jax.artifacts.model_directory import (
    CONFIG_FILE,
    DATA_RECORD_FILE,
    METRICS_FILE,
    SCRATCH_DIRECTORY,
)
from mgc_jax.artifacts.predictions import PREDICTION_FILES
from mgc_jax.config.schema import Config
from mgc_jax.config.validation import parse_config
from mgc_jax.data.sources import SourceSummary
from mgc_jax.errors import UserError
from mgc_jax.files import PARTIAL_SUFFIX, require_local_path

_LOCK_FILE = ".lock"
# Changing these settings does not change any step's examples.
_MUTABLE_SETTINGS = ("train.accumulate", "train.shard_weights", "train.checkpoint_seconds")


@dataclasses.dataclass(frozen=True)
class DataRecord:
    """The data that a run started on."""

    digest: str  # of the prepared corpus
    source: SourceSummary | None = None  # of the raw corpus; None in format version 1


@dataclasses.dataclass(frozen=True)
class Workdir:
    path: Path  # becomes the model directory
    shared_path: Path  # host 0's `path`, through which all hosts share checkpoints

    @classmethod
    def from_path(cls, path: Path) -> Self:
        return cls(path, path)

    @property
    def scratch_directory(self) -> Path:
        """For whatever a resumed run needs. It may contain text, so it is deleted at the end."""
        return self.path / SCRATCH_DIRECTORY

    @property
    def shared_scratch_directory(self) -> Path:
        return self.shared_path / SCRATCH_DIRECTORY

    @property
    def checkpoint_directory(self) -> Path:
        return self.shared_scratch_directory / "checkpoints"

    @property
    def event_directory(self) -> Path:
        return self.path / model_directory.EVENT_DIRECTORY

    @property
    def is_finished(self) -> bool:
        return model_directory.is_finished(self.shared_path)

    @property
    def has_progress(self) -> bool:
        """Whether it is finished, or has a checkpoint or a finished nested run."""
        scratch = self.scratch_directory
        return (
            model_directory.is_finished(self.path)
            or any(scratch.rglob("checkpoints/*[0-9]"))
            or any(scratch.rglob(METRICS_FILE))
        )

    def save_method(self, save: Callable[[Path], None]) -> list[str]:
        """Calls `save` on an empty directory, and moves its files in. Returns their names."""
        staging_directory = self.scratch_directory / "method"
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir()
        save(staging_directory)
        names = sorted(path.name for path in staging_directory.iterdir())
        if reserved := set(names) & {*model_directory.RESERVED_NAMES, *PREDICTION_FILES.values()}:
            raise UserError(f"A method may not save a file named {min(reserved)}. Rename it.")
        for name in names:
            if (self.path / name).is_dir():  # from an interrupted attempt
                shutil.rmtree(self.path / name)
            (staging_directory / name).replace(self.path / name)
        return names

    def write_data_record(self, record: DataRecord) -> None:
        write_manifest(self.path / DATA_RECORD_FILE, record)

    def read_data_record(self) -> DataRecord | None:
        """Format version 1 kept the record in the scratch directory, until the run finished."""
        for directory in (self.shared_path, self.shared_scratch_directory):
            if (directory / DATA_RECORD_FILE).exists():
                return read_manifest(directory / DATA_RECORD_FILE, DataRecord, "a workdir")
        return None


@contextlib.contextmanager
def lock_workdir(path: Path, config: Config[Any]) -> Iterator[Workdir]:
    """Locks a workdir that is new, or that has the same config and no running process."""
    require_local_path(path, "--workdir")
    is_new = not (path / CONFIG_FILE).exists()
    entries = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    if path.is_file() or (is_new and entries - {_LOCK_FILE, CONFIG_FILE + PARTIAL_SUFFIX}):
        raise UserError(f"{path} already contains something else. Pass another --workdir.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / _LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(
            f"Another run is using {path}. Wait for it, stop it, or pass another --workdir."
        ) from None

    with lock:
        workdir = Workdir.from_path(path)
        if (path / CONFIG_FILE).exists():
            require_same_config(path, config)
        else:
            model_directory.write_config(path, config)
        if not workdir.is_finished:
            workdir.scratch_directory.mkdir(exist_ok=True)
        try:
            yield workdir
        except UserError:
            if not workdir.has_progress:  # nothing to resume, so a corrected config may reuse it
                shutil.rmtree(workdir.scratch_directory)
                shutil.rmtree(workdir.event_directory, ignore_errors=True)
                (path / DATA_RECORD_FILE).unlink(missing_ok=True)
                # Beside a method's saved files, the config lets the same command run again.
                if {entry.name for entry in path.iterdir()} <= {_LOCK_FILE, CONFIG_FILE}:
                    (path / CONFIG_FILE).unlink()
            raise
        if workdir.is_finished:
            shutil.rmtree(workdir.scratch_directory, ignore_errors=True)


def require_same_config(path: Path, config: Config[Any]) -> None:
    stored = model_directory.read_config_values(path, "a workdir")
    if stored.get("method") == config.method:  # fills in the defaults of newer settings
        stored = dataclasses.asdict(parse_config(stored, type(config.model)))
    requested = flatten_dict(dataclasses.asdict(config), sep=".")
    stored = flatten_dict(stored, sep=".")
    for name in stored | requested:
        value = stored.get(name)
        if requested.get(name) != value and not name.endswith(_MUTABLE_SETTINGS):
            raise UserError(
                f"{path} contains a run with a different config: config.{name} is {value!r} there "
                f"and {requested.get(name)!r} here. Pass another --workdir, or delete that one."
            )
