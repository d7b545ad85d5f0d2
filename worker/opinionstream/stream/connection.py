"""Finds out why Kafka cannot be used. aiokafka's clients report every such cause as "unable to bootstrap"."""

import asyncio
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from aiokafka import errors
from aiokafka.conn import create_conn, get_ip_port_afi
from aiokafka.protocol.metadata import MetadataRequest

from opinionstream.errors import OpinionstreamError, SettingsError, UnavailableError
from opinionstream.stream import control_batches  # noqa: F401 (here, as every consumer's module imports this one)
from opinionstream.stream.settings import KafkaSettings

_TIMEOUT_MS = 10_000
_CERTIFICATE_ALERT = re.compile(r"ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA)")  # as OpenSSL names what the other side sends

_PERMISSIONS = {
    errors.TopicAuthorizationFailedError: "topic{}. Grant Read on input topics and Write on output topics",
    errors.GroupAuthorizationFailedError: "group{}. Grant Read on it, or change --group",
    errors.TransactionalIdAuthorizationFailed: "transactional id{}. Grant Write on ids that start with the group",
    errors.ClusterAuthorizationFailedError: "cluster{}. Grant Write on the output topics, or IdempotentWrite",
}


async def verify_connection(kafka: KafkaSettings, topics: Sequence[str] = ()) -> dict[str, int]:
    """Log in, and count the partitions of those of `topics` that exist. Creates none.

    Raises SettingsError if Kafka refuses us, and UnavailableError if it is away.
    """
    metadata = await _ask_any(kafka, kafka.addresses, topics, "Start it, or change --brokers.")
    advertised = [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for _, host, port, *_ in metadata.brokers]
    if not advertised:
        raise UnavailableError(f"Kafka at {kafka.brokers} has no broker up yet.")
    if not set(advertised) <= set(kafka.addresses):
        await _ask_any(kafka, advertised, (), f"{kafka.brokers} sent us there: fix its advertised.listeners.")
    partitions = {}
    for code, name, _internal, topic_partitions in metadata.topics:
        if errors.for_code(code) is errors.TopicAuthorizationFailedError:
            raise explain(errors.TopicAuthorizationFailedError(name))
        if topic_partitions:
            partitions[name] = len(topic_partitions)
    return partitions


def explain(error: Exception) -> OpinionstreamError:
    """One of aiokafka's errors as one of ours: SettingsError if trying again cannot help."""
    if (resource := _PERMISSIONS.get(type(error))) is not None:
        names = error.args[0] if error.args else ""
        names = names if isinstance(names, str) else ", ".join(sorted(names))
        return SettingsError(f"Kafka denies access to the {resource.format(f' {names}'.rstrip())}.")
    if isinstance(error, errors.InvalidSessionTimeoutError):
        return SettingsError("Kafka does not allow this session timeout. Change --session-seconds.")
    if isinstance(error, errors.InconsistentGroupProtocolError):
        return SettingsError("Another kind of consumer is using this group. Change --group.")
    if isinstance(error, errors.ProducerFenced):
        return UnavailableError("Kafka fenced this worker: its partition has a new owner, or its transaction expired.")
    return UnavailableError(f"Kafka failed a request with {type(error).__name__}.")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (errors.KafkaError, TimeoutError) as error:
        raise explain(error) from error


async def _ask_any(kafka: KafkaSettings, addresses: list[str], topics: Sequence[str], advice: str) -> Any:
    """The first answer of any broker, so that one that is away costs no time."""
    attempts = [asyncio.create_task(_ask(kafka, address, topics, advice)) for address in addresses]
    failures: list[OpinionstreamError] = []
    try:
        for attempt in asyncio.as_completed(attempts):
            try:
                return await attempt
            except OpinionstreamError as error:
                failures.append(error)
    finally:
        for task in attempts:
            task.cancel()
    raise max(failures, key=lambda failure: isinstance(failure, SettingsError))


async def _ask(kafka: KafkaSettings, address: str, topics: Sequence[str], advice: str) -> Any:
    host, port, _ = get_ip_port_afi(address)
    connection = None
    try:
        connection = await create_conn(host, port, request_timeout_ms=_TIMEOUT_MS, **kafka.security_arguments())
        metadata = await connection.send(MetadataRequest(list(topics), allow_auto_topic_creation=False))
        # aiokafka overlooks the refusal of a token. The broker then gives the next request a blank answer.
        if kafka.kafka_sasl == "OAUTHBEARER" and not (metadata.brokers or metadata.cluster_id):
            raise errors.SaslAuthenticationFailed
        return metadata
    except (OSError, errors.KafkaError) as error:
        raise _diagnose(error, kafka, f"Kafka at {address}", advice, connected=connection is not None) from None
    finally:
        if connection is not None:
            connection.close()


def _diagnose(error: Exception, kafka: KafkaSettings, broker: str, advice: str, connected: bool) -> OpinionstreamError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return SettingsError(f"The certificate of {broker} is not trusted ({error.verify_message}). Check --kafka-ca.")
    cause = error.__cause__ or error  # in TLS 1.3 the refusal comes after the handshake, and so fails a request
    if isinstance(cause, ssl.SSLError) and _CERTIFICATE_ALERT.search(str(cause)):
        return SettingsError(f"{broker} needs a client certificate that it trusts and is in date. Check --kafka-cert.")
    if isinstance(error, errors.UnsupportedSaslMechanismError | errors.IllegalSaslStateError):
        return SettingsError(f"{broker} does not offer {kafka.kafka_sasl}. Check --kafka-sasl and the port.")
    if isinstance(error, errors.SaslAuthenticationFailed):
        if kafka.kafka_sasl == "OAUTHBEARER":
            return SettingsError(f"{broker} refused the token. Check --kafka-token-file.")
        return SettingsError(f"{broker} refused the password. Check --kafka-username and --kafka-password-file.")
    if isinstance(error, errors.KafkaError | ssl.SSLError | ConnectionResetError | BrokenPipeError):
        # A broker that is shutting down does the same, so this is no SettingsError.
        if connected and kafka.kafka_sasl is None:
            hint = "If it needs a login, set --kafka-sasl"
        elif kafka.uses_tls:
            hint = "If it needs a client certificate, check --kafka-cert. If it has no TLS, set --no-kafka-tls"
        else:
            hint = "If it needs TLS, set --kafka-tls"
        return UnavailableError(f"{broker} closed the connection. {hint}. Otherwise check --brokers.")
    return UnavailableError(f"Cannot reach {broker}. {advice}")
