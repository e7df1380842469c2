"""Detection metrics, with confidence intervals and slices."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.scores import Thresholds, compute_p_values, get_min_p_value
from mgc_jax.text.records import HUMAN, MACHINE

type SplitMetrics = dict[str, float | list[float]]  # a value, or the bounds of an interval
_FIXED_RATES = {"1pct": 0.01, "5pct": 0.05}
_LENGTH_SLICES = {"under 50": 0, "50 to 149": 50, "150 to 399": 150, "400 or more": 400}
_MIN_RESAMPLES, _MAX_RESAMPLES = 100, 1000
_RESAMPLED_TEXT_BUDGET = 20_000_000  # a very large set gets fewer resamples


def compute_wilson_interval(success_count: int, trial_count: int) -> list[float]:
    from scipy.stats import binomtest

    test = binomtest(success_count, trial_count)
    return [float(bound) for bound in test.proportion_ci(method="wilson")]


def compute_detection_metrics(
    labels: np.ndarray, scores: np.ndarray, thresholds: Thresholds | None
) -> SplitMetrics:
    """Returns the metrics that the labels allow. Without `thresholds`, those that need none."""
    predictions = _apply_thresholds(scores, thresholds)
    return {"texts": len(labels), **_compute_metrics(labels, scores, predictions)}


def compute_metrics_with_intervals(
    metadata: DocumentMetadata, scores: np.ndarray, thresholds: Thresholds | None
) -> SplitMetrics:
    """Adds 95% bootstrap intervals. A text and its rewrites are resampled together."""
    import sklearn

    metrics = compute_detection_metrics(metadata.label, scores, thresholds)
    if len(set(metadata.source)) < 2:
        return metrics
    predictions = _apply_thresholds(scores, thresholds)
    names = [name for name in metrics if name != "texts"]
    samples = []
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for indices in resample_sources(metadata.source):
            resampled = {name: flags[indices] for name, flags in predictions.items()}
            values = _compute_metrics(metadata.label[indices], scores[indices], resampled)
            samples.append([values.get(name, np.nan) for name in names])
    intervals = np.nanpercentile(samples, [2.5, 97.5], axis=0).T.tolist()
    return metrics | {f"{name}_interval": x for name, x in zip(names, intervals, strict=True)}


def compute_verdict_metrics(
    labels: np.ndarray,
    scores: np.ndarray,
    word_counts: np.ndarray,
    is_eligible: Sequence[bool] | np.ndarray,
    calibration: Calibration,
    fpr: float,
) -> SplitMetrics:
    """Returns the rates at which `mgc detect` flags each class, or nothing if it rejects `fpr`."""
    if not calibration.is_rate_supported(fpr):
        return {}
    is_flagged = (calibration.compute_p_values(scores, word_counts) <= fpr) & is_eligible
    metrics: SplitMetrics = {"fpr": fpr, "coverage": float(np.mean(is_eligible))}
    for name, label in (("human", HUMAN), ("machine", MACHINE)):
        flags = is_flagged[labels == label]
        if len(flags):
            interval = compute_wilson_interval(int(flags.sum()), len(flags))
            metrics[f"{name}_flagged"] = float(flags.mean())
            metrics[f"{name}_flagged_interval"] = interval
    return metrics


def resample_sources(sources: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the text indices of each bootstrap sample of the sources."""
    source_indices = np.unique(sources, return_inverse=True)[1]
    source_count, rng = source_indices.max() + 1, np.random.default_rng(0)
    for _ in range(np.clip(_RESAMPLED_TEXT_BUDGET // len(sources), _MIN_RESAMPLES, _MAX_RESAMPLES)):
        repeats = np.bincount(rng.integers(source_count, size=source_count), minlength=source_count)
        yield np.repeat(np.arange(len(sources)), repeats[source_indices])


def compute_slice_metrics(
    metadata: DocumentMetadata,
    scores: np.ndarray,
    thresholds: Thresholds | None,
    other_columns: Mapping[str, np.ndarray] | None = None,
) -> dict[str, SplitMetrics]:
    """Slices by length, domain, generator and `other_columns`.

    Every human text is added to a generator's slice, and to one of `other_columns` that has none.
    """
    return {
        name: compute_detection_metrics(metadata.label[mask], scores[mask], thresholds)
        for name, mask in _iter_slices(metadata, other_columns or {})
        if mask.any()
    }


def _iter_slices(
    metadata: DocumentMetadata, other_columns: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    length_bins = np.digitize(metadata.words, list(_LENGTH_SLICES.values())) - 1
    for index, name in enumerate(_LENGTH_SLICES):
        yield f"words: {name}", length_bins == index
    for domain in sorted(set(metadata.domain) - {""}):
        yield f"domain: {domain}", metadata.domain == domain
    is_human = metadata.label == HUMAN
    for generator in sorted(set(metadata.generator[~is_human]) - {""}):
        yield f"generator: {generator}", (metadata.generator == generator) | is_human
    for name, column in other_columns.items():
        for value in sorted(set(column) - {""}):
            mask = column == value
            yield f"{name}: {value}", mask if is_human[mask].any() else mask | is_human


def _apply_thresholds(scores: np.ndarray, thresholds: Thresholds | None) -> dict[str, np.ndarray]:
    """Returns the flags at each threshold, omitting rates that too few human texts support."""
    if thresholds is None:
        return {}
    p_values = compute_p_values(scores, np.array(thresholds.human_scores))
    min_rate = get_min_p_value(len(thresholds.human_scores))
    frozen = {name: p_values <= rate for name, rate in _FIXED_RATES.items() if rate >= min_rate}
    return {"balanced": scores > thresholds.threshold, **frozen}


def _compute_metrics(
    labels: np.ndarray, scores: np.ndarray, predictions: dict[str, np.ndarray]
) -> dict[str, float]:
    from sklearn.metrics import auc, roc_curve

    is_human, is_machine, metrics = labels == HUMAN, labels == MACHINE, {}
    has_both_classes = is_human.any() and is_machine.any()
    if (is_flagged := predictions.get("balanced")) is not None:
        metrics["accuracy"] = (is_flagged == is_machine).mean()
        if has_both_classes:
            true_positive_count = (is_flagged & is_machine).sum()
            metrics["f1"] = 2 * true_positive_count / (is_flagged.sum() + is_machine.sum())
    if has_both_classes:
        fpr, tpr, _ = roc_curve(labels, scores, drop_intermediate=False)
        metrics["auroc"] = auc(fpr, tpr)
        for name, rate in _FIXED_RATES.items():
            metrics[f"tpr_at_{name}_fpr"] = tpr[fpr <= rate].max()
    for name, flags in predictions.items():
        for abbreviation, word, mask in (("tpr", "true", is_machine), ("fpr", "false", is_human)):
            key = f"{word}_positive_rate" if name == "balanced" else f"frozen_{name}_{abbreviation}"
            if mask.any():
                metrics[key] = flags[mask].mean()
    return {name: float(value) for name, value in metrics.items()}
