"""The tables and the figure of docs/results.md, from the committed scores alone."""

import functools
from pathlib import Path
from typing import cast

import numpy as np
import scipy.stats

from launch.pages import TableRenderers, render_table
from launch.runs import ABLATED_CORPORA, ABLATIONS, ATTACKED_RUNS, CORPORA, SEEDS, TRIALS
from launch.score_tables import fit_thresholds, has_column, read_rows, read_scores
from mgc_jax.ensemble.method import fit_combiner
from mgc_jax.evaluation.logistic import Features, predict_out_of_fold
from mgc_jax.evaluation.metrics import (
    SplitMetrics,
    compute_detection_metrics,
    compute_metrics_with_intervals,
    compute_slice_metrics,
    resample_sources,
)
from mgc_jax.evaluation.scores import Thresholds, compute_auroc, to_logits, to_probabilities
from mgc_jax.report.plots import plot_roc

NOT_RUN = "not run"
_PAPER_ACCURACIES = {  # Table 1 of the paper: paraLFQA, PlagBench, M4-WikiHow, paraWP
    "GPTZero": "0.52 0.69 0.57 0.95",
    "Copyleaks": "0.50 0.59 0.91 0.67",
    "Winston AI": "0.51 0.43 0.93 0.50",
    "RoBERTa Large": "0.50 0.54 0.49 0.50",
    "MhBART, BLEU": "0.54 0.63 - 0.78",
    "MhBART, cosine": "0.53 0.72 - 0.75",
    "DTransformer, PDTB 2": "0.67 0.69 0.95 0.99",
    "DTransformer, PDTB 3": "0.70 0.61 0.94 0.99",
}
_TITLES = {  # by column of the score tables
    "shortcuts-raw": "shortcuts, raw text",
    "shortcuts-normalised": "shortcuts, normalised text",
    "published": "roberta-large-openai-detector",
    "ngram": "`:ngram`",
    "roberta": "`:roberta`",
    "mhbart-bleu": "`:mhbart`, BLEU",
    "mhbart-cosine": "`:mhbart`, cosine",
    "mhbart": "`:mhbart`, one pass",
    "dtransformer-paper": "`:dtransformer,paper`, from scratch, 6 of 20 epochs",
    "dtransformer": "`:dtransformer`, pretrained encoder",
    "fused": "`:fused`",
}
_RATE_HEADINGS = {
    "tpr_at_1pct_fpr": "TPR at 1% test FPR",
    "frozen_1pct_tpr": "TPR, 1% threshold",
    "frozen_1pct_fpr": "FPR, 1% threshold",
    "frozen_5pct_tpr": "TPR, 5% threshold",
    "frozen_5pct_fpr": "FPR, 5% threshold",
}
_MEMBERS = ("roberta", "dtransformer", "mhbart", "ngram")
_CORPORA_WITHOUT_REWRITES = ("m4", "creative")
_MIN_SLICE_SIZE = 30


def format_test_metric(corpus: str, column: str, metric: str) -> str:
    if column.startswith("mhbart") and corpus in _CORPORA_WITHOUT_REWRITES:
        return "-"
    if not has_column(corpus, column):
        return NOT_RUN
    metrics = _compute_test_metrics(corpus, column)
    low, high = cast(list[float], metrics[f"{metric}_interval"])
    return f"{metrics[metric]:.3f} ({low:.3f}-{high:.3f})"


def render_accuracies() -> str:
    rows = []
    for name, values in _PAPER_ACCURACIES.items():
        *same_corpora, parawp = values.split()
        rows.append([f"paper: {name}", *same_corpora, f"{parawp} on paraWP"])
    return render_table(["accuracy", *CORPORA.values()], rows + _build_method_rows("accuracy"))


def render_aurocs() -> str:
    return render_table(["AUROC", *CORPORA.values()], _build_method_rows("auroc"))


def render_rates() -> str:
    rows = [
        [_TITLES[column], *(format_test_metric("paralfqa", column, x) for x in _RATE_HEADINGS)]
        for column in (*_MEMBERS, "fused")
    ]
    return render_table(["paraLFQA", *_RATE_HEADINGS.values()], rows)


def render_fusion_gains() -> str:
    """Subtracts each member's metrics from the ensemble's, on the same bootstrap samples."""
    metadata = read_scores("paralfqa", "fused", "test").metadata
    samples = [np.arange(len(metadata)), *resample_sources(metadata.source)]

    def compute_sample_metrics(column: str) -> np.ndarray:
        scores = read_scores("paralfqa", column, "test").scores
        thresholds = fit_thresholds("paralfqa", column)
        return np.array(
            [_compute_accuracy_and_auroc(metadata.label[x], scores[x], thresholds) for x in samples]
        )

    fused, rows = compute_sample_metrics("fused"), []
    for member in _MEMBERS:
        gains = fused - compute_sample_metrics(member)
        lows, highs = np.percentile(gains[1:], [2.5, 97.5], axis=0)
        cells = [
            f"{gain:+.3f} ({low:+.3f} to {high:+.3f})"
            for gain, low, high in zip(gains[0], lows, highs, strict=True)
        ]
        rows.append([_TITLES[member], *cells])
    return render_table(["gain of `:fused` over", "accuracy", "AUROC"], rows)


def render_length_slices() -> str:
    metadata, scores = read_scores("paralfqa", "fused", "test")
    slices = compute_slice_metrics(metadata, scores, fit_thresholds("paralfqa", "fused"))
    rows = [
        [name.removeprefix("words: "), str(x["texts"]), f"{x['accuracy']:.3f}", f"{x['auroc']:.3f}"]
        for name, x in slices.items()
        if cast(float, x["texts"]) >= _MIN_SLICE_SIZE
    ]
    return render_table(["`:fused` on paraLFQA, by word count", "texts", "accuracy", "AUROC"], rows)


def render_validation_comparison() -> str:
    metadata = read_scores("paralfqa", "ngram", "validation").metadata

    def read_column(column: str) -> np.ndarray:
        return read_scores("paralfqa", column, "validation").scores

    def combine_logits(logits: Features) -> np.ndarray:
        labels, sources = metadata.label, metadata.source
        return to_probabilities(predict_out_of_fold(fit_combiner, logits, labels, sources))

    scores = {f"short run: {x.title}": read_column(f"trial-{name}") for name, x in TRIALS.items()}
    scores |= {_TITLES[column]: read_column(column) for column in (*_MEMBERS, "fused")}
    members = {name: to_logits(read_column(name)) for name in _MEMBERS}
    for name in _MEMBERS:
        others = {other: logits for other, logits in members.items() if other != name}
        scores[f"fused without {_TITLES[name]}"] = combine_logits(others)
    scaled = {name: logits * np.sqrt(metadata.words) for name, logits in members.items()}
    scores["fused, logits scaled by the square root of the word count"] = combine_logits(scaled)
    extra_titles = {name: _TITLES[name] for name in ("mhbart-bleu", "published")}
    for name, title in (extra_titles | {"trial-detector": "the last short run"}).items():
        if has_column("paralfqa", name):
            extended = members | {name: to_logits(read_column(name))}
            scores[f"fused with {title}"] = combine_logits(extended)

    rows = []
    for title, values in scores.items():
        thresholds = Thresholds.fit(metadata.label, values)
        metrics = _compute_accuracy_and_auroc(metadata.label, values, thresholds)
        rows.append([title, *(f"{x:.3f}" for x in metrics)])
    return render_table(["paraLFQA validation", "accuracy", "AUROC"], rows)


def render_ablations() -> str:
    header, rows = [""], [[ablation.title] for ablation in ABLATIONS.values()]
    for corpus in ABLATED_CORPORA:
        header += [f"{CORPORA[corpus]}: accuracy", "AUROC", "gain in AUROC"]
        metrics = {name: _compute_seed_metrics(corpus, name) for name in ABLATIONS}
        for row, name in zip(rows, ABLATIONS, strict=True):
            row += _format_ablation(metrics[name], metrics["no-codes"])
    return render_table(header, rows)


def render_style_attack() -> str:
    stories, rows = read_rows("style_attack"), []
    for corpus, name in ATTACKED_RUNS:
        column, cells = f"{corpus}/{name}", [NOT_RUN] * 2
        if has_column("style_attack", column):
            original, revised = (
                np.array(
                    [float(story[column]) for story in stories if story["id"].endswith(suffix)]
                )
                for suffix in ("original", "revised")
            )
            threshold = fit_thresholds(corpus, name).threshold
            cells = [
                f"{original.mean():.3f} → {revised.mean():.3f}",
                f"{(original > threshold).sum()} → {(revised > threshold).sum()}",
            ]
        rows.append([_TITLES[name], CORPORA[corpus], *cells])
    header = ["", "corpus", "mean score", f"flagged, of {len(stories) // 2}"]
    return render_table(header, rows)


def plot_test_roc(path: Path) -> None:
    """Plots the paper's Figure 5, with the legend in order of AUROC."""
    columns = [x for x in _TITLES if has_column("paralfqa", x) and x != "mhbart-cosine"]
    labels = read_scores("paralfqa", columns[0], "test").metadata.label
    scores = {
        _TITLES[x].replace("`", ""): read_scores("paralfqa", x, "test").scores for x in columns
    }
    ranked = sorted(scores.items(), key=lambda item: -compute_auroc(labels, item[1]))
    plot_roc(labels, dict(ranked), path)


@functools.cache
def _compute_test_metrics(corpus: str, column: str) -> SplitMetrics:
    metadata, scores = read_scores(corpus, column, "test")
    return compute_metrics_with_intervals(metadata, scores, fit_thresholds(corpus, column))


def _build_method_rows(metric: str) -> list[list[str]]:
    return [
        [title, *(format_test_metric(corpus, column, metric) for corpus in CORPORA)]
        for column, title in _TITLES.items()
    ]


def _compute_accuracy_and_auroc(
    labels: np.ndarray, scores: np.ndarray, thresholds: Thresholds
) -> np.ndarray:
    metrics = compute_detection_metrics(labels, scores, thresholds)
    return np.array([metrics["accuracy"], metrics["auroc"]])


def _compute_seed_metrics(corpus: str, ablation: str) -> np.ndarray | None:
    """Returns each seed's test accuracy and AUROC, or None if a seed has not been run."""
    metrics = []
    for column in (f"{ablation}.{seed}" for seed in SEEDS):
        if not has_column(corpus, column):
            return None
        metadata, scores = read_scores(corpus, column, "test")
        thresholds = fit_thresholds(corpus, column)
        metrics.append(_compute_accuracy_and_auroc(metadata.label, scores, thresholds))
    return np.array(metrics)


def _format_ablation(metrics: np.ndarray | None, baseline: np.ndarray | None) -> list[str]:
    if metrics is None or baseline is None:
        return [NOT_RUN] * 3
    cells = [f"{values.mean():.3f} ± {values.std(ddof=1):.3f}" for values in metrics.T]
    if metrics is baseline:
        return [*cells, ""]
    low, high = scipy.stats.ttest_rel(metrics[:, 1], baseline[:, 1]).confidence_interval()
    return [*cells, f"{low:+.3f} to {high:+.3f}"]


TABLES: TableRenderers = {
    "accuracies": render_accuracies,
    "aurocs": render_aurocs,
    "rates": render_rates,
    "fusion_gains": render_fusion_gains,
    "length_slices": render_length_slices,
    "validation_comparison": render_validation_comparison,
    "ablations": render_ablations,
    "style_attack": render_style_attack,
}
