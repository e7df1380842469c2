"""The short wording of results, which the terminal, the reports and the web app share."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.results import Result, Verdict
from mgc_jax.text.blocks import ExclusionKind
from mgc_jax.text.prose import Exclusion

type Outcome = Verdict | Literal["partly_machine", "inconclusive"]

_INCONCLUSIVE_FACTOR = 2  # a p-value within this factor of `fpr` is near the threshold
_MIN_WHOLE_FRACTION = 0.9  # of `machine_fraction`; passage boundaries are not exact

# In the order in which results deserve attention. The verdict "human" means too little evidence
# to flag, not evidence of a human author.
OUTCOME_LABELS: dict[Outcome, str] = {
    "machine": "flagged: machine",
    "partly_machine": "partly machine",
    "inconclusive": "inconclusive",
    "human": "not flagged",
    "abstain": "no verdict",
    "error": "not checked",
}
EXCLUSION_LABELS: dict[ExclusionKind, str] = {
    "references": "references",
    "quotation": "quotation",
    "template": "prompt or template",
    "front_matter": "heading or cover page",
    "footnote": "footnote",
    "code": "code or table",
    "hidden": "hidden text",
}


def classify_result(result: Result, calibration: Calibration, fpr: float) -> Outcome:
    """Refines the verdict for readers. Machine-readable output keeps the verdict itself."""
    if result.p_value is None:
        return result.verdict
    if result.verdict == "human":
        return "inconclusive" if result.p_value <= fpr * _INCONCLUSIVE_FACTOR else "human"
    # A small calibration's lowest p-value is itself near `fpr`, however high the score is.
    min_p_value = calibration.compare(math.inf, result.words).p_value
    if result.p_value > max(fpr / _INCONCLUSIVE_FACTOR, min_p_value):
        return "inconclusive"
    is_partial = (result.machine_fraction or 1) < _MIN_WHOLE_FRACTION
    return "partly_machine" if is_partial else "machine"


def describe_counts(counts: Mapping[str, int]) -> str:
    """`counts` is keyed by outcome."""
    parts = [f"{counts[x]:,} {label}" for x, label in OUTCOME_LABELS.items() if counts.get(x)]
    return ", ".join(parts).replace("flagged: ", "flagged as ")


def format_machine_share(result: Result) -> str:
    """Is empty without passages, since "0%" would claim that no model was used."""
    if not result.spans or result.machine_fraction is None:
        return ""
    return "under 1%" if result.machine_fraction < 0.01 else f"{result.machine_fraction:.0%}"


def format_fpr(fpr: float) -> str:
    return f"{fpr * 100:.3g} of 100" if fpr >= 0.01 else f"1 of {1 / fpr:,.0f}"


def format_per_hundred(fraction: float) -> str:
    """Never rounds a rate to 0 or to 100 unless it is exactly that."""
    if 0 < fraction <= 0.005:
        return "under 1 of 100"
    return "over 99 of 100" if 0.995 <= fraction < 1 else f"{fraction * 100:.0f} of 100"


def format_probability(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def format_word_count(count: int) -> str:
    return "1 word" if count == 1 else f"{count:,} words"


def describe_exclusions(excluded: Iterable[Exclusion]) -> str:
    return ", ".join(
        f"{EXCLUSION_LABELS[item.kind]} ({format_word_count(item.word_count)})" for item in excluded
    )
