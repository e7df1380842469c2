"""The calibrations that were saved from the page. Each holds a name and scores, and no text."""

import contextlib
import hashlib
import shutil
from pathlib import Path

from mgc_jax.artifacts.model_directory import read_calibration, write_calibration
from mgc_jax.errors import UserError
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.files import create_directory_atomically, wrap_write_errors
from mgc_jax.text.prose import SELECTION_VERSION

_ID_LENGTH = 16


class SavedCalibrations:
    """Stores `directory/OWNER/ID/calibration.json`. `directory` is specific to one model."""

    def __init__(self, directory: Path, is_per_visitor: bool, max_count: int) -> None:
        """Without `is_per_visitor`, every visitor has the same calibrations."""
        self._directory, self._is_per_visitor = directory, is_per_visitor
        self._max_count = max_count

    def read_all(self, visitor: str) -> dict[str, Calibration]:
        """Returns them by id, in order of name, without any that this version cannot use."""
        calibrations = {}
        for path in self._get_owner_directory(visitor).glob("?" * _ID_LENGTH):
            with contextlib.suppress(UserError):
                calibration = read_calibration(path)
                if calibration.text_count and calibration.selection_version <= SELECTION_VERSION:
                    calibrations[path.name] = calibration
        return dict(sorted(calibrations.items(), key=lambda item: item[1].population.casefold()))

    def save(self, visitor: str, calibration: Calibration) -> str:
        """Returns the calibration's id. Saving the same one again changes nothing."""
        calibration_id, existing = calibration.digest[:_ID_LENGTH], self.read_all(visitor)
        if calibration_id in existing:
            return calibration_id
        if len(existing) >= self._max_count:
            raise UserError(f"The limit is {self._max_count} saved calibrations. Delete one.")
        with wrap_write_errors(self._directory):
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._get_owner_directory(visitor) / calibration_id
        shutil.rmtree(path, ignore_errors=True)  # a damaged copy
        with create_directory_atomically(path, "the calibration's directory") as staging_directory:
            write_calibration(staging_directory, calibration)
        return calibration_id

    def delete(self, visitor: str, calibration_id: str) -> None:
        if calibration_id in self.read_all(visitor):
            shutil.rmtree(self._get_owner_directory(visitor) / calibration_id)

    def _get_owner_directory(self, visitor: str) -> Path:
        if not self._is_per_visitor:
            return self._directory / "local"
        return self._directory / hashlib.sha256(visitor.encode()).hexdigest()[:32]
