"""A real Redis server."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from stack import programs
from stack.certificates import Certificates
from stack.server import HOST, Server

VERSION = "8.8.0"


class Redis(Server):
    """`secured=True` asks for TLS (trust `certificates.ca`) and for `password`, which `url` does not hold."""

    def __init__(self, port: int | None = None, *, secured: bool = False) -> None:
        super().__init__(port)
        self.secured = secured
        self.password = secrets.token_hex(12)
        self.certificates = Certificates(self.folder / "tls")

    @property
    def url(self) -> str:
        return f"{'rediss' if self.secured else 'redis'}://{self.address}"

    def client(self) -> redis.Redis:
        """A blocking client that has the credentials, to look inside or to plant a fault."""
        security: dict[str, Any] = {"password": self.password, "ssl": True, "ssl_ca_certs": str(self.certificates.ca)}
        return redis.Redis(
            HOST, self.port, socket_timeout=10, retry=Retry(NoBackoff(), 0), **(security if self.secured else {})
        )

    def answers(self) -> bool:
        try:
            with self.client() as client:
                return bool(client.ping())
        except redis.RedisError:
            return False

    def _prepare(self) -> Sequence[str | Path]:
        settings: dict[str, object] = {
            "bind": HOST,
            "port": self.port,
            "save": "86400 1",  # in effect only at a clean stop, so that a restart keeps the data
            "maxmemory": "1gb",
            "maxmemory-policy": "allkeys-lru",
        }
        if self.secured:
            settings |= {
                "port": 0,
                "tls-port": self.port,
                "tls-cert-file": f'"{self.certificates.server_cert}"',
                "tls-key-file": f'"{self.certificates.server_key}"',
                "tls-auth-clients": "no",
                "requirepass": self.password,
            }
        config = self.folder / "redis.conf"
        config.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        return [program(), config]


def program() -> Path:
    return programs.conda(f"redis-server={VERSION}") / "redis-server"
