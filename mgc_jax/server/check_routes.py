"""The pages that check documents: the form, the class list, each document and the downloads."""

import contextlib
import dataclasses
import urllib.parse
from collections.abc import Iterable, Sequence
from pathlib import Path

import pydantic
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from mgc_jax.detector import Detector
from mgc_jax.errors import UserError
from mgc_jax.jobs.detection_report import summarise_job
from mgc_jax.readers.documents import Columns
from mgc_jax.report import page
from mgc_jax.results import Analysis, DetectionOptions
from mgc_jax.server.bodies import get_uploads, parse_fields
from mgc_jax.server.class_list_csv import format_class_list
from mgc_jax.server.guards import get_visitor
from mgc_jax.server.job_store import Job, create_job_id
from mgc_jax.server.rendering import render_fragment, render_page
from mgc_jax.server.service import Service, ServiceDependency
from mgc_jax.server.uploads import ReadingOptions, Upload, limit_text_size
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.records import Document

EXAMPLE_DIRECTORY = Path(__file__).parent / "examples"
_PASTED_TEXT_ID = "Pasted text"

router = APIRouter(include_in_schema=False)


class _CheckForm(pydantic.BaseModel):
    text: str = ""
    prompt: str = ""
    calibration: str = ""
    whole_document: bool = False
    text_column: str | None = None
    id_column: str | None = None


@dataclasses.dataclass(kw_only=True, eq=False)
class CheckJob(Job[Analysis]):
    summary: page.JobSummary
    is_example: bool = False

    @property
    def url(self) -> str:
        return f"/checks/{self.id}"

    def get_document(self, number: int) -> page.DocumentView:
        if number - 1 not in self.progress.finished_indices:
            raise HTTPException(404, "This document has no result.")
        return self._create_view(number - 1)

    def list_documents(self, skip_count: int = 0) -> list[page.DocumentView]:
        """Returns, in input order, those that finished after the first `skip_count`."""
        return [self._create_view(x) for x in sorted(self.progress.finished_indices[skip_count:])]

    def count_scored_documents(self) -> int:
        return sum(document.result.score is not None for document in self.list_documents())

    def _create_view(self, index: int) -> page.DocumentView:
        return page.DocumentView(index + 1, self.futures[index].result(), self.summary.rates)


@router.get("/")
async def show_form(request: Request, service: ServiceDependency) -> Response:
    visitor = get_visitor(request)
    choices, jobs = (
        service.list_calibration_choices(visitor),
        service.jobs.list_jobs(visitor, CheckJob),
    )
    return render_page(request, "home.html", choices=choices, jobs=jobs, min_words=MIN_WORDS)


@router.post("/checks")
async def create_check(request: Request, service: ServiceDependency) -> Response:
    async with service.bodies.receive_form(request) as form:
        fields = parse_fields(form, _CheckForm)
        detector, fpr = _select_detector(request, service, fields.calibration)
        prompts = await _read_prompts(service, fields.prompt, get_uploads(form, "prompt_files"))
        options = DetectionOptions(fpr, prompts, fields.whole_document, with_sentences=True)
        columns, uploads = Columns(fields.text_column, fields.id_column), get_uploads(form, "files")
        find_templates = detector.pipeline.should_find_templates(options)
        reading = ReadingOptions(columns, find_templates, group_loose_files=True)
        documents = await service.read_uploads(uploads, reading)
    if fields.text.strip():
        # A browser sends each line break of a text area as CRLF.
        documents.insert(0, Document(_PASTED_TEXT_ID, fields.text.replace("\r\n", "\n")))
        documents = list(limit_text_size(documents, service.limits))
    if not documents:
        raise UserError("There is nothing to check. Paste a text, or add a file.")
    if await request.is_disconnected():
        raise ClientDisconnect
    job = _start_job(request, service, documents, detector, options)
    return JSONResponse({"url": job.url}, 201, {"Location": job.url})


@router.post("/checks/example")
async def create_example_check(request: Request, service: ServiceDependency) -> Response:
    detector, fpr = _select_detector(request, service, "")
    with contextlib.ExitStack() as stack:
        paths = sorted(EXAMPLE_DIRECTORY.glob("*.md"))
        uploads = [Upload(path.name, stack.enter_context(path.open("rb"))) for path in paths]
        documents = await service.read_uploads(uploads, ReadingOptions())
    prompt = (EXAMPLE_DIRECTORY / "prompt.txt").read_text("utf-8")
    options = DetectionOptions(fpr, (prompt,), with_sentences=True)
    job = _start_job(request, service, documents, detector, options)
    job.title, job.is_example = "Example class", True
    return RedirectResponse(job.url, 303)


@router.get("/checks/{job_id}")
async def show_class_list(job_id: str, request: Request, service: ServiceDependency) -> Response:
    job = _get_job(request, service, job_id)
    is_running, documents = job.is_running, job.list_documents()
    if len(job.futures) == len(documents) == 1:
        return RedirectResponse(f"{job.url}/documents/1", 303)
    return render_page(request, "check.html", job=job, documents=documents, is_running=is_running)


@router.get("/checks/{job_id}/progress")
async def get_progress(
    job_id: str, request: Request, service: ServiceDependency, after: pydantic.NonNegativeInt = 0
) -> Response:
    """Returns the list's rows, except the first `after` to have finished."""
    job = _get_job(request, service, job_id)
    is_running = job.is_running  # before the rows are listed, so that the last ones are included
    documents = job.list_documents(after)
    return JSONResponse(
        {
            "is_running": is_running,
            "finished_count": after + len(documents),
            "rows": render_fragment("check_rows.html", job=job, documents=documents),
            "notes": "" if is_running else render_fragment("check_notes.html", job=job),
        }
    )


@router.get("/checks/{job_id}/documents/{number}")
async def show_document(
    job_id: str, number: int, request: Request, service: ServiceDependency
) -> Response:
    job = _get_job(request, service, job_id)
    document = job.get_document(number)
    return await run_in_threadpool(
        render_page, request, "check_document.html", job=job, document=document
    )


@router.get("/checks/{job_id}/documents/{number}/report.html")
async def download_document_report(
    job_id: str, number: int, request: Request, service: ServiceDependency
) -> Response:
    job = _get_job(request, service, job_id)
    document = job.get_document(number)
    content = await run_in_threadpool(page.render_document_report, job.summary, document)
    return HTMLResponse(content, headers=_create_download_headers(document.file_name))


@router.get("/checks/{job_id}/report.html")
async def download_class_report(
    job_id: str, request: Request, service: ServiceDependency
) -> Response:
    job = _get_job(request, service, job_id)
    content = await run_in_threadpool(page.render_class_report, job.summary, job.list_documents())
    return HTMLResponse(content, headers=_create_download_headers("class-report.html"))


@router.get("/checks/{job_id}/results.csv")
async def download_class_list(
    job_id: str, request: Request, service: ServiceDependency
) -> Response:
    content = format_class_list(_get_job(request, service, job_id).list_documents())
    return Response(content, media_type="text/csv", headers=_create_download_headers("results.csv"))


def _get_job(request: Request, service: Service, job_id: str) -> CheckJob:
    return service.jobs.get_job(job_id, get_visitor(request), CheckJob)


def _select_detector(
    request: Request, service: Service, calibration_id: str
) -> tuple[Detector, float]:
    """Returns the detector with the chosen calibration, and that calibration's rate."""
    for choice in service.list_calibration_choices(get_visitor(request)):
        if choice.id == calibration_id:
            if not choice.id:
                return service.detector, choice.fpr
            return service.detector.with_calibration(choice.calibration), choice.fpr
    if calibration_id:
        raise UserError("That calibration was deleted. Reload the page, and choose another.")
    raise UserError("This model has too few calibration texts. Calibrate it first.")


async def _read_prompts(service: Service, text: str, uploads: Sequence[Upload]) -> tuple[str, ...]:
    """An unreadable prompt is refused, since scoring without it could flag honest writers."""
    documents = await service.read_uploads(uploads, ReadingOptions())
    for document in documents:
        if document.error:
            raise UserError(f"The prompt cannot be read. {document.error}")
    return tuple(filter(None, [text, *(document.text for document in documents)]))


def _start_job(
    request: Request,
    service: Service,
    documents: Sequence[Document],
    detector: Detector,
    options: DetectionOptions,
) -> CheckJob:
    character_count = sum(len(document.text) for document in documents)
    service.jobs.require_capacity(character_count)
    job_id = create_job_id()
    templates = list(dict.fromkeys(text for document in documents for text in document.templates))
    summary = summarise_job(job_id, detector, options.fpr, templates)
    job = CheckJob(
        id=job_id,
        title=_create_title(documents),
        owner=get_visitor(request),
        futures=service.submit_documents(documents, detector, options),
        character_count=character_count,
        summary=summary,
    )
    service.jobs.add_job(job)
    return job


def _create_title(documents: Iterable[Document]) -> str:
    names = list(dict.fromkeys((x.source or x.id).partition("/")[0] for x in documents))
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"


def _create_download_headers(file_name: str) -> dict[str, str]:
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{urllib.parse.quote(file_name)}",
        "Content-Security-Policy": page.get_content_security_policy(),
    }
