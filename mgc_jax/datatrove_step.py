"""A datatrove pipeline step that annotates or filters documents. It needs the `datatrove` extra."""

import collections
import contextlib
import json
import math
import os
from collections.abc import Iterable, Iterator
from typing import get_args

from datatrove import data
from datatrove.pipeline.filters.base_filter import BaseFilter
from datatrove.pipeline.writers.disk_base import DiskWriter

from mgc_jax.config.schema import Precision
from mgc_jax.errors import UserError
from mgc_jax.results import DetectionOptions, Result, Verdict
from mgc_jax.text.records import Document

_VERDICTS = get_args(Verdict.__value__)


class MachineTextFilter(BaseFilter):
    """Adds each document's result to its metadata, and drops those with certain verdicts.

    The model is loaded when a task runs, so the process that launches the job uses no device.

    Args:
        model: A model directory that every node can read. The default is the shipped detector.
        fpr: The fraction of human texts like the calibration's that may be flagged.
        drop_verdicts: The verdicts to drop, such as `["machine"]`. The default only annotates.
        exclusion_writer: Receives the dropped documents.
        metadata_prefix: Starts the name of each metadata field.
        worker_count: The number of processes that do each task's host work, as in `--workers`.
        precision: "float32", or "bfloat16", which can be faster and moves scores slightly.
        full_depth: Runs every layer on every window.
        whole_document: Also scores references, quotations and the like.

    Raises:
        UserError: If `drop_verdicts` has an unknown verdict, or `worker_count` is negative.
    """

    name = "Machine text (mgc_jax)"

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        fpr: float = 0.01,
        drop_verdicts: str | Iterable[str] = (),
        exclusion_writer: DiskWriter | None = None,
        metadata_prefix: str = "mgc_",
        worker_count: int = 0,
        precision: Precision = "float32",
        full_depth: bool = False,
        whole_document: bool = False,
    ) -> None:
        super().__init__(exclusion_writer)
        verdicts = [drop_verdicts] if isinstance(drop_verdicts, str) else list(drop_verdicts)
        if not set(verdicts) <= set(_VERDICTS):
            raise UserError(f"drop_verdicts is {verdicts}. Choose from {', '.join(_VERDICTS)}.")
        if worker_count < 0:
            raise UserError(f"worker_count is {worker_count}. Give 0 or more.")
        self.model = None if model is None else os.fspath(model)
        self.options = DetectionOptions(fpr, whole_document=whole_document)
        self.drop_verdicts, self.metadata_prefix = verdicts, metadata_prefix
        self.worker_count, self.precision, self.full_depth = worker_count, precision, full_depth

    def run(
        self, documents: Iterable[data.Document], rank: int = 0, world_size: int = 1
    ) -> Iterator[data.Document]:
        return super().run(self._annotate_documents(documents), rank, world_size)

    def filter(self, doc: data.Document) -> bool | tuple[bool, str]:
        """Returns whether to keep a document that `run` has annotated."""
        verdict = doc.metadata[f"{self.metadata_prefix}verdict"]
        self.stat_update(f"verdict_{verdict}")
        return (False, verdict) if verdict in self.drop_verdicts else True

    def _annotate_documents(self, documents: Iterable[data.Document]) -> Iterator[data.Document]:
        from mgc_jax.detector import Detector
        from mgc_jax.runtime.platform import configure_jax

        configure_jax()
        pipeline = Detector.load(self.model, self.precision, self.full_depth).pipeline
        pending = collections.deque[data.Document]()

        def iter_inputs() -> Iterator[Document]:
            for document in documents:
                pending.append(document)
                text = document.text if isinstance(document.text, str) else ""
                yield Document(str(document.id), text)

        chunks = pipeline.iter_analyses(iter_inputs(), self.options, self.worker_count)
        with contextlib.closing(chunks):
            for chunk in chunks:
                for analysis in chunk:
                    document = pending.popleft()
                    for name, value in _build_metadata(analysis.result).items():
                        document.metadata[self.metadata_prefix + name] = value
                    yield document


def _build_metadata(result: Result) -> dict[str, str | float]:
    """Has no None and no list, because datatrove takes Parquet types from the first document."""
    numbers = {
        "score": result.score,
        "p_value": result.p_value,
        "machine_fraction": result.machine_fraction,
        "words": result.words,
    }
    return {
        "verdict": result.verdict,
        "reason": result.reason,
        **{name: math.nan if value is None else value for name, value in numbers.items()},
        "spans": json.dumps([vars(span) for span in result.spans]),
    }
