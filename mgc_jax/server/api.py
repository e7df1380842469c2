"""The HTTP API."""

import asyncio
import json
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal

import pydantic
from fastapi import APIRouter, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from mgc_jax import __version__
from mgc_jax.jobs.result_formats import build_result_row
from mgc_jax.readers.documents import Columns
from mgc_jax.results import Analysis, DetectionOptions, Result
from mgc_jax.server.bodies import get_uploads, parse_fields
from mgc_jax.server.scheduler import cancel_all
from mgc_jax.server.service import Service, ServiceDependency
from mgc_jax.server.uploads import ReadingOptions, limit_text_size, require_document_count
from mgc_jax.text.records import Document

_MAX_PROMPT_COUNT = 50

router = APIRouter(tags=["Detection"])


class _Options(pydantic.BaseModel, extra="forbid"):
    fpr: float | None = pydantic.Field(
        None,
        gt=0,
        lt=1,
        description="The fraction of human texts that may be flagged. Default: the server's.",
        examples=[0.01],
    )
    exclude_texts: list[str] = pydantic.Field(
        [],
        max_length=_MAX_PROMPT_COUNT,
        fail_fast=True,
        description="Assignment prompts or templates to leave out wherever they appear.",
    )
    whole_document: bool = pydantic.Field(
        False, description="Also scores references, quotations and the like."
    )

    def to_detection_options(self, default_fpr: float) -> DetectionOptions:
        fpr = self.fpr or default_fpr
        return DetectionOptions(fpr, tuple(self.exclude_texts), self.whole_document)


class TextsRequest(_Options):
    texts: list[str] = pydantic.Field(
        fail_fast=True, description="Each result's id is its text's index."
    )


class FilesRequest(_Options):
    text_column: str | None = pydantic.Field(None, description="In tables. Default: text.")
    id_column: str | None = pydantic.Field(None, description="In tables. Default: id.")


class DetectionResponse(pydantic.BaseModel):
    results: list[Result]


class ErrorResponse(pydantic.BaseModel):
    detail: str


class HealthResponse(pydantic.BaseModel):
    status: Literal["ok"]
    version: str


def _build_request_body() -> dict[str, object]:
    """FastAPI derives a body of only one media type from a function's parameters."""
    files_schema = FilesRequest.model_json_schema()
    files_property = {
        "type": "array",
        "items": {"type": "string", "format": "binary"},
        "description": "Documents, tables or ZIP archives. A name may start with a directory.",
    }
    files_schema["properties"] = {"files": files_property, **files_schema["properties"]}
    files_schema["required"] = ["files"]
    content = {
        "application/json": {
            "schema": TextsRequest.model_json_schema(),
            "example": {"texts": ["Replace this with a text of 50 words or more."], "fpr": 0.01},
        },
        "multipart/form-data": {"schema": files_schema},
    }
    return {"required": True, "content": content}


_ERROR_DESCRIPTIONS = {
    400: "The multipart body is malformed.",
    401: "The server requires a key, and it is missing or wrong.",
    403: "The Host or Origin header is foreign.",
    408: "The body stalled.",
    413: "The request exceeds a limit of size or count.",
    415: "The body is neither JSON nor a multipart form.",
    422: "A field is invalid, or the calibration has too few texts for fpr.",
    429: "The queue is full. Retry-After gives the seconds to wait.",
}


@router.get("/healthz", summary="Check that the model is loaded", operation_id="get_health")
async def get_health() -> HealthResponse:
    return HealthResponse(status="ok", version=__version__)


@router.post(
    "/v1/detect",
    summary="Give each text or file a verdict",
    operation_id="detect",
    response_model=DetectionResponse,
    responses={
        status: {"model": ErrorResponse, "description": description}
        for status, description in _ERROR_DESCRIPTIONS.items()
    },
    openapi_extra={"requestBody": _build_request_body()},
)
async def detect(request: Request, service: ServiceDependency) -> Response:
    """Returns the rows of `mgc detect`, in input order. Nothing is stored.

    A file that cannot be read gets a result with the verdict `error` and its cause.
    """
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "application/json":
        documents, options = await _receive_texts(request, service)
    elif media_type == "multipart/form-data":
        documents, options = await _receive_files(request, service)
    else:
        raise HTTPException(415, "Set Content-Type to application/json or multipart/form-data.")
    futures = service.submit_documents(documents, service.detector, options)
    analyses = await _wait_for_analyses(request, futures)
    rows = [build_result_row(analysis, with_sentences=False) for analysis in analyses]
    return Response(json.dumps({"results": rows}), media_type="application/json")


async def _receive_texts(
    request: Request, service: Service
) -> tuple[list[Document], DetectionOptions]:
    body = await service.bodies.receive_json(request, TextsRequest)
    require_document_count(len(body.texts), service.limits)
    documents = (Document(str(index), text) for index, text in enumerate(body.texts))
    options = body.to_detection_options(service.config.fpr)
    return list(limit_text_size(documents, service.limits)), options


async def _receive_files(
    request: Request, service: Service
) -> tuple[list[Document], DetectionOptions]:
    async with service.bodies.receive_form(request) as form:
        if not (uploads := get_uploads(form, "files")):
            raise HTTPException(422, "files: Send at least one part with a filename.")
        fields = parse_fields(form, FilesRequest)
        options = fields.to_detection_options(service.config.fpr)
        reading = ReadingOptions(
            Columns(fields.text_column, fields.id_column),
            service.detector.pipeline.should_find_templates(options),
        )
        return await service.read_uploads(uploads, reading), options


async def _wait_for_analyses(
    request: Request, futures: Sequence[Future[Analysis]]
) -> list[Analysis]:
    """Withdraws the documents if the client disconnects first."""

    async def collect_analyses() -> list[Analysis]:
        return [await asyncio.wrap_future(future) for future in futures]

    async def wait_for_disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    collecting = asyncio.create_task(collect_analyses())
    listening = asyncio.create_task(wait_for_disconnect())
    try:
        await asyncio.wait([collecting, listening], return_when=asyncio.FIRST_COMPLETED)
        if not collecting.done():
            raise ClientDisconnect
        return collecting.result()
    finally:
        collecting.cancel()
        listening.cancel()
        cancel_all(futures)
