import ssl
import uuid

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaError, TopicAuthorizationFailedError


def tls(kafka):
    return ssl.create_default_context(cafile=kafka.certificates.ca)


def sasl(kafka, mechanism="PLAIN", user="worker", **more):
    return {
        "bootstrap_servers": kafka.sasl_address,
        "security_protocol": "SASL_SSL",
        "ssl_context": tls(kafka),
        "sasl_mechanism": mechanism,
        "sasl_plain_username": user,
        "sasl_plain_password": kafka.password,
        **more,
    }


class Token(AbstractTokenProvider):
    def __init__(self, value):
        self.value = value

    async def token(self):
        return self.value


async def produce(topic, **client):
    producer = AIOKafkaProducer(**client)
    try:
        await producer.start()
        return (await producer.send_and_wait(topic, b"hello", partition=0)).offset
    finally:
        await producer.stop()


async def test_only_committed_transactions_are_read(kafka):
    topic = uuid.uuid4().hex
    async with AIOKafkaProducer(bootstrap_servers=kafka.address, transactional_id=topic) as producer:
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b"aborted")
        await producer.abort_transaction()
        async with producer.transaction():
            await producer.send_and_wait(topic, b"committed")
    async with AIOKafkaConsumer(
        topic,
        bootstrap_servers=kafka.address,
        group_id=topic,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
    ) as consumer:
        assert (await consumer.getone()).value == b"committed"


async def test_every_secured_listener_takes_the_right_credentials(kafka):
    topic, mutual = uuid.uuid4().hex, tls(kafka)
    mutual.load_cert_chain(kafka.certificates.client_cert, kafka.certificates.client_key)
    clients = [
        {"bootstrap_servers": kafka.tls_address, "security_protocol": "SSL", "ssl_context": tls(kafka)},
        {"bootstrap_servers": kafka.mtls_address, "security_protocol": "SSL", "ssl_context": mutual},
        sasl(kafka, bootstrap_servers=kafka.sasl_plaintext_address, security_protocol="SASL_PLAINTEXT"),
        sasl(kafka, "PLAIN"),
        sasl(kafka, "SCRAM-SHA-256"),
        sasl(kafka, "SCRAM-SHA-512"),
        sasl(kafka, "OAUTHBEARER", sasl_oauth_token_provider=Token(kafka.token())),
    ]
    assert [await produce(topic, **client) for client in clients] == list(range(len(clients)))


async def test_secured_listeners_refuse_wrong_credentials(kafka):
    for client in (
        {"bootstrap_servers": kafka.mtls_address, "security_protocol": "SSL", "ssl_context": tls(kafka)},
        sasl(kafka, sasl_plain_password="wrong"),
    ):
        with pytest.raises(KafkaError):
            await produce("refused", **client)


async def test_the_limited_user_may_do_only_what_was_granted(kafka):
    granted, other = uuid.uuid4().hex, uuid.uuid4().hex
    await kafka.allow("topic", granted, "create", "write")
    assert await produce(granted, **sasl(kafka, user=kafka.LIMITED_USER)) == 0
    with pytest.raises(TopicAuthorizationFailedError):
        await produce(other, **sasl(kafka, user=kafka.LIMITED_USER))
