"""`mgc rewrite`: rewrites documents with a trained MhBART, resumably."""

import hashlib
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from mgc_jax import __version__
from mgc_jax.artifacts.model_directory import compute_model_digest
from mgc_jax.jobs.resumable_writer import open_resumable_writer
from mgc_jax.jobs.row_formats import format_json_lines
from mgc_jax.progress import iter_chunks_with_progress
from mgc_jax.rewriter import Rewriter
from mgc_jax.text.records import Document

_BATCHES_PER_CHUNK = 8  # a kill loses at most one chunk
_logger = logging.getLogger(__name__)


class RewritingJob:
    def __init__(self, model_directory: Path, documents: Sequence[Document], beams: int) -> None:
        self._rewriter = Rewriter.load(model_directory)
        self._rewriter.rewrite([], beams)  # validates `beams` before an output is replaced
        self._model_directory, self._documents, self._beams = model_directory, documents, beams

    def iter_rewrites(
        self, skip_count: int = 0, show_progress: bool = False
    ) -> Iterator[list[tuple[Document, str]]]:
        """Yields the documents after the first `skip_count` with their rewrites, in chunks."""
        chunk_size = _BATCHES_PER_CHUNK * self._rewriter.method.runtime.decoding_batch_size
        documents = self._documents[skip_count:]
        for chunk in iter_chunks_with_progress("Rewriting", documents, show_progress, chunk_size):
            rewrites = self._rewriter.rewrite([document.text for document in chunk], self._beams)
            yield list(zip(chunk, rewrites, strict=True))

    def write_rewrites(self, path: Path, overwrite: bool) -> None:
        with open_resumable_writer(path, self._compute_id(), overwrite=overwrite) as writer:
            if row_count := writer.counts.total():
                _logger.info("%r already holds %s rows.", str(path), f"{row_count:,}")
            for chunk in self.iter_rewrites(row_count, show_progress=True):
                rows = [{"id": document.id, "text": text} for document, text in chunk]
                writer.append(format_json_lines(rows), itertools.repeat("rewrite", len(rows)))

    def _compute_id(self) -> str:
        settings = __version__, compute_model_digest(self._model_directory), self._beams
        digest = hashlib.sha256(ascii(settings).encode())
        for document in self._documents:
            digest.update(ascii((document.id, document.text)).encode())
        return digest.hexdigest()
