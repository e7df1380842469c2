"""A model's error rates, gathered from its directory, and the sentences that state them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from mgc_jax.artifacts.measured_rates import read_measured_rates
from mgc_jax.evaluation.calibration import HELD_OUT_FPR, Calibration
from mgc_jax.report.labels import format_fpr, format_per_hundred


class ErrorRate(NamedTuple):
    """The false flags on a set of human texts, or the misses on a set of machine texts."""

    description: str
    error_count: int
    text_count: int

    @property
    def fraction(self) -> float:
        return self.error_count / self.text_count


@dataclasses.dataclass(frozen=True)
class ErrorRates:
    """All that is known of one calibration's errors at one false-positive rate."""

    calibration: Calibration
    fpr: float
    held_out: Sequence[ErrorRate] = ()  # each calibration population, left out of the calibration
    false_flags: Sequence[ErrorRate] = ()  # human test sets
    misses: Sequence[ErrorRate] = ()  # machine test sets

    @classmethod
    def load(cls, directory: Path | None, calibration: Calibration, fpr: float) -> Self:
        """`directory` is the model directory, if the detector has one."""
        record = read_measured_rates(directory) if directory else None
        descriptions = record.population_descriptions if record else {}
        held_out = [
            ErrorRate(descriptions.get(name, name), rate.flagged_count, rate.text_count)
            for name, rate in calibration.held_out_rates.items()
        ]
        false_flags, misses = [], []
        for rate in record.get_applicable_rates(calibration, fpr) if record else ():
            if rate.label == "human":
                false_flags.append(ErrorRate(rate.description, rate.flagged_count, rate.text_count))
            else:
                missed_count = rate.text_count - rate.flagged_count
                misses.append(ErrorRate(rate.description, missed_count, rate.text_count))
        return cls(calibration, fpr, held_out, false_flags, misses)

    def describe_false_flags(self) -> str:
        calibration = self.calibration
        statement = (
            f"At most about {format_fpr(self.fpr)} honest writers would be flagged. That was "
            f"measured on {calibration.text_count:,} texts from {calibration.population}, and "
            "holds only for writers like those."
        )
        rates = [*self.false_flags, *(self.held_out if self.fpr == HELD_OUT_FPR else ())]
        if not rates:
            return f"{statement} Other writers can be flagged more often."
        highest = max(rates, key=lambda rate: rate.fraction)
        return (
            f"{statement} For writers who were not part of that measurement, the highest rate "
            f"found was {format_per_hundred(highest.fraction)} ({highest.description})."
        )

    def describe_misses(self) -> str:
        if not self.misses:
            return (
                "The detector misses some machine text. How often it does so was not measured for "
                "this calibration and rate."
            )
        rates = sorted(self.misses, key=lambda rate: rate.fraction)
        if len(rates) == 1:
            return f"In a test, the detector missed {_format_misses(rates[0])}."
        return (
            f"In its best test, the detector missed {_format_misses(rates[0])}. In its worst, it "
            f"missed {_format_misses(rates[-1])}."
        )

    def describe_expected_false_flags(self, scored_count: int) -> str:
        """States the chance of any false flag in a batch, taking its texts as independent."""
        chance = 1 - (1 - self.fpr) ** scored_count
        return (
            f"Even if all {scored_count:,} scored texts were honest, the chance of at least one "
            f"flag among them is about {max(chance, 0.01):.0%} at the stated rate, and higher for "
            "writers who are flagged more often."
        )


def _format_misses(rate: ErrorRate) -> str:
    return f"{format_per_hundred(rate.fraction)} {rate.description}"
