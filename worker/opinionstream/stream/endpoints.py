"""/healthz, /readyz and /metrics. They run in threads, so that they can answer for a stuck event loop."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from opinionstream.errors import SettingsError
from opinionstream.stream.health import Health
from opinionstream.stream.settings import DEFAULT_PORT


@contextmanager
def serve_endpoints(health: Health, host: str, port: int | None) -> Iterator[int]:
    """Gives the port. With none asked for, a second worker on the machine takes any that is free."""
    metrics = make_wsgi_app()

    def application(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        match request["PATH_INFO"]:
            case "/metrics":
                return metrics(request, respond)  # type: ignore[no-any-return]
            case "/healthz":
                faults = ["the event loop is stuck"] if health.stuck else []
            case "/readyz":
                faults = health.obstacles()
            case _:
                respond("404 Not Found", [("Content-Type", "text/plain")])
                return [b"Try /healthz, /readyz or /metrics.\n"]
        respond("503 Service Unavailable" if faults else "200 OK", [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{line}\n".encode() for line in faults or ["ok"]]

    with _listen(host, port) as server:
        server.set_app(application)
        threading.Thread(target=server.serve_forever, args=(0.2,), name="endpoints", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _listen(host: str, port: int | None) -> ThreadingWSGIServer:
    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, request: object, client_address: object) -> None:
            """A client that hangs up is not worth a traceback."""

    if port is None:
        with suppress(OSError):
            return Server((host, DEFAULT_PORT), _Handler)
    try:
        return Server((host, port or 0), _Handler)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port or 0} ({error.strerror}). Change --host or --port."
        ) from None


class _Handler(WSGIRequestHandler):
    timeout = 10  # seconds, so that an idle connection does not keep its thread

    def log_message(self, format: str, *args: object) -> None:
        pass
