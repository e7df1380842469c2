"""`mgc detect`: scores the documents of one shard, and writes their results and report."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from mgc_jax import __version__
from mgc_jax.detector import Detector
from mgc_jax.jobs.result_formats import CsvFormat, JsonLinesFormat, ResultFormat
from mgc_jax.progress import create_progress_bar
from mgc_jax.readers.document_stream import DocumentStream
from mgc_jax.readers.documents import UnreadDocument
from mgc_jax.readers.sharding import Shard
from mgc_jax.results import Analysis, DetectionOptions
from mgc_jax.text.prose import SELECTION_VERSION
from mgc_jax.text.records import Document

_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class DetectionJob:
    detector: Detector
    stream: DocumentStream
    options: DetectionOptions = dataclasses.field(default_factory=DetectionOptions)
    shard: Shard = dataclasses.field(default_factory=Shard)
    method_files: Sequence[Path] = ()
    worker_count: int = 0  # of processes for the host's work; it changes no row

    @functools.cached_property
    def id(self) -> str:
        """Changes with anything that could change a row."""
        detector = self.detector
        model = (
            detector.digest,
            detector.calibration.digest,
            detector.precision,
            detector.full_depth,
        )
        code = __version__, SELECTION_VERSION, [path.read_bytes() for path in self.method_files]
        settings = self.stream.columns, self.options, self.shard
        digest = hashlib.sha256(ascii((model, code, settings)).encode())
        for signature in self.stream.iter_file_signatures():
            digest.update(signature)
        return digest.hexdigest()

    def iter_documents(self, skip_count: int = 0) -> Iterator[Document]:
        find_templates = self.detector.pipeline.should_find_templates(self.options)
        return self.stream.iter_documents(find_templates, self.shard, skip_count)

    def iter_analyses(self, skip_count: int = 0) -> Iterator[list[Analysis]]:
        """Yields the analyses after the first `skip_count`, one chunk at a time."""
        find_templates = self.detector.pipeline.should_find_templates(self.options)
        entries = self.stream.iter_entries(find_templates, self.shard, skip_count)
        return self.analyse_documents(entries, self.options, skip_count)

    def analyse_documents(
        self,
        documents: Iterable[Document | UnreadDocument],
        options: DetectionOptions,
        initial_count: int = 0,
    ) -> Iterator[list[Analysis]]:
        chunks = self.detector.pipeline.iter_analyses(documents, options, self.worker_count)
        bar = create_progress_bar("Detecting", "document", None, initial_count, delay=3)
        with bar, contextlib.closing(chunks):
            for chunk in chunks:
                yield chunk
                bar.update(len(chunk))

    def create_result_format(self, suffix: str) -> ResultFormat:
        """`suffix` is .jsonl, .csv or .parquet."""
        if suffix == ".parquet":
            from mgc_jax.jobs.parquet_format import ParquetFormat

            return ParquetFormat(self.options.with_sentences)
        if suffix == ".csv":
            keep_columns = self.stream.columns.keep
            return CsvFormat(self.stream.list_kept_columns(self.shard) if keep_columns else ())
        return JsonLinesFormat(self.options.with_sentences)


def write_results(
    iter_analyses: Callable[[int], Iterator[list[Analysis]]],
    job_id: str,
    path: Path,
    result_format: ResultFormat,
    overwrite: bool,
) -> collections.Counter[str]:
    """Writes or resumes the result file, and returns the count of each verdict in it.

    `iter_analyses` takes the number of rows that the file already has.
    """
    with result_format.open_writer(path, job_id, overwrite) as writer:
        if row_count := writer.counts.total():
            _logger.info("%r already holds %s rows.", str(path), f"{row_count:,}")
        for chunk in iter_analyses(row_count):
            verdicts = [analysis.result.verdict for analysis in chunk]
            writer.append(result_format.format_lines(chunk), verdicts)
        return writer.counts
