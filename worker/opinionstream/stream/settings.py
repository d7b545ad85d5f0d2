"""How to reach Kafka, what new topics look like, and what the worker reads."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opinionstream.errors import SettingsError
from opinionstream.secret_files import read_secret

if TYPE_CHECKING:
    import ssl

SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
DEFAULT_PORT = 9464  # for health and metrics

_REQUEST_MS = 8000  # three clients in a row may meet a silent broker within the 30 s of a rebalance

_ADDRESS = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w-]{1,63}(\.[\w-]{1,63})*\.?)(:(?P<port>\d{1,5}))?")
_TOPIC_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")


@dataclass(frozen=True)
class KafkaSettings:
    brokers: str = "127.0.0.1:9092"
    kafka_tls: bool | None = None  # None: on with a certificate or SASL, so that no password crosses in the clear
    kafka_ca: Path | None = None
    kafka_cert: Path | None = None
    kafka_key: Path | None = None
    kafka_sasl: str | None = None
    kafka_username: str | None = None
    kafka_password: str | None = field(default=None, repr=False)
    kafka_password_file: Path | None = None
    kafka_token_file: Path | None = None

    def __post_init__(self) -> None:
        for address in self.addresses:
            match = _ADDRESS.fullmatch(address)
            if match is None or int(match["port"] or 0) > 65535:  # not quoted, as a URL may hold a password
                raise SettingsError("--brokers takes HOST:PORT, or several with commas, and no scheme or password.")
        has_password = bool(self.kafka_password or self.kafka_password_file)
        if self.kafka_sasl is None and (self.kafka_username or has_password or self.kafka_token_file):
            raise SettingsError(f"Kafka credentials need --kafka-sasl, one of {', '.join(SASL_MECHANISMS)}.")
        if self.kafka_sasl == "OAUTHBEARER" and not self.kafka_token_file:
            raise SettingsError("--kafka-sasl OAUTHBEARER needs --kafka-token-file.")
        if self.kafka_sasl not in (None, "OAUTHBEARER") and not (self.kafka_username and has_password):
            raise SettingsError(
                f"--kafka-sasl {self.kafka_sasl} needs --kafka-username, "
                "and --kafka-password-file or OPINIONSTREAM_KAFKA_PASSWORD."
            )
        if self.kafka_key and not self.kafka_cert:
            raise SettingsError("--kafka-key needs --kafka-cert.")
        if self.kafka_tls is False and (self.kafka_ca or self.kafka_cert):
            raise SettingsError("--no-kafka-tls cannot go with --kafka-ca or --kafka-cert.")

    @property
    def addresses(self) -> list[str]:
        return [address.strip() for address in self.brokers.split(",")]

    @property
    def uses_tls(self) -> bool:
        return bool(self.kafka_ca or self.kafka_cert or self.kafka_sasl) if self.kafka_tls is None else self.kafka_tls

    def client_arguments(self) -> dict[str, Any]:
        """Keyword arguments for aiokafka's consumer, producer and admin client."""
        return {"bootstrap_servers": self.addresses, "client_id": "opinionstream", **self.security_arguments()}

    def impatient_arguments(self) -> dict[str, Any]:
        """For all but consumers, whose request to join a group may take long. Clients try the brokers one by one."""
        return self.client_arguments() | {"request_timeout_ms": _REQUEST_MS}

    def security_arguments(self) -> dict[str, Any]:
        """The TLS and SASL part of `client_arguments`. Each call reads the files again, so secrets can rotate."""
        protocol = "SSL" if self.uses_tls else "PLAINTEXT"
        arguments: dict[str, Any] = {"security_protocol": protocol, "ssl_context": self.ssl_context()}
        if self.kafka_sasl is None:
            return arguments
        arguments |= {"security_protocol": f"SASL_{protocol}", "sasl_mechanism": self.kafka_sasl}
        if self.kafka_sasl == "OAUTHBEARER" and self.kafka_token_file:
            return arguments | {"sasl_oauth_token_provider": _token_provider(self.kafka_token_file)}
        return arguments | {"sasl_plain_username": self.kafka_username, "sasl_plain_password": self.password()}

    def password(self) -> str | None:
        if self.kafka_password_file is None:
            return self.kafka_password
        return read_secret(self.kafka_password_file, "--kafka-password-file")

    def ssl_context(self) -> "ssl.SSLContext | None":
        """Verifies the broker's certificate and name."""
        if not self.uses_tls:
            return None
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.kafka_ca)
        except OSError as error:
            raise SettingsError(f"--kafka-ca {self.kafka_ca} holds no readable PEM certificate.") from error
        try:
            if self.kafka_cert:
                context.load_cert_chain(self.kafka_cert, self.kafka_key, password="")  # never prompt
        except OSError as error:
            raise SettingsError(
                "--kafka-cert and --kafka-key must hold a PEM certificate and its unencrypted key."
            ) from error
        return context


@dataclass(frozen=True)
class TopicSettings:
    """The names of the output topics, and the shape of any topic that has to be created."""

    output_prefix: str = "opinions"
    partitions: int = 6
    retention_days: int = 7

    def __post_init__(self) -> None:
        check_topic_name(self.aspects, "--output-prefix")

    @property
    def aspects(self) -> str:
        return f"{self.output_prefix}.aspect-sentiment"

    @property
    def subjectivity(self) -> str:
        return f"{self.output_prefix}.subjectivity"

    @property
    def dead_letters(self) -> str:
        return f"{self.output_prefix}.dead-letter"

    @property
    def trends(self) -> str:
        return f"{self.output_prefix}.trends"

    @property
    def alerts(self) -> str:
        return f"{self.output_prefix}.alerts"

    @property
    def worker_outputs(self) -> tuple[str, str, str]:
        return self.aspects, self.subjectivity, self.dead_letters


@dataclass(frozen=True)
class WorkerSettings:
    topics: tuple[str, ...] = ("reviews", "tweets")
    group: str = "opinionstream"
    exactly_once: bool = False
    start: datetime | None = None  # where a partition without a committed offset starts. None: at the earliest
    max_unreadable: int = 1000
    session_seconds: int = 10

    def __post_init__(self) -> None:
        if not self.topics:
            raise SettingsError("--topics names no topic.")
        if not self.group:
            raise SettingsError("--group is empty.")
        for topic in self.topics:
            check_topic_name(topic, "--topics")

    def refuse_own_output(self, outputs: TopicSettings) -> None:
        for topic in self.topics:
            if topic in (*outputs.worker_outputs, outputs.trends, outputs.alerts):
                raise SettingsError(
                    f"--topics names {topic}, which is opinionstream's own output. Change --topics or --output-prefix."
                )


def check_topic_name(name: str, option: str) -> None:
    if not _TOPIC_NAME.fullmatch(name):
        raise SettingsError(f"{option}: {name!r} is no topic name. Use up to 249 letters, digits, '.', '_' and '-'.")


def _token_provider(path: Path) -> Any:
    from aiokafka.abc import AbstractTokenProvider  # slow to import, and --help loads this module

    class TokenFile(AbstractTokenProvider):  # type: ignore[misc]
        async def token(self) -> str:
            return read_secret(path, "--kafka-token-file")

    return TokenFile()
