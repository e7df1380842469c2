"""Measures how much a rewriter changes its input, and in which direction."""

from collections.abc import Sequence

import numpy as np

from mgc_jax.evaluation.metrics import SplitMetrics, resample_sources
from mgc_jax.text.records import HUMAN, MACHINE

_MAX_NEAR_COPY_EDIT_RATE = 0.05  # word edits, over the word count of the longer text


def compute_rewrite_metrics(
    texts: Sequence[str],
    rewrites: Sequence[str],
    labels: np.ndarray,
    pairs: Sequence[tuple[int, int]],
) -> SplitMetrics:
    """`pairs` contains the index of each machine text and of its human original."""
    from rapidfuzz.distance import Levenshtein

    versions = list(zip(texts, rewrites, strict=True))
    is_copy = np.array([text == rewrite for text, rewrite in versions])
    edit_rates = np.array(
        [Levenshtein.normalized_distance(a.split(), b.split()) for a, b in versions]
    )
    metrics: SplitMetrics = {}
    for kind, flags in (("copy", is_copy), ("near_copy", edit_rates <= _MAX_NEAR_COPY_EDIT_RATE)):
        for name, label in (("human", HUMAN), ("machine", MACHINE)):
            metrics[f"{name}_{kind}_rate"] = float(flags[labels == label].mean())
    return metrics | (_compare_with_originals(texts, rewrites, pairs) if pairs else {})


def _compare_with_originals(
    texts: Sequence[str], rewrites: Sequence[str], pairs: Sequence[tuple[int, int]]
) -> SplitMetrics:
    """Returns corpus BLEU and chrF. The interval resamples a human text with all its rewrites."""
    from sacrebleu import CHRF

    references = [texts[human] for _, human in pairs]
    before, after = ([side[machine] for machine, _ in pairs] for side in (texts, rewrites))
    before_counts, after_counts = (_count_ngrams(x, references) for x in (before, after))
    before_bleu, after_bleu = _compute_bleu(before_counts), _compute_bleu(after_counts)
    gains = [
        _compute_bleu(after_counts[indices]) - _compute_bleu(before_counts[indices])
        for indices in resample_sources(np.array([human for _, human in pairs]))
    ]
    return {
        "bleu_to_human_before": before_bleu,
        "bleu_to_human_after": after_bleu,
        "bleu_to_human_gain": after_bleu - before_bleu,
        "bleu_to_human_gain_interval": np.percentile(gains, [2.5, 97.5]).tolist(),
        "chrf_to_human_before": CHRF().corpus_score(before, [references]).score,
        "chrf_to_human_after": CHRF().corpus_score(after, [references]).score,
    }


def _count_ngrams(hypotheses: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """Returns [texts, 10]: the matched and total 1- to 4-grams, then the two lengths."""
    from sacrebleu import BLEU

    bleu = BLEU()
    scores = (bleu.corpus_score([x], [[y]]) for x, y in zip(hypotheses, references, strict=True))
    return np.array([[*x.counts, *x.totals, x.sys_len, x.ref_len] for x in scores])


def _compute_bleu(ngram_counts: np.ndarray) -> float:
    from sacrebleu import BLEU

    sums = ngram_counts.sum(axis=0).tolist()
    return float(BLEU.compute_bleu(sums[:4], sums[4:8], sums[8], sums[9], "exp").score)
