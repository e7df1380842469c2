"""The optional record of a model's flag rates on test sets, which pages quote to their readers."""

import dataclasses
from pathlib import Path
from typing import Literal

from mgc_jax.artifacts.manifests import read_manifest, write_manifest
from mgc_jax.evaluation.calibration import Calibration

MEASURED_RATES_FILE = "measured_rates.json"


@dataclasses.dataclass(frozen=True)
class MeasuredRate:
    """The flags on one test set, none of whose texts was used for training or calibration."""

    label: Literal["human", "machine"]
    description: str  # a plural noun phrase, such as "essays that ChatGPT wrote"
    flagged_count: int
    text_count: int

    def __post_init__(self) -> None:
        if not 0 <= self.flagged_count <= self.text_count or not self.text_count:
            raise ValueError(
                f"flagged_count is {self.flagged_count} and text_count is {self.text_count}"
            )


@dataclasses.dataclass(frozen=True)
class MeasuredRates:
    """Rates that hold only for one calibration at one false-positive rate."""

    fpr: float
    calibration_digest: str
    rates: tuple[MeasuredRate, ...]
    # By population id, a plural noun phrase such as "essays by learners of English".
    population_descriptions: dict[str, str] = dataclasses.field(default_factory=dict)

    def get_applicable_rates(
        self, calibration: Calibration, fpr: float
    ) -> tuple[MeasuredRate, ...]:
        """Returns `rates`, or none if they were measured with another calibration or `fpr`."""
        is_applicable = fpr == self.fpr and calibration.digest == self.calibration_digest
        return self.rates if is_applicable else ()


def write_measured_rates(directory: Path, measured_rates: MeasuredRates) -> None:
    write_manifest(directory / MEASURED_RATES_FILE, measured_rates)


def read_measured_rates(directory: Path) -> MeasuredRates | None:
    """Returns None if the model directory has no such record."""
    path = directory / MEASURED_RATES_FILE
    return read_manifest(path, MeasuredRates) if path.exists() else None
