"""Plots of scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from mgc_jax.evaluation.scores import compute_auroc

CLASSES = (("human", "#0072B2"), ("machine", "#D55E00"))
type Scores = Mapping[str, np.ndarray]  # by model


def plot_models(
    labels: np.ndarray, scores: Scores, thresholds: Mapping[str, float], directory: Path
) -> None:
    plot_roc(labels, scores, directory / "roc.png")
    _plot_scores(labels, scores, thresholds, directory / "scores.png")
    _plot_calibration(labels, scores, directory / "calibration.png")


def save_figure(figure: Figure, path: Path) -> None:
    from matplotlib.text import Text

    for text in figure.findobj(Text):  # a $ in a model's name is literal
        text.set_parse_math(False)
    figure.savefig(path, dpi=130)


def plot_roc(labels: np.ndarray, scores: Scores, path: Path) -> None:
    """Plots the paper's Figure 5."""
    curves = {
        f"{name} (AUROC {compute_auroc(labels, values):.3f})": roc_curve(labels, values)[:2]
        for name, values in scores.items()
    }
    _plot_curves(curves, "-", "human texts flagged", "machine texts flagged", path)


def _plot_calibration(labels: np.ndarray, scores: Scores, path: Path) -> None:
    bin_count = int(np.clip(len(labels) // 20, 2, 10))
    curves = {
        name: calibration_curve(labels, values, n_bins=bin_count, strategy="quantile")[::-1]
        for name, values in scores.items()
    }
    _plot_curves(curves, ".-", "mean score", "fraction of machine texts", path)


def _plot_curves(
    curves: Mapping[str, Sequence[np.ndarray]], style: str, x_label: str, y_label: str, path: Path
) -> None:
    figure = Figure(figsize=(5.5, 5 + 0.22 * len(curves)), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    lines = [axes.plot(*curve, style, linewidth=1.3)[0] for curve in curves.values()]
    axes.set(xlabel=x_label, ylabel=y_label, aspect="equal")
    figure.legend(lines, list(curves), loc="outside lower center", frameon=False)
    save_figure(figure, path)


def _plot_scores(
    labels: np.ndarray, scores: Scores, thresholds: Mapping[str, float], path: Path
) -> None:
    figure = Figure(figsize=(6, 1 + 2.2 * len(scores)), layout="constrained")
    panels = figure.subplots(len(scores), squeeze=False)[:, 0]
    for axes, (model, values) in zip(panels, scores.items(), strict=True):
        for label, (name, colour) in enumerate(CLASSES):
            axes.hist(
                values[labels == label], 25, range=(0, 1), alpha=0.6, color=colour, label=name
            )
        axes.axvline(thresholds[model], color="black", linestyle="--", label="threshold")
        axes.set(title=model, xlabel="score", ylabel="texts")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    save_figure(figure, path)


def plot_bleu(labels: np.ndarray, bleu_1: np.ndarray, path: Path) -> None:
    """Plots the paper's Figure 9: the BLEU-1 of the first 128 rewrites of each class."""
    figure = Figure(figsize=(8, 3.5), layout="constrained")
    axes = figure.subplots()
    for label, (name, colour) in enumerate(CLASSES):
        axes.plot(bleu_1[labels == label][:128], color=colour, linewidth=1, label=name)
    axes.set(xlabel="validation text", ylabel="BLEU-1 of the rewrite against the text")
    axes.legend(loc="lower right")
    save_figure(figure, path)
