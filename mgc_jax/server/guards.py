"""The checks that precede every request, and the headers that every response gets."""

import dataclasses
import hmac
import ipaddress
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mgc_jax.server.failures import print_failure

VISITOR_COOKIE, SESSION_COOKIE = "mgc_visitor", "mgc_session"
_VISITOR_COOKIE_SECONDS = 400 * 24 * 3600  # the most that browsers allow
_TOKEN = re.compile("[0-9a-f]{64}")
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d{1,5})?")
_PUBLIC_PATHS = ("/healthz", "/login")
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin would be null
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclasses.dataclass(frozen=True)
class AccessPolicy:
    key: str = dataclasses.field(default="", repr=False)  # empty if none is required
    allowed_hosts: frozenset[str] = frozenset()  # lower-case names, besides loopback
    _secret: bytes = dataclasses.field(default_factory=secrets.token_bytes, repr=False)

    def is_key(self, candidate: str) -> bool:
        return bool(self.key) and _compare_secrets(candidate, self.key)

    def create_session_token(self, visitor: str) -> str:
        """Returns proof that `visitor` has given the key to this process."""
        return hmac.new(self._secret, visitor.encode(), "sha256").hexdigest()

    def is_authenticated(self, request: Request) -> bool:
        if not self.key:
            return True
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_key(credentials)
        expected = self.create_session_token(get_visitor(request))
        return _compare_secrets(request.cookies.get(SESSION_COOKIE, ""), expected)

    def is_host_allowed(self, request: Request) -> bool:
        """A foreign name that resolves to this machine would let its site read the responses."""
        match = _HOST.fullmatch(request.headers.get("host", "").lower())
        if not match:
            return False
        host = match["ipv6"] or match["name"]
        local_address, _ = request.scope.get("server") or ("", None)
        is_local_address = bool(self.key) and host == local_address
        return is_loopback(host) or host in self.allowed_hosts or is_local_address


def get_visitor(request: Request) -> str:
    """Returns the random token that identifies the browser, and owns its jobs."""
    return str(request.state.visitor)


def set_cookie(
    request: Request, response: Response, name: str, value: str, max_age: int | None = None
) -> None:
    # With SameSite=Strict, a visit through a link would replace the visitor's token.
    is_secure = request.url.scheme == "https"
    response.set_cookie(name, value, max_age, secure=is_secure, httponly=True, samesite="lax")


class GuardMiddleware:
    def __init__(self, app: ASGIApp, policy: AccessPolicy) -> None:
        self._app, self._policy = app, policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        visitor = request.cookies.get(VISITOR_COOKIE, "")
        request.state.visitor = visitor if _TOKEN.fullmatch(visitor) else secrets.token_hex(32)
        has_started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_started
            if message["type"] == "http.response.start":
                has_started = True
                _add_headers(request, MutableHeaders(scope=message), message["status"])
            await send(message)

        try:
            await (self._find_refusal(request) or self._app)(scope, receive, send_with_headers)
        except Exception as error:  # the server would log its message
            print_failure(error)
            if not has_started:
                response = _create_error(500, "The server failed. Its terminal shows where.")
                await response(scope, receive, send_with_headers)

    def _find_refusal(self, request: Request) -> Response | None:
        if not self._policy.is_host_allowed(request):
            message = "The Host header is not allowed. Use localhost, or pass --allowed-host."
            return _create_error(403, message)
        if _is_cross_origin(request):
            return _create_error(403, "Requests from other sites are refused.")
        path = request.scope["path"]
        is_public = path in _PUBLIC_PATHS or path.startswith("/static/")
        if is_public or self._policy.is_authenticated(request):
            return None
        if accepts_html(request):
            return RedirectResponse("/login", 303)
        response = _create_error(401, "The key is missing or wrong. Send it as a bearer token.")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response


def accepts_html(request: Request) -> bool:
    is_api = request.scope["path"].startswith("/v1/")
    return not is_api and "text/html" in request.headers.get("accept", "")


def _is_cross_origin(request: Request) -> bool:
    headers = request.headers
    own_origins = [f"{scheme}://{headers['host'].lower()}" for scheme in ("http", "https")]
    if "origin" in headers and headers["origin"].lower() not in own_origins:
        return True
    is_link = request.method == "GET" and headers.get("sec-fetch-mode") == "navigate"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link


def _add_headers(request: Request, headers: MutableHeaders, status: int) -> None:
    for name, value in _SECURITY_HEADERS.items():
        headers.setdefault(name, value)
    # Each page renews the cookie. A refusal sets none, since the browser may have withheld its own.
    is_page = headers.get("content-type", "").startswith("text/html")
    if status < 400 and (is_page or "location" in headers):
        carrier = Response()
        set_cookie(request, carrier, VISITOR_COOKIE, get_visitor(request), _VISITOR_COOKIE_SECONDS)
        headers.append("Set-Cookie", carrier.headers["set-cookie"])


def _create_error(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)


def _compare_secrets(candidate: str, expected: str) -> bool:
    return hmac.compare_digest(candidate.encode(errors="replace"), expected.encode())
