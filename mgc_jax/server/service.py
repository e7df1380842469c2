"""The state that all routes share, and their way into the detection pipeline."""

import dataclasses
import tempfile
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from mgc_jax.detector import Detector
from mgc_jax.errors import UserError
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.results import Analysis, DetectionOptions
from mgc_jax.server.bodies import BodyReceiver, create_busy_error
from mgc_jax.server.calibration_review import find_lowest_rate
from mgc_jax.server.failures import print_failure
from mgc_jax.server.guards import AccessPolicy
from mgc_jax.server.job_store import JobStore
from mgc_jax.server.limits import Limits
from mgc_jax.server.saved_calibrations import SavedCalibrations
from mgc_jax.server.scheduler import Processor, QueueFullError, Scheduler
from mgc_jax.server.uploads import ReadingOptions, Upload, read_uploads
from mgc_jax.text.records import Document

_BATCHES_PER_CHUNK = 4  # `mgc detect` scores a whole chunk at once, which is too slow to show
_MIN_DOCUMENT_SIZE = 100  # characters that any document counts as


@dataclasses.dataclass(frozen=True)
class ServerConfig:
    calibration_directory: Path
    fpr: float = 0.01  # the API's default, and the lowest rate that the pages use
    policy: AccessPolicy = dataclasses.field(default_factory=AccessPolicy)
    limits: Limits = dataclasses.field(default_factory=Limits)


class CalibrationChoice(NamedTuple):
    id: str  # empty for the model's own
    calibration: Calibration
    fpr: float


class Service:
    def __init__(self, detector: Detector, config: ServerConfig) -> None:
        self.detector, self.config, self.limits = detector, config, config.limits
        self.bodies = BodyReceiver(config.limits)
        self.jobs = JobStore(config.limits)
        # A key means several users, who should not see or delete each other's calibrations.
        self.calibrations = SavedCalibrations(
            config.calibration_directory / detector.digest[:16],
            is_per_visitor=bool(config.policy.key),
            max_count=config.limits.max_saved_calibrations,
        )
        batch_size = detector.pipeline.runtime.chunk_characters // _BATCHES_PER_CHUNK
        self._scheduler = Scheduler(batch_size, config.limits.max_queued_requests)
        self._upload_directory = tempfile.TemporaryDirectory(
            prefix="mgc-uploads-", ignore_cleanup_errors=True
        )

    def close(self) -> None:
        self._upload_directory.cleanup()
        self._scheduler.close()

    def list_calibration_choices(self, visitor: str) -> list[CalibrationChoice]:
        calibrations = {"": self.detector.calibration, **self.calibrations.read_all(visitor)}
        return [
            CalibrationChoice(calibration_id, calibration, fpr)
            for calibration_id, calibration in calibrations.items()
            if (fpr := find_lowest_rate(calibration, self.config.fpr))
        ]

    async def read_uploads(
        self, uploads: Sequence[Upload], options: ReadingOptions
    ) -> list[Document]:
        if not uploads:
            return []
        directory = Path(self._upload_directory.name)
        return await run_in_threadpool(read_uploads, uploads, options, self.limits, directory)

    def submit_documents(
        self, documents: Sequence[Document], detector: Detector, options: DetectionOptions
    ) -> list[Future[Analysis]]:
        detector.calibration.require_rate(options.fpr)
        max_count = self.limits.max_prompt_characters
        if sum(map(len, options.exclude_texts)) > max_count:
            raise HTTPException(413, f"The limit for a prompt is {max_count:,} characters.")
        texts = [document.text for document in documents]
        return self._submit(_Analyser(detector, options), documents, texts)

    def submit_texts(self, normalised_texts: Sequence[str]) -> list[Future[float]]:
        """Returns the futures of the texts' logits."""
        return self._submit(self._predict_logits, normalised_texts, normalised_texts)

    def _predict_logits(self, normalised_texts: list[str]) -> list[float]:
        return list(self.detector.pipeline.predict_logits(normalised_texts))

    def _submit[Input, Output](
        self, processor: Processor[Input, Output], values: Sequence[Input], texts: Sequence[str]
    ) -> list[Future[Output]]:
        sizes = [max(len(text), _MIN_DOCUMENT_SIZE) for text in texts]
        try:
            return self._scheduler.submit(processor, values, sizes)
        except QueueFullError:
            raise create_busy_error() from None


@dataclasses.dataclass(frozen=True)
class _Analyser:
    """Compares equal for the same detector and options, so that such requests share batches."""

    detector: Detector
    options: DetectionOptions

    def __call__(self, documents: list[Document]) -> list[Analysis]:
        try:
            return self._analyse(documents)
        except Exception as error:  # one document must not fail those that share its batch
            if len(documents) > 1:
                return [analysis for document in documents for analysis in self([document])]
            print_failure(error)
            cause = f"The detector failed on this text ({type(error).__name__})."
            if isinstance(error, UserError):
                cause = str(error)
            return self._analyse([documents[0]._replace(text="", blocks=(), error=cause)])

    def _analyse(self, documents: list[Document]) -> list[Analysis]:
        chunks = self.detector.pipeline.iter_analyses(documents, self.options)
        return [analysis for chunk in chunks for analysis in chunk]


async def _get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDependency = Annotated[Service, Depends(_get_service)]
