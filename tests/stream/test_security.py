"""TLS, logins and permissions, against the real servers."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import stack
from opinionstream.errors import OpinionstreamError, SettingsError, UnavailableError
from opinionstream.stream.connection import verify_connection
from opinionstream.stream.settings import KafkaSettings
from stack.certificates import Certificates
from tests.faults.rig import command, review, wait_until

LOGINS = ("TLS", "mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
ROW = json.dumps({"id": "r1", "text": "The price is fine."})


def login(kafka, kind, folder, user=stack.Kafka.USER, secret=None):
    """As fields of KafkaSettings."""
    trust = {"kafka_ca": kafka.certificates.ca}
    if kind == "TLS":
        return trust | {"brokers": kafka.tls_address}
    if kind == "mutual TLS":
        identity = {"kafka_cert": kafka.certificates.client_cert, "kafka_key": kafka.certificates.client_key}
        return trust | identity | {"brokers": kafka.mtls_address}
    sasl = trust | {"brokers": kafka.sasl_address, "kafka_sasl": kind}
    file = folder / "secret"
    file.write_text(f"{secret or (kafka.token(user) if kind == 'OAUTHBEARER' else kafka.password)}\n")
    return sasl | (
        {"kafka_token_file": file} if kind == "OAUTHBEARER" else {"kafka_username": user, "kafka_password_file": file}
    )


def flags(fields):
    return [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]


@pytest.mark.parametrize("kind", LOGINS)
def test_every_command_works_with_each_kind_of_login(rig, kind, tmp_path):
    options = flags(login(rig.kafka, kind, tmp_path))
    sent = command("send", "-", "--topic", rig.topic, "--partitions", 1, *options, stdin=ROW)
    assert sent.returncode == 0, sent.stderr
    worker = rig.start_worker(*options, "--exactly-once", "--log-level", "debug")
    rig.wait_done()
    assert [event["record_id"] for event in rig.events()] == ["r1"]
    with ThreadPoolExecutor() as pool:
        others = [("check", "--topics", rig.topic), ("dead-letters",)]
        results = list(pool.map(lambda start: command(*start, *rig.options(), *options), others))
    assert [result.returncode for result in results] == [0, 0], results
    shown = worker.log + worker.get("/metrics")[1] + "".join(result.stdout + result.stderr for result in results)
    assert rig.kafka.password not in shown
    assert rig.kafka.token()[:20] not in shown


@pytest.mark.parametrize(
    ("kind", "change", "advice"),
    [
        ("TLS", {"kafka_ca": None, "kafka_tls": True}, "not trusted .* --kafka-ca"),
        ("TLS", {"kafka_ca": None}, "set --kafka-tls"),
        ("mutual TLS", {"kafka_cert": None, "kafka_key": None}, "--kafka-cert"),
        ("PLAIN", dict.fromkeys(("kafka_sasl", "kafka_username", "kafka_password_file")), "set --kafka-sasl"),
        ("PLAIN", {}, "refused the password"),
        ("SCRAM-SHA-512", {}, "refused the password"),
        ("OAUTHBEARER", {}, "refused the token"),
    ],
)
async def test_a_refusal_names_the_option_to_fix_and_no_secret(kafka, tmp_path, kind, change, advice):
    secret = kafka.token(seconds=-3600) if kind == "OAUTHBEARER" else "wrong-secret"
    with pytest.raises(OpinionstreamError, match=advice) as refusal:
        await verify_connection(KafkaSettings(**login(kafka, kind, tmp_path, secret=secret) | change))
    assert secret not in str(refusal.value)


async def test_a_client_certificate_that_the_broker_refuses_is_not_waited_out(kafka, tmp_path):
    stranger = Certificates(tmp_path)
    identity = {"kafka_cert": stranger.client_cert, "kafka_key": stranger.client_key}

    async def retry_as_a_worker_does():
        for _ in range(20):
            with suppress(UnavailableError):  # the broker's reset can overtake its alert
                await verify_connection(KafkaSettings(**login(kafka, "mutual TLS", tmp_path) | identity))
            await asyncio.sleep(0.05)

    with pytest.raises(SettingsError, match="--kafka-cert"):
        await retry_as_a_worker_does()


async def test_a_password_crosses_without_tls_only_when_asked_to(kafka):
    fields = {"kafka_sasl": "PLAIN", "kafka_username": kafka.USER, "kafka_password": kafka.password}
    with pytest.raises(OpinionstreamError, match="--no-kafka-tls"):
        await verify_connection(KafkaSettings(kafka.sasl_plaintext_address, **fields))
    assert await verify_connection(KafkaSettings(kafka.sasl_plaintext_address, kafka_tls=False, **fields)) == {}


def test_a_wrong_password_in_a_variable_ends_the_worker_in_one_line(rig, tmp_path):
    fields = login(rig.kafka, "SCRAM-SHA-256", tmp_path)
    del fields["kafka_password_file"]
    worker = rig.start_worker(*flags(fields), env={"OPINIONSTREAM_KAFKA_PASSWORD": "wrong-secret"})
    assert "refused the password" in worker.last_words()
    assert len(worker.log.splitlines()) == 1


@pytest.mark.parametrize("mode", [(), ("--exactly-once",)])
def test_each_missing_permission_ends_the_worker_until_the_documented_ones_are_granted(rig, tmp_path, mode):
    options = [*flags(login(rig.kafka, "PLAIN", tmp_path, user=rig.kafka.LIMITED_USER)), *mode]
    for topic in (rig.topic, rig.aspects, f"{rig.name}.subjectivity", rig.dead_letters):
        rig.create(topic, partitions=1)
    rig.feed([review("r1", "The price is fine.")])

    def allow(*grant):
        rig.admin(lambda _: rig.kafka.allow(*grant))

    allow("topic", rig.name, "describe")
    steps = [
        (f"group {rig.name}", ("group", rig.name, "read")),
        (f"topic {rig.topic}", ("topic", rig.topic, "read")),
        ("Write", ("topic", f"{rig.name}.", "write")),
    ]
    allow("topic", rig.dead_letters, "write")  # an idempotent producer needs Write on some topic before it starts
    if mode:  # Write is verified before a transaction can begin
        group, read, write = steps
        steps = [group, write, (f"transactional id {rig.name}:", ("transactional-id", rig.name, "write")), read]
    for denied, grant in steps:
        if denied == "Write":
            checked = command("check", *rig.options(), "--topics", rig.topic, *options)
            assert f"FAIL  output {rig.aspects}" in checked.stdout
        assert denied in rig.start_worker(*options).last_words()
        assert rig.committed() == {}
        allow(*grant)
    rig.start_worker(*options)
    assert rig.finish().inputs == 1


def test_redis_is_reached_over_verified_tls_with_a_password(rig, tmp_path):
    with stack.Redis(secured=True) as redis:
        password = tmp_path / "password"
        options = ["--redis", redis.url, "--redis-password-file", password]
        password.write_text("wrong-secret")
        assert "--redis-ca" in rig.start_worker(*options).last_words()
        options += ["--redis-ca", redis.certificates.ca]
        assert "--redis-password-file" in rig.start_worker(*options).last_words()
        password.write_text(redis.password)
        rig.create().feed([review("r1", "The price is fine.")])
        rig.start_worker(*options)
        with redis.client() as client:
            wait_until(client.keys)
        others = [
            ("analyze", "-", "--triton", rig.triton.address),
            ("check", *rig.options()),
            ("dead-letters", "--replay", *rig.options()),
        ]
        for secret, status in ((redis.password, 0), ("wrong-secret", 1)):
            password.write_text(f"\ufeff{secret}\r\n")  # as Notepad saves it
            for start in others:
                result = command(*start, *options, stdin=ROW)
                assert (result.returncode, secret in result.stdout + result.stderr) == (status, False), result
        assert all(secret not in worker.log for worker in rig.workers for secret in (redis.password, "wrong-secret"))


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"brokers": "sasl://me:secret@kafka:9092"}, "HOST:PORT"),
        ({"brokers": "kafka:99999"}, "HOST:PORT"),
        ({"kafka_username": "me", "kafka_password": "secret"}, "need --kafka-sasl"),
        ({"kafka_sasl": "PLAIN", "kafka_username": "me"}, "--kafka-password-file"),
        ({"kafka_sasl": "OAUTHBEARER"}, "--kafka-token-file"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_quoting_a_secret(fields, advice):
    with pytest.raises(SettingsError, match=advice) as refusal:
        KafkaSettings(**fields)
    assert "secret" not in str(refusal.value)
