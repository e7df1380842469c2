"""The shortcut audit: how well length, sentence count and formatting alone predict the label."""

import re
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from mgc_jax.batching.grouping import shuffle_by_group
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.evaluation.logistic import Features, LogisticModel, predict_out_of_fold
from mgc_jax.evaluation.scores import compute_auroc, compute_balanced_threshold, to_probabilities
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import HUMAN, MACHINE, Document
from mgc_jax.text.sentences import split_sentences

MAX_TEXT_COUNT = 4000
_MIN_SOURCES_PER_CLASS = 10
_FORMAT_PATTERNS = {
    name: re.compile(pattern)
    for name, pattern in {
        "double space": r"\S  +\S",
        "line break": r"\n",
        "blank line": r"\n[ \t\r]*\n",
        "space at an end": r"\A\s|\s\Z",
        "straight quote": "['\"]",
        "curly quote": "[‘’“”]",
        "long dash": "[–—]",
        "spaced hyphen": " --? ",
        "Markdown": r"[*`]|(?<!\S)#+ |\]\(",
        "list item": r"(?:^|\n)[ \t]*(?:[-•]|\d+[.)]) ",
        "space before a stop": r" [.,;:!?]",
        "no space after a stop": r"[a-z][.,;][A-Za-z]{2}",
        "stops in a row": r"[.,;!?][,;!?]",
        "ellipsis": r"\.\.\.|…",
        "bracket": r"[(\[]",
        "URL": r"https?:|www\.",
        "no final stop": r"""[^.!?"'”’)\]\s]\s*\Z""",
    }.items()
}


class VariantAudit(TypedDict):
    shortcuts: dict[str, dict[str, float]]  # accuracy and AUROC of each feature set
    marks: dict[str, dict[str, float]]  # the fraction of each class's texts with a format feature


type Audit = dict[str, VariantAudit]  # for "raw" and for "normalised" text


def audit_shortcuts(documents: Sequence[Document]) -> Audit:
    """Cross-validates each shortcut among `documents`. Too few documents give an empty result."""
    if len(documents) > MAX_TEXT_COUNT:
        order = shuffle_by_group(DocumentMetadata.from_documents(documents).source, 0, 0)
        documents = [documents[index] for index in order[:MAX_TEXT_COUNT]]
    metadata = DocumentMetadata.from_documents(documents)
    labels = metadata.label
    source_counts = [len(set(metadata.source[labels == label])) for label in (HUMAN, MACHINE)]
    if min(source_counts) < _MIN_SOURCES_PER_CLASS:
        return {}
    audit: Audit = {}
    for variant, texts in get_text_variants(documents).items():
        shortcuts = {}
        for name, scores in compute_shortcut_scores(texts, metadata).items():
            is_correct = (scores > compute_balanced_threshold(labels, scores)) == labels
            accuracy, auroc = float(is_correct.mean()), compute_auroc(labels, scores)
            shortcuts[name] = {"accuracy": accuracy, "auroc": auroc}
        audit[variant] = {"shortcuts": shortcuts, "marks": _rank_format_features(texts, labels)}
    return audit


def get_text_variants(documents: Sequence[Document]) -> dict[str, list[str]]:
    raw = [document.text for document in documents]
    return {"raw": raw, "normalised": [normalise(text) for text in raw]}


def compute_shortcut_scores(
    texts: Sequence[str], metadata: DocumentMetadata
) -> dict[str, np.ndarray]:
    word_counts = np.array([len(text.split()) for text in texts])
    sentence_counts = np.array([len(split_sentences(text)) for text in texts])
    formatting = {}
    for name, pattern in _FORMAT_PATTERNS.items():
        match_counts = np.array([len(pattern.findall(text)) for text in texts])
        formatting[name] = np.sqrt(match_counts / np.maximum(word_counts, 1))
    length = _build_quadratic_features("words", word_counts)
    sentences = _build_quadratic_features("sentences", sentence_counts)
    feature_sets: dict[str, Features] = {
        "length": length,
        "sentence count": sentences,
        "formatting": formatting,
        "all three": {**length, **sentences, **formatting},
    }
    return {
        name: to_probabilities(
            predict_out_of_fold(LogisticModel.fit, features, metadata.label, metadata.source)
        )
        for name, features in feature_sets.items()
    }


def _build_quadratic_features(name: str, counts: np.ndarray) -> Features:
    """Includes a square, because the classes may differ only in variance."""
    log_counts = np.log1p(counts)
    return {name: log_counts, f"{name} squared": (log_counts - log_counts.mean()) ** 2}


def _rank_format_features(texts: Sequence[str], labels: np.ndarray) -> dict[str, dict[str, float]]:
    """Returns the three format features whose frequencies differ most between the classes."""
    frequencies = {}
    for name, pattern in _FORMAT_PATTERNS.items():
        is_present = np.array([bool(pattern.search(text)) for text in texts])
        frequencies[name] = {
            "human": float(is_present[labels == HUMAN].mean()),
            "machine": float(is_present[labels == MACHINE].mean()),
        }
    ranked = sorted(frequencies.items(), key=lambda x: -abs(x[1]["human"] - x[1]["machine"]))
    return dict(ranked[:3])
