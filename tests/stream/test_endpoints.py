"""What /healthz and /readyz say."""

import asyncio
from http.client import HTTPConnection

from opinionstream.stream import health as health_module
from opinionstream.stream.endpoints import serve_endpoints
from opinionstream.stream.health import Health


def statuses(port):
    found = []
    for path in ("/healthz", "/readyz"):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET", path)
        found.append(connection.getresponse().status)
        connection.close()
    return found


async def test_readiness_follows_outages_and_health_only_a_stuck_loop(monkeypatch):
    health = Health()
    with serve_endpoints(health, "127.0.0.1", 0) as port:
        assert statuses(port) == [200, 503]
        health.phase = "running"
        assert statuses(port) == [200, 200]
        with health.watch("kafka", patience=0.01):
            await asyncio.sleep(0.02)
            assert statuses(port) == [200, 503]
        assert statuses(port) == [200, 200]
        monkeypatch.setattr(health_module, "STUCK_SECONDS", 0.01)  # the loop has not ticked since the start
        assert statuses(port)[0] == 503
