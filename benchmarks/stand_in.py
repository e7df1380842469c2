"""A detector that does all of the host's work, with a hash in place of the forward pass."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from benchmarks.shipped import load_shipped_pipeline
from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.grouping import batch_by_count
from mgc_jax.batching.packed_rows import PackedRows
from mgc_jax.batching.segments import split_segments
from mgc_jax.batching.tokenized import TokenizedDocuments, TokenizedText
from mgc_jax.detector import Detector
from mgc_jax.evaluation.segmentation import SentenceLogits
from mgc_jax.jobs.detect import DetectionJob, write_results
from mgc_jax.jobs.row_formats import format_json_lines
from mgc_jax.methods.protocol import Method
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.methods.roberta.pooling import pool_sentences, scan_document
from mgc_jax.readers.document_stream import DocumentStream
from mgc_jax.readers.documents import Columns
from mgc_jax.results import Analysis

_BATCH_TOKENS = 16384
_FLAGGED_PERIOD = 10  # one document in this many is flagged, for its second half


def pack_windows(method: RobertaMethod, documents: TokenizedDocuments) -> None:
    windows = method.build_windows(documents)
    rows = PackedRows.pack(windows.lengths, windows.width)
    for batch in batch_by_count(np.arange(len(rows.row_lengths)), _BATCH_TOKENS // windows.width):
        windows.pack(rows.get_sequence_indices(batch), rows.plan_batch(batch, 1, ShapeBuckets()))


class StandInMethod:
    has_sentence_logits = True

    def __init__(self, method: RobertaMethod) -> None:
        self._method, self.text_tokenizer = method, method.text_tokenizer

    def predict_sentence_logits(self, texts: Sequence[str]) -> list[SentenceLogits]:
        return self.predict_tokenized_sentences(self.text_tokenizer.tokenize_texts(texts))

    def predict_tokenized_sentences(self, texts: Sequence[TokenizedText]) -> list[SentenceLogits]:
        documents = TokenizedDocuments.from_texts(texts)
        pack_windows(self._method, documents)
        sentence_logits = pool_sentences(documents.tokens % 3 - 9.0, documents.lengths)
        results = []
        for text, logits, token_counts in zip(
            texts,
            split_segments(sentence_logits, documents.sentence_counts),
            split_segments(documents.lengths, documents.sentence_counts),
            strict=True,
        ):
            if text.sentence_ends[-1] % _FLAGGED_PERIOD == 0:
                logits[len(logits) // 2 :] += 60
            logit = scan_document(logits, token_counts, self._method.config.scan)
            results.append(
                SentenceLogits(logit, logits, token_counts, np.array(text.sentence_ends))
            )
        return results


def load_stand_in_detector() -> Detector:
    """Returns the shipped detector, with its tokenizer and calibration but not its network."""
    detector, (_, method) = Detector.load(), load_shipped_pipeline()
    pipeline = dataclasses.replace(detector.pipeline, method=cast(Method, StandInMethod(method)))
    return dataclasses.replace(detector, pipeline=pipeline)


def write_table(path: Path, texts: Iterable[str]) -> None:
    with path.open("w") as file:
        for index, text in enumerate(texts):
            row = {"id": index, "url": f"https://example.org/{index}", "text": text}
            file.write(format_json_lines([row]))


def run_detection(
    detector: Detector,
    table: Path,
    output: Path,
    worker_count: int,
    keep_columns: bool = False,
    on_chunk: Callable[[int], None] = lambda row_count: None,
) -> int:
    """Does what `mgc detect` does once its model is loaded. Returns the number of rows."""
    stream = DocumentStream([table], Columns(keep=keep_columns))
    job = DetectionJob(detector, stream, worker_count=worker_count)

    def iter_analyses(skip_count: int) -> Iterator[list[Analysis]]:
        for chunk in job.iter_analyses(skip_count):
            yield chunk
            on_chunk(len(chunk))

    result_format = job.create_result_format(output.suffix)
    return write_results(iter_analyses, job.id, output, result_format, overwrite=True).total()
