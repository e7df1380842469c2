"""The pages that calibrate on a user's own writers, and save the result."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pydantic
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from mgc_jax.data.calibration_texts import select_human_prose
from mgc_jax.detector import Detector
from mgc_jax.errors import UserError
from mgc_jax.evaluation.calibration import Calibration, get_required_text_count
from mgc_jax.evaluation.scores import to_probabilities
from mgc_jax.readers.documents import Columns
from mgc_jax.server import calibration_review as review
from mgc_jax.server.bodies import get_uploads, parse_fields
from mgc_jax.server.guards import get_visitor
from mgc_jax.server.job_store import Job
from mgc_jax.server.rendering import render_page
from mgc_jax.server.service import Service, ServiceDependency
from mgc_jax.server.uploads import ReadingOptions
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import SELECTION_VERSION
from mgc_jax.text.records import HUMAN, Document

MAX_NAME_LENGTH = 120

router = APIRouter(prefix="/calibrations", include_in_schema=False)


class _CalibrationForm(pydantic.BaseModel, str_strip_whitespace=True):
    population: str = pydantic.Field(min_length=1, max_length=MAX_NAME_LENGTH)
    text_column: str | None = None


class OmittedDocument(NamedTuple):
    id: str
    cause: str


@dataclasses.dataclass(kw_only=True, eq=False)
class CalibrationJob(Job[float]):
    """Its futures give logits, and its title describes the writers. It holds no texts."""

    word_counts: np.ndarray
    omitted: Sequence[OmittedDocument]

    @property
    def url(self) -> str:
        return f"/calibrations/jobs/{self.id}"

    @property
    def scores(self) -> np.ndarray:
        if self.is_running or self.is_cancelled:
            raise UserError("This calibration has not finished.")
        return to_probabilities(np.array([future.result() for future in self.futures]))

    def fit_calibration(self, fpr: float) -> Calibration:
        scores, word_counts = self.scores, self.word_counts
        return Calibration.fit(self.title, scores, word_counts, SELECTION_VERSION, fpr=fpr)


@router.get("")
async def show_form(request: Request, service: ServiceDependency) -> Response:
    visitor = get_visitor(request)
    return render_page(
        request,
        "calibrations.html",
        saved=[choice for choice in service.list_calibration_choices(visitor) if choice.id],
        jobs=service.jobs.list_jobs(visitor, CalibrationJob),
        required_counts=_get_required_counts(service),
        max_name_length=MAX_NAME_LENGTH,
    )


@router.post("/jobs")
async def create_job(request: Request, service: ServiceDependency) -> Response:
    async with service.bodies.receive_form(request) as form:
        fields = parse_fields(form, _CalibrationForm)
        columns = Columns(fields.text_column)
        reading = ReadingOptions(columns, find_templates=True, group_loose_files=True)
        documents = await service.read_uploads(get_uploads(form, "files"), reading)
        if not documents:
            raise UserError("There is nothing to calibrate on. Add files of past work.")
        texts, omitted = await run_in_threadpool(_select_texts, service.detector, documents)
    if await request.is_disconnected():
        raise ClientDisconnect
    character_count = sum(map(len, texts))
    service.jobs.require_capacity(character_count)
    job = CalibrationJob(
        title=fields.population,
        owner=get_visitor(request),
        futures=service.submit_texts(texts),
        character_count=character_count,
        word_counts=np.array([len(text.split()) for text in texts]),
        omitted=omitted,
    )
    service.jobs.add_job(job)
    return JSONResponse({"url": job.url}, 201, {"Location": job.url})


@router.get("/jobs/{job_id}")
async def show_job(job_id: str, request: Request, service: ServiceDependency) -> Response:
    job = _get_job(request, service, job_id)
    if job.is_running or job.is_cancelled:
        return render_page(request, "calibration_progress.html", job=job)
    calibration = job.fit_calibration(service.config.fpr)
    fpr = review.find_lowest_rate(calibration, service.config.fpr)
    own_calibration = service.detector.calibration
    own_fpr, comparison = review.find_lowest_rate(own_calibration, service.config.fpr), None
    if own_fpr and job.futures:
        p_values = own_calibration.compute_p_values(job.scores, job.word_counts)
        comparison = review.compare_populations(p_values, own_fpr)
    return render_page(
        request,
        "calibration_review.html",
        job=job,
        fpr=fpr,
        max_true_rate=fpr and review.get_rate_upper_bound(calibration.min_stratum_size, fpr),
        required_counts=_get_required_counts(service),
        own_calibration=own_calibration,
        comparison=comparison,
    )


@router.get("/jobs/{job_id}/progress")
async def get_progress(job_id: str, request: Request, service: ServiceDependency) -> Response:
    job = _get_job(request, service, job_id)
    return JSONResponse(
        {"is_running": job.is_running, "finished_count": len(job.progress.finished_indices)}
    )


@router.post("/jobs/{job_id}/save")
async def save_calibration(job_id: str, request: Request, service: ServiceDependency) -> Response:
    job = _get_job(request, service, job_id)
    calibration = job.fit_calibration(service.config.fpr)
    if not review.find_lowest_rate(calibration, service.config.fpr):
        raise UserError("These texts are too few for any rate. Add more past work.")
    calibration_id = service.calibrations.save(get_visitor(request), calibration)
    return RedirectResponse(f"/?calibration={calibration_id}", 303)


@router.post("/{calibration_id}/delete")
async def delete_calibration(
    calibration_id: str, request: Request, service: ServiceDependency
) -> Response:
    service.calibrations.delete(get_visitor(request), calibration_id)
    return RedirectResponse("/calibrations", 303)


def _get_job(request: Request, service: Service, job_id: str) -> CalibrationJob:
    return service.jobs.get_job(job_id, get_visitor(request), CalibrationJob)


def _get_required_counts(service: Service) -> dict[float, int]:
    return {rate: get_required_text_count(rate) for rate in review.list_rates(service.config.fpr)}


def _select_texts(
    detector: Detector, documents: Sequence[Document]
) -> tuple[list[str], list[OmittedDocument]]:
    """Returns the normalised prose that `mgc calibrate` would use, and why the rest is omitted."""
    humans = [x._replace(label=HUMAN) if x.label is None else x for x in documents]
    selected = select_human_prose(humans)
    texts, omitted = [], []
    for index, document in enumerate(humans):
        if document.error:
            cause = document.error
        elif document.label != HUMAN:
            cause = "Its label is not “human”."
        elif index not in selected:
            cause = f"It is a duplicate, is under {MIN_WORDS} words, or is not English prose."
        elif detector.is_training_text(selected[index].text, normalise(document.text)):
            cause = "The detector was trained on it."
        else:
            texts.append(selected[index].text)
            continue
        omitted.append(OmittedDocument(document.id, cause))
    return texts, omitted
