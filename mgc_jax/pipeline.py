"""The one detection pipeline: select the prose, screen it, score it and decide."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from mgc_jax.batching.grouping import chunk_by_characters
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.scores import to_probabilities
from mgc_jax.evaluation.segmentation import SentenceLogits
from mgc_jax.localisation import AlignedText, Localisation, LocalisationTask, localise_texts
from mgc_jax.methods.fitting import predict_in_chunks
from mgc_jax.methods.protocol import Method, SentencePredictor, TokenizedSentencePredictor
from mgc_jax.readers.documents import UnreadDocument
from mgc_jax.results import Analysis, DetectionOptions, Result, SentenceScore, Verdict
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.screening import ScreenedText, Screener
from mgc_jax.text.layout import mask_ranges
from mgc_jax.text.normalise import count_normalised_words
from mgc_jax.text.prose import Prose
from mgc_jax.text.records import Document
from mgc_jax.worker_pool import Pool, open_pool

_TASK_CHARACTERS = 2**17  # about 50 ms of screening, against 1 ms to hand it to a worker
_UNREAD_CHARACTERS = 2**13  # the assumed length of a file that is not yet parsed

type _Item = tuple[Document, ScreenedText]


class _ScoredChunk(NamedTuple):
    analyses: list[Analysis]  # without their spans
    localisations: list[Future[dict[int, Localisation]]]  # by index in `analyses`

    def is_done(self) -> bool:
        return all(future.done() for future in self.localisations)

    def wait_for_analyses(self) -> list[Analysis]:
        for future in self.localisations:
            for index, (spans, fraction, sentences) in future.result().items():
                analysis = self.analyses[index]
                result = dataclasses.replace(
                    analysis.result, spans=spans, machine_fraction=fraction
                )
                self.analyses[index] = dataclasses.replace(
                    analysis, result=result, sentences=sentences
                )
        return self.analyses


@dataclasses.dataclass(frozen=True)
class Pipeline:
    method: Method
    calibration: Calibration
    runtime: Runtime

    def select_prose(self, document: Document, options: DetectionOptions) -> Prose:
        """Applies the selection that the calibration's texts went through."""
        return self._create_screener(options).select_prose(document)

    def should_find_templates(self, options: DetectionOptions) -> bool:
        return self._create_screener(options).uses_templates

    def get_abstention_reason(self, normalised: str) -> str | None:
        screener = self._create_screener(DetectionOptions())
        return screener.get_abstention_reason(normalised, count_normalised_words(normalised))

    def predict_logits(self, normalised: Iterable[str]) -> np.ndarray:
        return predict_in_chunks(self.method, normalised, self.runtime)

    def iter_analyses(
        self,
        documents: Iterable[Document | UnreadDocument],
        options: DetectionOptions,
        worker_count: int = 0,
    ) -> Generator[list[Analysis], None, None]:
        """Yields the analyses of a stream of documents in order, one chunk at a time.

        With `worker_count` above 0, that many processes do the host's work while this one scores.
        The chunks, and so the scores, are the same for any count. Closing the generator ends them.
        """
        self.calibration.require_rate(options.fpr)
        return self._iter_analyses(documents, options, worker_count)

    def score_sentences(self, text: str) -> list[SentenceScore]:
        """Scores each sentence of selected prose."""
        aligned = AlignedText(text)
        if not aligned.normalised:
            return []
        if predictor := self._sentence_predictor:
            (evidence,) = predictor.predict_sentence_logits([aligned.normalised])
            return aligned.score_sentences(evidence)
        return aligned.score_sentences_in_context(self.predict_logits)

    @property
    def _sentence_predictor(self) -> SentencePredictor | None:
        method = self.method
        return (
            method if isinstance(method, SentencePredictor) and method.has_sentence_logits else None
        )

    def _create_screener(self, options: DetectionOptions) -> Screener:
        calibration = self.calibration
        return Screener(options, calibration.selection_version, calibration.min_word_count)

    def _iter_analyses(
        self,
        documents: Iterable[Document | UnreadDocument],
        options: DetectionOptions,
        worker_count: int,
    ) -> Generator[list[Analysis], None, None]:
        screener = self._create_screener(options)
        if isinstance(predictor := self._sentence_predictor, TokenizedSentencePredictor):
            screener = dataclasses.replace(screener, text_tokenizer=predictor.text_tokenizer)
        chunk_characters = self.runtime.chunk_characters
        tasks_per_chunk = math.ceil(chunk_characters / _TASK_CHARACTERS)
        # Enough to keep every worker busy, and to have the next chunk ready after this one.
        prefetch_count = 2 * (worker_count + tasks_per_chunk) if worker_count else 0
        with open_pool(worker_count, screener) as pool:
            items = _iter_screened(pool, documents, prefetch_count)
            scored = collections.deque[_ScoredChunk]()
            for chunk in chunk_by_characters(items, lambda x: len(x[0].text), chunk_characters):
                scored.append(self._score_chunk(chunk, options, pool))
                # Localisation queues behind the prefetched tasks, so waiting would drain them.
                while scored and (scored[0].is_done() or len(scored) > prefetch_count):
                    yield scored.popleft().wait_for_analyses()
            yield from (chunk.wait_for_analyses() for chunk in scored)

    def _predict_evidence(
        self, texts: Sequence[ScreenedText]
    ) -> tuple[np.ndarray, Sequence[SentenceLogits | None]]:
        """Returns the logit of each text, and those of its sentences if the method has them."""
        normalised, predictor = [text.normalised for text in texts], self._sentence_predictor
        if not texts or not predictor:
            return self.predict_logits(normalised), [None] * len(texts)
        if isinstance(predictor, TokenizedSentencePredictor):
            tokenized = [text.tokenized for text in texts if text.tokenized]
            evidence = predictor.predict_tokenized_sentences(tokenized)
        else:
            evidence = predictor.predict_sentence_logits(normalised)
        return np.array([item.document_logit for item in evidence]), evidence

    def _score_chunk(
        self, items: Sequence[_Item], options: DetectionOptions, pool: Pool[Screener]
    ) -> _ScoredChunk:
        logits, evidences = self._predict_evidence([x for _, x in items if not x.rejection])
        scored = zip(to_probabilities(logits).tolist(), evidences, strict=True)
        analyses, tasks = [], []
        for index, (document, screened) in enumerate(items):
            if screened.rejection:
                result = _build_result(document, screened, *screened.rejection)
                analyses.append(Analysis(document, result, screened.excluded_ranges))
                continue
            score, evidence = next(scored)
            result = self._decide(document, screened, score, bool(evidence), options.fpr)
            is_flagged, sentences = result.verdict == "machine", []
            prose = mask_ranges(document.text, screened.excluded_ranges, " ")
            if evidence and (is_flagged or options.with_sentences):
                aligned = AlignedText(prose, screened.normalised)
                tasks.append(
                    LocalisationTask(index, aligned, evidence, is_flagged, options.with_sentences)
                )
            elif options.with_sentences:
                sentences = self.score_sentences(prose)
            analyses.append(Analysis(document, result, screened.excluded_ranges, tuple(sentences)))
        groups = chunk_by_characters(tasks, lambda x: len(x.text.normalised), _TASK_CHARACTERS)
        return _ScoredChunk(analyses, [pool.submit(localise_texts, group) for group in groups])

    def _decide(
        self, document: Document, text: ScreenedText, score: float, can_localise: bool, fpr: float
    ) -> Result:
        p_value, exceeding_count, stratum = self.calibration.compare(score, text.word_count)
        population = self.calibration.population
        if stratum.population:
            population = f"the highest-scoring of {population} ({stratum.population})"
        reason = (
            f"{exceeding_count} of {len(stratum.scores)} human texts of "
            f"{stratum.describe_lengths()}, from {population}, score as high"
        )
        verdict: Verdict = "machine" if p_value <= fpr else "human"
        machine_fraction = 0.0 if can_localise else None
        return _build_result(document, text, verdict, reason, score, p_value, machine_fraction)


def _iter_screened(
    pool: Pool[Screener], documents: Iterable[Document | UnreadDocument], prefetch_count: int
) -> Iterator[_Item]:
    """Yields the documents in order, with up to `prefetch_count` further tasks in the pool."""
    tasks = chunk_by_characters(documents, _estimate_length, _TASK_CHARACTERS)
    submitted = (
        (task, pool.submit(Screener.screen_documents, [_remove_cells(x) for x in task]))
        for task in tasks
    )
    pending = collections.deque(itertools.islice(submitted, prefetch_count))
    while True:
        pending.extend(itertools.islice(submitted, 1))
        if not pending:
            return
        task, future = pending.popleft()
        for document, screened in zip(task, future.result(), strict=True):
            parsed = screened.document or document
            assert isinstance(parsed, Document)
            yield parsed, screened


def _estimate_length(document: Document | UnreadDocument) -> int:
    if isinstance(document, Document):
        return len(document.text)
    content = document.file.content  # an archive's member is held in memory
    return max(len(content) if isinstance(content, bytes) else 0, _UNREAD_CHARACTERS)


def _remove_cells(document: Document | UnreadDocument) -> Document | UnreadDocument:
    """Kept columns can be large, and no worker needs them."""
    if isinstance(document, Document) and document.cells is not None:
        return document._replace(cells=None)
    return document


def _build_result(
    document: Document,
    text: ScreenedText,
    verdict: Verdict,
    reason: str,
    score: float | None = None,
    p_value: float | None = None,
    machine_fraction: float | None = None,
) -> Result:
    return Result(
        id=document.id,
        score=score,
        verdict=verdict,
        reason=reason,
        p_value=p_value,
        words=text.word_count,
        machine_fraction=machine_fraction,
        excluded=text.excluded,
        source=document.source,
        warnings=document.warnings + text.warnings,
    )
