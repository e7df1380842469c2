"""RAID's figure: the machine texts flagged when each domain's threshold flags 5% of its humans."""

from typing import TypedDict

import numpy as np

from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.text.records import HUMAN, MACHINE

TARGET_FPR = 0.05
NO_ATTACK = "none"


class DomainThreshold(TypedDict):
    threshold: float  # a higher score is flagged
    fpr: float  # the rate that it gets, which ties or few texts can put below the target


class RaidMetrics(TypedDict):
    """RAID calls the true-positive rate "accuracy"."""

    target_fpr: float
    accuracy: float
    by_domain: dict[str, float]
    by_attack: dict[str, float]
    by_model: dict[str, float]
    thresholds: dict[str, DomainThreshold]


def find_domains_without_humans(metadata: DocumentMetadata, attacks: np.ndarray) -> list[str]:
    """Returns the domains that have no unattacked human text to set their threshold on."""
    return sorted(set(metadata.domain) - set(metadata.domain[_is_clean_human(metadata, attacks)]))


def compute_raid_metrics(
    metadata: DocumentMetadata, attacks: np.ndarray, scores: np.ndarray
) -> RaidMetrics:
    """Attacked human texts count for nothing, as in RAID's own evaluation."""
    is_flagged, is_clean_human = np.zeros(len(scores), bool), _is_clean_human(metadata, attacks)
    thresholds = {}
    for domain in sorted(set(metadata.domain)):
        is_in_domain = metadata.domain == domain
        descending = np.sort(scores[is_in_domain & is_clean_human])[::-1]
        threshold = float(descending[int(TARGET_FPR * len(descending))])
        is_flagged |= is_in_domain & (scores > threshold)
        fpr = float((descending > threshold).mean())
        thresholds[domain] = DomainThreshold(threshold=threshold, fpr=fpr)
    is_machine = metadata.label == MACHINE

    def compute_rates(column: np.ndarray) -> dict[str, float]:
        values, flags = column[is_machine], is_flagged[is_machine]
        return {value: float(flags[values == value].mean()) for value in sorted(set(values))}

    return RaidMetrics(
        target_fpr=TARGET_FPR,
        accuracy=float(is_flagged[is_machine].mean()),
        by_domain=compute_rates(metadata.domain),
        by_attack=compute_rates(attacks),
        by_model=compute_rates(metadata.generator),
        thresholds=thresholds,
    )


def _is_clean_human(metadata: DocumentMetadata, attacks: np.ndarray) -> np.ndarray:
    return np.asarray((metadata.label == HUMAN) & (attacks == NO_ATTACK))
