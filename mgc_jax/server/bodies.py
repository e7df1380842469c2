"""Receives request bodies, within the limits on their size, their number and their pace."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator

import pydantic
from fastapi import HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException as StarletteHTTPException
from starlette.types import Message

from mgc_jax.readers.limits import MEGABYTE
from mgc_jax.server.limits import LARGE_BODY_BYTES, Limits
from mgc_jax.server.uploads import Upload, require_document_count

_RETRY_AFTER_SECONDS = 5
_MAX_FIELD_COUNT = 100


def create_busy_error(cause: str = "The server is busy. Try again shortly.") -> HTTPException:
    return HTTPException(429, cause, {"Retry-After": str(_RETRY_AFTER_SECONDS)})


class BodyReceiver:
    """Only the event loop's thread may use it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._free_slots = {"small": limits.max_small_bodies, "large": limits.max_large_bodies}

    async def receive_json[Model: pydantic.BaseModel](
        self, request: Request, schema: type[Model]
    ) -> Model:
        with self._admit(request, self._limits.max_json_bytes) as limited, _wrap_field_errors():
            return schema.model_validate_json(await limited.body(), strict=True)

    @contextlib.asynccontextmanager
    async def receive_form(
        self, request: Request, max_bytes: int | None = None
    ) -> AsyncIterator[FormData]:
        """The form's temporary files, and its slot, last until the block ends."""
        limits = self._limits
        max_bytes = max_bytes or limits.max_upload_bytes
        with self._admit(request, max_bytes) as limited:
            try:
                form = await limited.form(
                    max_files=limits.max_documents + _MAX_FIELD_COUNT,
                    max_fields=_MAX_FIELD_COUNT,
                    max_part_size=max_bytes,
                )
            except StarletteHTTPException as error:
                if error.detail.startswith("Too many files"):
                    require_document_count(limits.max_documents + 1, limits)
                raise
            try:
                yield form
            finally:
                await form.close()

    @contextlib.contextmanager
    def _admit(self, request: Request, max_bytes: int) -> Iterator[Request]:
        """Refuses by the declared length before any of the body is read."""
        is_chunked = "transfer-encoding" in request.headers
        length = max_bytes if is_chunked else int(request.headers.get("content-length", 0))
        _require_body_size(length, max_bytes)
        size_class = "large" if length > LARGE_BODY_BYTES else "small"
        if not self._free_slots[size_class]:
            raise create_busy_error()
        byte_count = 0

        async def receive_limited() -> Message:
            nonlocal byte_count
            try:
                async with asyncio.timeout(self._limits.body_timeout_seconds):
                    message = await request.receive()
            except TimeoutError:
                raise HTTPException(408, "The upload stalled. Send it again.") from None
            byte_count += len(message.get("body", b""))
            _require_body_size(byte_count, max_bytes)
            return message

        self._free_slots[size_class] -= 1
        try:
            yield Request(request.scope, receive_limited)
        finally:
            self._free_slots[size_class] += 1


def parse_fields[Model: pydantic.BaseModel](form: FormData, schema: type[Model]) -> Model:
    """Validates the fields that are not files. An empty field takes its default."""
    values: dict[str, object] = {}
    for name in form:
        texts = [value for value in form.getlist(name) if isinstance(value, str) and value]
        if texts:
            field = schema.model_fields.get(name)
            values[name] = texts if field and field.annotation == list[str] else texts[-1]
    with _wrap_field_errors():
        return schema.model_validate(values)


def get_uploads(form: FormData, name: str) -> list[Upload]:
    """Skips the empty part that a browser sends for a file input without a file."""
    files = [value for value in form.getlist(name) if isinstance(value, UploadFile)]
    return [Upload(file.filename or "", file.file) for file in files if file.filename or file.size]


def _require_body_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise HTTPException(413, f"The limit is {max_bytes / MEGABYTE:.3g} MB at a time.")


@contextlib.contextmanager
def _wrap_field_errors() -> Iterator[None]:
    """Names the first invalid field, without repeating its value."""
    try:
        yield
    except pydantic.ValidationError as error:
        if error.error_count() > _MAX_FIELD_COUNT:  # listing millions would exhaust the memory
            raise HTTPException(422, "The body has many unknown fields. See /docs.") from None
        first = error.errors()[0]
        location = ".".join(map(str, first["loc"])) or "The body"
        raise HTTPException(422, f"{location}: {first['msg']}.") from None
