"""Plots of a corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mgc_jax.evaluation.corpus_stats import Table
from mgc_jax.report.plots import CLASSES, save_figure


def plot_bars(table: Table, unit: str, path: Path) -> None:
    """Plots one panel per class. For the most frequent words, the paper's Figures 6 and 7."""
    figure = Figure(figsize=(10, 5), layout="constrained")
    for axes, (name, colour) in zip(figure.subplots(1, 2, sharex=True), CLASSES, strict=True):
        axes.barh(list(table[name])[::-1], list(table[name].values())[::-1], color=colour)
        axes.set(title=name, xlabel=unit)
    save_figure(figure, path)


def plot_lengths(class_texts: Mapping[str, Sequence[str]], path: Path) -> None:
    word_counts = {name: [len(text.split()) for text in class_texts[name]] for name, _ in CLASSES}
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    bins = np.histogram_bin_edges(np.concatenate(list(word_counts.values())), 40)
    for name, colour in CLASSES:
        axes.hist(word_counts[name], bins.tolist(), alpha=0.6, color=colour, label=name)
    axes.set(xlabel="words", ylabel="texts")
    axes.legend()
    save_figure(figure, path)


def plot_transitions(tables: Mapping[str, Table], path: Path) -> None:
    rows = [row for table in tables.values() for row in table.items()]
    names = sorted({name for code, successors in rows for name in (code, *successors)})
    if not names:
        return
    figure = Figure(figsize=(11, 6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (class_name, table) in zip(panels, tables.items(), strict=True):
        fractions = [[table.get(row, {}).get(column, 0) for column in names] for row in names]
        image = axes.imshow(fractions, vmin=0, vmax=1, cmap="Blues", aspect="auto")
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)
        axes.set(title=class_name, xlabel="next relation")
    figure.colorbar(image, ax=panels, label="fraction of the row", shrink=0.7)
    save_figure(figure, path)


def plot_umap(embeddings: Mapping[str, np.ndarray], path: Path) -> None:
    """Plots the paper's Figure 8: one projection, with one panel to highlight each group."""
    import umap

    stacked = np.concatenate(list(embeddings.values()))
    reducer = umap.UMAP(min(15, len(stacked) - 1), metric="cosine", random_state=0, n_jobs=1)
    reducer.set_params(compatibility_layout=True)  # the default is about to change
    points = reducer.fit_transform(stacked)
    parts = np.split(points, np.cumsum([len(group) for group in embeddings.values()])[:-1])
    figure = Figure(figsize=(8, 8), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    for index, (axes, name, part) in enumerate(zip(panels, embeddings, parts, strict=True)):
        axes.scatter(*points.T, s=6, color="#dddddd")
        axes.scatter(*part.T, s=6, color=CLASSES[index // 2][1])
        axes.set(title=name, xticks=[], yticks=[])
    save_figure(figure, path)
