"""Renders the web app's templates, which import the report's components."""

from pathlib import Path

from fastapi import Request
from fastapi.responses import HTMLResponse

from mgc_jax.report.page import create_environment

_environment = create_environment(Path(__file__).parent / "templates")


def render_fragment(template_name: str, **context: object) -> str:
    return _environment.get_template(template_name).render(context)


def render_page(
    request: Request, template_name: str, status: int = 200, **context: object
) -> HTMLResponse:
    config = request.app.state.service.config
    content = render_fragment(
        template_name, limits=config.limits, is_shared=bool(config.policy.key), **context
    )
    return HTMLResponse(content, status)
