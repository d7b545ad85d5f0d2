"""Who may ask: the Host check and the token. Every answer also gets headers that keep a page to its own scripts."""

import hmac
from base64 import b64decode

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from opinionstream.trends.settings import DashboardSettings, is_loopback

PROBES = ("/healthz", "/readyz")  # Kubernetes calls them by the pod's address, and they tell nothing of the data

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def guard(settings: DashboardSettings) -> Middleware:
    allowed = {_name(host) for host in settings.allow_host}
    # On another address the names that lead here are unknown, and the token is the guard.
    any_host = not allowed and not is_loopback(settings.host)

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in PROBES:
            return await handler(request)
        host = _name(request.headers.get("Host", ""))
        if not (any_host or host in allowed or is_loopback(host)):
            return refusal(403, "This Host is not allowed. Name it with --allow-host.")
        if request.path.startswith("/api/") and request.headers.get("Sec-Fetch-Site") == "cross-site":
            return refusal(403, "Other sites may not call the API.")
        if settings.token is not None and not hmac.compare_digest(_offered(request), settings.token.encode()):
            response = refusal(401, "Give the token as the password, or as Authorization: Bearer TOKEN.")
            response.headers["WWW-Authenticate"] = 'Basic realm="opinionstream", charset="UTF-8"'
            return response
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-store" if request.path.startswith("/api/") else "no-cache"


def refusal(status: int, error: str, **details: str) -> web.Response:
    return web.json_response({"error": error, **details}, status=status)


def _offered(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode(errors="replace")
    try:
        return b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _name(host: str) -> str:
    """Without the port."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.lower().removesuffix(".")
