"""Signing in with the key, and the actions that every kind of job has."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from mgc_jax.server.guards import SESSION_COOKIE, get_visitor, set_cookie
from mgc_jax.server.job_store import Job
from mgc_jax.server.rendering import render_page
from mgc_jax.server.service import ServiceDependency

_MAX_LOGIN_BYTES = 4096

router = APIRouter(include_in_schema=False)


@router.get("/login")
async def show_login(request: Request, service: ServiceDependency) -> Response:
    if service.config.policy.is_authenticated(request):
        return RedirectResponse("/", 303)
    return render_page(request, "login.html", has_failed="failed" in request.query_params)


@router.post("/login")
async def log_in(request: Request, service: ServiceDependency) -> Response:
    policy = service.config.policy
    async with service.bodies.receive_form(request, _MAX_LOGIN_BYTES) as form:
        if not policy.is_key(str(form.get("key")).strip()):
            return RedirectResponse("/login?failed", 303)
    response = RedirectResponse("/", 303)
    set_cookie(request, response, SESSION_COOKIE, policy.create_session_token(get_visitor(request)))
    return response


@router.post("/jobs/{job_id}/cancel")
async def cancel_job(job_id: str, request: Request, service: ServiceDependency) -> Response:
    service.jobs.get_job(job_id, get_visitor(request), Job).cancel()
    return Response(status_code=204)


@router.post("/jobs/{job_id}/delete")
async def delete_job(job_id: str, request: Request, service: ServiceDependency) -> Response:
    service.jobs.delete_job(service.jobs.get_job(job_id, get_visitor(request), Job))
    return RedirectResponse("/", 303)
