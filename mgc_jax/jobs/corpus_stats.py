"""`mgc stats`: a corpus's statistics, and the directory of their tables and plots."""

import collections
import dataclasses
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from mgc_jax.config.schema import CorpusName, DataConfig
from mgc_jax.data.sources import load_raw_corpus
from mgc_jax.data.splits import count_shared_texts
from mgc_jax.discourse.cached_tagger import CachedTagger
from mgc_jax.evaluation import corpus_stats
from mgc_jax.evaluation.audit import Audit, audit_shortcuts
from mgc_jax.evaluation.corpus_stats import Table
from mgc_jax.files import create_directory_atomically, write_json, write_text
from mgc_jax.jobs.row_formats import Cell, format_csv_lines
from mgc_jax.jobs.tag import tag_texts
from mgc_jax.methods.mhbart.similarity import SimilarityEncoder
from mgc_jax.progress import iter_chunks_with_progress
from mgc_jax.readers.documents import Columns, read_labelled_documents
from mgc_jax.rewriter import Rewriter
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import HUMAN, MACHINE, Document, compute_fingerprint

_CLASS_NAMES: dict[int | None, str] = {HUMAN: "human", MACHINE: "machine"}
_UMAP_TEXT_COUNT = 300  # per class, as in the paper's Figure 8


class RewriteEmbedder:
    """Embeds a sample of each class, and MhBART's rewrites of it."""

    def __init__(self, rewriter_directory: str, encoder_name: str | None) -> None:
        self._rewriter = Rewriter.load(rewriter_directory)
        method = self._rewriter.method
        self._encoder = SimilarityEncoder.from_pretrained(
            encoder_name or method.config.similarity_encoder, method.runtime
        )

    def embed_classes(self, class_texts: Mapping[str, Sequence[str]]) -> dict[str, np.ndarray]:
        embeddings = {}
        for name, texts in class_texts.items():
            indices = np.random.default_rng(0).permutation(len(texts))[:_UMAP_TEXT_COUNT].tolist()
            sample, rewrites = [texts[index] for index in indices], []
            for chunk in iter_chunks_with_progress("Rewriting", sample):
                rewrites += self._rewriter.rewrite(chunk)
            embeddings[name] = self._encoder.embed_texts(sample)
            embeddings[f"{name}, rewritten by MhBART"] = self._encoder.embed_texts(rewrites)
        return embeddings


@dataclasses.dataclass(frozen=True)
class CorpusStatistics:
    class_texts: dict[str, list[str]]  # normalised
    tables: dict[str, Table]  # each has one column per class
    transitions: dict[str, Table]  # by class
    shared_text_counts: dict[str, int]
    audit: Audit

    def write_directory(self, path: Path, embedder: RewriteEmbedder | None) -> None:
        from mgc_jax.report import corpus_plots

        summary = {
            **self.tables,
            "transitions": self.transitions,
            "shared_texts": self.shared_text_counts,
            "audit": self.audit,
        }
        with create_directory_atomically(path, "--output") as directory:
            write_json(directory / "stats.json", summary)
            for name, table in self.tables.items():
                if table:
                    write_text(directory / f"{name}.csv", _format_table(table))
                if table and name != "surface":
                    unit = "count" if name == "words" else "fraction"
                    corpus_plots.plot_bars(table, unit, directory / f"{name}.png")
            corpus_plots.plot_lengths(self.class_texts, directory / "lengths.png")
            corpus_plots.plot_transitions(self.transitions, directory / "transitions.png")
            if embedder:
                embeddings = embedder.embed_classes(self.class_texts)
                corpus_plots.plot_umap(embeddings, directory / "umap.png")


def read_splits(
    paths: Sequence[Path], columns: Columns, corpus_names: Collection[str]
) -> dict[str, list[Document]]:
    """Returns the splits of a public corpus, or else one split per file."""
    path = paths[0]
    if len(paths) == 1 and str(path) in corpus_names and not path.exists():
        data = DataConfig(cast(CorpusName, str(path)))
    elif len(paths) == 1 and (path / "train.HPC").exists():  # the layout of the paper's corpora
        data = DataConfig("parawp", str(path))
    else:
        splits = collections.defaultdict(list)
        for document in read_labelled_documents(paths, columns):
            splits[document.source].append(document)
        return dict(splits)
    return {name: list(read_split()) for name, read_split in load_raw_corpus(data).splits.items()}


def compute_statistics(
    splits: Mapping[str, Sequence[Document]], tagger_directory: Path | None
) -> CorpusStatistics:
    tagger = CachedTagger(Runtime(), tagger_directory)
    class_texts: dict[str, list[str]] = {name: [] for name in _CLASS_NAMES.values()}
    fingerprints: dict[str, set[bytes]] = {name: set() for name in splits}
    for name, documents in splits.items():
        for document in documents:
            text = normalise(document.text)
            class_texts[_CLASS_NAMES[document.label]].append(text)
            fingerprints[name].add(compute_fingerprint(text))

    tables: dict[str, Table] = {"surface": {}, "words": {}, "parts_of_speech": {}, "codes": {}}
    transitions, pos_tagger = {}, corpus_stats.load_pos_tagger()
    for name, texts in class_texts.items():
        means, tables["words"][name] = corpus_stats.compute_surface_statistics(texts)
        if pos_tagger:
            participles, fractions = corpus_stats.compute_pos_statistics(pos_tagger, texts)
            means |= participles
            tables["parts_of_speech"][name] = fractions
        tables["surface"][name] = means
        tables["codes"][name], transitions[name] = corpus_stats.compute_discourse_statistics(
            tagged.codes
            for chunk in iter_chunks_with_progress(f"Tagging {name} texts", texts)
            for tagged in tag_texts(tagger, chunk)
        )
    audit = audit_shortcuts([document for documents in splits.values() for document in documents])
    shared_text_counts = count_shared_texts(fingerprints)
    return CorpusStatistics(class_texts, tables, transitions, shared_text_counts, audit)


def _format_table(table: Table) -> str:
    rows: list[list[Cell]] = [["", *table]]
    for row_name in dict.fromkeys(name for column in table.values() for name in column):
        rows.append([row_name, *(column.get(row_name, "") for column in table.values())])
    return format_csv_lines(rows)
