"""Assembles the ASGI application."""

import asyncio
import contextlib
import ctypes
import platform
from collections.abc import AsyncIterator
from pathlib import Path

from fastapi import FastAPI, Request, Response, Security
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mgc_jax import __version__
from mgc_jax.detector import Detector
from mgc_jax.errors import UserError
from mgc_jax.report import page
from mgc_jax.report.explanations import CAUTION
from mgc_jax.server import api, calibration_routes, check_routes, session_routes
from mgc_jax.server.guards import GuardMiddleware, accepts_html
from mgc_jax.server.rendering import render_fragment, render_page
from mgc_jax.server.service import ServerConfig, Service
from mgc_jax.text.characters import escape_surrogates

_RECLAIM_INTERVAL_SECONDS = 10
_TELEMETRY_OPTIONS = ("tracing", "metrics", "logs", "operation_spans", "auto_configure")


def create_app(detector: Detector, config: ServerConfig) -> FastAPI:
    """Returns the web app and the API. Its threads and temporary files last for its lifespan."""

    @contextlib.asynccontextmanager
    async def run_service(app: FastAPI) -> AsyncIterator[None]:
        with contextlib.closing(Service(detector, config)) as service:
            app.state.service = service
            reclaim_task = asyncio.create_task(_reclaim_memory(service))
            yield
            reclaim_task.cancel()

    app = FastAPIOffline(
        docs_url=None,  # its page has an inline script, which the security policy forbids
        redoc_url=None,
        static_url="/static/swagger",
        title="mgc_jax",
        version=__version__,
        description=f"Detects machine-written documents. {CAUTION}",
        lifespan=run_service,
        telemetry=dict.fromkeys(_TELEMETRY_OPTIONS, False),  # a trace can hold a user's text
    )
    app.mount("/static/report", StaticFiles(directory=page.STATIC_DIRECTORY))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    # This only documents the key. The middleware checks it.
    security = [Security(HTTPBearer(auto_error=False))] if config.policy.key else []
    app.include_router(api.router, dependencies=security)
    for module in (check_routes, calibration_routes, session_routes):
        app.include_router(module.router)
    app.add_api_route("/docs", _show_api_docs, include_in_schema=False)
    for error_class in (HTTPException, UserError, ClientDisconnect):
        app.add_exception_handler(error_class, _handle_error)
    app.add_middleware(GuardMiddleware, policy=config.policy)
    return app


async def _reclaim_memory(service: Service) -> None:
    while True:
        await asyncio.sleep(min(_RECLAIM_INTERVAL_SECONDS, service.limits.expiry_seconds))
        service.jobs.delete_expired_jobs()
        if platform.libc_ver()[0] == "glibc":  # it keeps the pages freed inside its heaps
            ctypes.CDLL(None).malloc_trim(0)


async def _show_api_docs() -> Response:
    return HTMLResponse(render_fragment("api_docs.html"))


async def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        error = HTTPException(400, "The client disconnected.")
    if not isinstance(error, HTTPException):
        error = HTTPException(422, str(error))
    detail = escape_surrogates(error.detail)
    if accepts_html(request):
        return render_page(request, "error.html", error.status_code, detail=detail)
    return JSONResponse({"detail": detail}, error.status_code, error.headers)
