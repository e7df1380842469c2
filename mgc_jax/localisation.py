"""Maps a model's evidence about a normalised text back to the text as it was given."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mgc_jax.batching.segments import compute_offsets
from mgc_jax.evaluation.scores import to_probabilities
from mgc_jax.evaluation.segmentation import SentenceLogits, find_machine_runs
from mgc_jax.results import SentenceScore, Span
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.normalise import count_normalised_words, normalise, normalise_with_offsets
from mgc_jax.text.passages import find_context_ranges
from mgc_jax.text.sentences import find_sentence_spans, split_sentences


class AlignedText:
    def __init__(self, text: str, normalised: str | None = None) -> None:
        """`normalised` is `normalise(text)`, if the caller has it."""
        self._text = text
        self.normalised = normalise(text) if normalised is None else normalised

    def find_machine_spans(self, evidence: SentenceLogits) -> tuple[tuple[Span, ...], float]:
        """Returns the passages of a flagged text, and the fraction of its words inside them."""
        boundaries = [0, *evidence.ends.tolist()]
        spans, word_count = [], 0
        for first, last in find_machine_runs(evidence):
            start, end = boundaries[first], boundaries[last]
            score = float(to_probabilities(np.array(evidence.compute_mean_logit(first, last))))
            spans.append(Span(*self._to_original_range(start, end), score))
            word_count += count_normalised_words(self.normalised[start:end].strip())
        return tuple(spans), word_count / count_normalised_words(self.normalised)

    def score_sentences(self, evidence: SentenceLogits) -> list[SentenceScore]:
        """Averages the evidence over each sentence. The model's own boundaries can be finer."""
        ends = self._find_sentence_ends(split_sentences(self.normalised))
        model_boundaries, boundaries = [0, *evidence.ends], [0, *ends]
        totals = np.concatenate([[0], np.cumsum(evidence.logits * evidence.token_counts)])
        sums = np.diff(np.interp(boundaries, model_boundaries, totals))
        counts = np.diff(
            np.interp(boundaries, model_boundaries, compute_offsets(evidence.token_counts))
        )
        return self._build_scores(ends, sums / np.maximum(counts, 1e-9))

    def score_sentences_in_context(
        self, predict_logits: Callable[[Sequence[str]], np.ndarray]
    ) -> list[SentenceScore]:
        """For a model of whole texts: scores each sentence with enough of its neighbours."""
        sentences = split_sentences(self.normalised)
        spans = find_sentence_spans(self.normalised, sentences)
        ranges = find_context_ranges(sentences, MIN_WORDS)
        passages = {(a, b): self.normalised[spans[a][0] : spans[b - 1][1]] for a, b in ranges}
        logits = dict(zip(passages, predict_logits(list(passages.values())), strict=True))
        return self._build_scores([end for _, end in spans], np.array([logits[x] for x in ranges]))

    @functools.cached_property
    def _origins(self) -> np.ndarray:
        """Slow to compute, and a span that covers the whole text does not need it."""
        return normalise_with_offsets(self._text)[1]

    def _find_sentence_ends(self, sentences: Sequence[str]) -> list[int]:
        return [end for _, end in find_sentence_spans(self.normalised, sentences)]

    def _build_scores(self, ends: list[int], logits: np.ndarray) -> list[SentenceScore]:
        ranges = zip([0, *ends[:-1]], ends, strict=True)
        return [
            SentenceScore(*self._to_original_range(start, end), score)
            for (start, end), score in zip(ranges, to_probabilities(logits).tolist(), strict=True)
        ]

    def _to_original_range(self, start: int, end: int) -> tuple[int, int]:
        """A range extends back to the previous one, so it keeps markup that normalising removed."""
        start = int(self._origins[start - 1]) + 1 if start else 0
        end = int(self._origins[end - 1]) + 1 if end < len(self.normalised) else len(self._text)
        segment = self._text[start:end]
        start += len(segment) - len(segment.lstrip())
        return start, start + len(segment.strip())


class LocalisationTask(NamedTuple):
    text_index: int
    text: AlignedText
    evidence: SentenceLogits
    with_spans: bool
    with_sentences: bool


class Localisation(NamedTuple):
    spans: tuple[Span, ...]
    machine_fraction: float
    sentences: tuple[SentenceScore, ...]


def localise_texts(_context: object, tasks: Sequence[LocalisationTask]) -> dict[int, Localisation]:
    """Maps the `text_index` of each task to its result. A worker pool passes `_context`."""
    localisations = {}
    for text_index, text, evidence, with_spans, with_sentences in tasks:
        spans, fraction = text.find_machine_spans(evidence) if with_spans else ((), 0.0)
        sentences = text.score_sentences(evidence) if with_sentences else ()
        localisations[text_index] = Localisation(spans, fraction, tuple(sentences))
    return localisations
