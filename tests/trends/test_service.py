"""The real command on a real broker. Each of the ways in which Faust's defaults lose data has a test here."""

import asyncio
import json
import subprocess
import threading
import uuid
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.errors import KafkaConnectionError

from opinionstream.events import encode
from opinionstream.stream.settings import KafkaSettings, TopicSettings
from opinionstream.stream.topics import ensure_topics, open_admin
from opinionstream.trends import tallies
from opinionstream.trends.activity import Activity
from opinionstream.trends.publisher import Publisher
from opinionstream.trends.service import run_service
from opinionstream.trends.settings import DashboardSettings
from opinionstream.trends.store import Batch, Position, StoreError
from stack.server import free_port
from tests.trends.made import DAY, MARCH, deletion, eventually, pair, several, surge, this_hour
from tests.trends.sites import COMMAND, Process


class Topics:
    def __init__(self, kafka, folder):
        self.kafka, self.folder = KafkaSettings(kafka.address), folder
        self.names = TopicSettings(f"trends-{uuid.uuid4().hex[:8]}", partitions=1)
        self.inputs = [self.names.aspects, self.names.subjectivity]

    def service(self, *arguments):
        ours = ["--brokers", self.kafka.brokers, "--output-prefix", self.names.output_prefix, "--partitions", 1]
        return Process(self.folder, *ours, *arguments)

    async def send(self, events, *, transaction=None):
        """Events alternate between the two topics, as their pairs do."""
        await ensure_topics(self.kafka, self.inputs, self.names)
        name = self.names.output_prefix if transaction else None
        async with AIOKafkaProducer(**self.kafka.client_arguments(), transactional_id=name, linger_ms=5) as producer:
            if transaction:
                await producer.begin_transaction()
            for number, event in enumerate(events):
                value = event if isinstance(event, bytes | None) else encode(event)
                await producer.send(self.inputs[number % 2], value, b"key")
            await producer.flush()
            if transaction:
                await getattr(producer, f"{transaction}_transaction")()

    async def read(self, topic, until):
        async with AIOKafkaConsumer(topic, **self.kafka.client_arguments(), auto_offset_reset="earliest") as consumer:
            events = []
            async with asyncio.timeout(90):
                while not until(events):
                    events.append(json.loads((await consumer.getone()).value))
        return events


@pytest.fixture
def topics(kafka, tmp_path):
    return Topics(kafka, tmp_path)


@pytest.fixture
def slack():
    """A webhook that refuses its first message."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if len(server.bodies) > 1 else 500)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def holds(service, records):
    """Caught up, with this many records."""

    def check():
        summary = service.summary()
        return (summary["state"], summary["lag"], summary["records"]) == ("live", 0, records) and summary

    return eventually(check)


def listeners(pid):
    """The addresses on which a process listens, as the kernel writes them."""
    sockets = {link.readlink().name for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()}
    lines = [
        line.split() for name in ("tcp", "tcp6") for line in Path(f"/proc/{pid}/net", name).read_text().splitlines()
    ]
    return [line[1] for line in lines if line[3] == "0A" and f"socket:[{line[9]}]" in sockets]


async def test_counts_equal_a_recount_after_kills_redelivery_late_events_edits_deletions_and_a_replay(topics):
    history, latest = [], {}
    for offset in range(3000):
        key, term = offset * 7 % 1100, ("screen", "price", "battery", None)[offset % 7 % 4]
        latest[key] = term
        late = MARCH - key % 30 * DAY
        history += (
            pair(f"[{term}-] {offset}", str(key), offset=offset, time=late) if term else deletion(str(key), offset)
        )
    for start in (0, 2000):
        await topics.send(history[max(0, start - 500) : start + 1000])
        with topics.service() as service:
            before = eventually(lambda: service.summary()["records"] and service.summary()["version"])
            await topics.send(history[start + 1000 : start + 2000])
            eventually(lambda: service.summary()["version"] > before)  # noqa: B023
            await topics.send(history[start : start + 2000])  # and killed while it takes these in
    await topics.send(history[4000:] + history + pair("The end", time=None))
    expected = Counter(term for term in latest.values() if term)
    with topics.service() as service:
        assert holds(service, expected.total() + 1)["mentions"] == expected.total()
        assert {name: row["negative"] for name, row in service.themes().items()} == expected

        def published(events):
            totals = Counter()
            for event in {event["id"]: event for event in events}.values():
                totals[event["theme"]] += event["negative"]
            return +totals == expected

        assert {event["type"] for event in await topics.read(topics.names.trends, published)} == {"trend"}


async def test_bad_json_aborted_messages_and_gaps_in_offsets_stall_nothing(topics):
    await topics.send(pair("aborted"), transaction="abort")
    await topics.send(pair("committed"), transaction="commit")
    out_of_range = encode(pair("[a-]")[0]).replace(b'"end":1', b'"end":99999999999')
    await topics.send([b"{not json", b"\xff", None, b'{"type": "deleted"}', out_of_range, b'{"type": "of-the-future"}'])
    await topics.send(pair("after"), transaction="commit")
    with topics.service() as service:
        assert holds(service, 2)["unreadable"] == 5
        assert sorted(service.texts()) == ["after", "committed"]
        assert "not json" not in service.log


async def test_it_listens_on_loopback_alone_makes_no_topics_of_its_own_and_ends_on_sigterm(topics):
    async with open_admin(topics.kafka) as admin:
        before = set(await admin.list_topics())
        with topics.service() as service:
            holds(service, 0)
            port = int(service.address.rstrip("/").rpartition(":")[2])
            assert listeners(service.process.pid) == [f"0100007F:{port:04X}"]
            assert service.fetch("readyz").status == 200
            await topics.send(several(500, "[screen+]"))
            service.process.terminate()
            assert service.process.wait(30) == 0
        # Made by ensure_topics, which takes the broker's replication. Faust would add a leader topic with one replica.
        assert set(await admin.list_topics()) - before == {*topics.inputs, topics.names.trends, topics.names.alerts}
    assert {path.name for path in topics.folder.iterdir()} == {"dashboard.log", "opinionstream.duckdb"}
    with topics.service() as service:
        holds(service, 500)


async def test_a_failed_batch_stops_the_service_and_a_cancelled_or_failed_one_is_read_again(topics, store, monkeypatch):
    async def run_until(records):
        settings, activity = DashboardSettings(), Activity("kafka", "waiting")
        task = asyncio.create_task(run_service(topics.kafka, topics.names, settings, store, activity))
        async with asyncio.timeout(90):
            while store.summary.records < records and not task.done():  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        task.cancel()
        return (await asyncio.gather(task, return_exceptions=True))[0]

    await topics.send(several(5, "[screen+]"))
    with monkeypatch.context() as fault:
        fault.setattr(tallies, "update", lambda db, *_, **__: db.execute("SELECT error('disk')"))
        assert isinstance(await run_until(5), StoreError)
    assert store.summary.records == 0
    await topics.send(several(6000, "[screen+]"))
    for records in (1, 6005):
        assert isinstance(await run_until(records), asyncio.CancelledError)
    assert (store.summary.records, store.summary.mentions) == (6005, 6005)


async def test_a_trend_whose_send_failed_is_sent_again(topics, store, monkeypatch):
    async def refused(*_):
        confirmation = asyncio.get_running_loop().create_future()
        confirmation.set_exception(KafkaConnectionError())
        return confirmation

    await ensure_topics(topics.kafka, [topics.names.trends], topics.names)
    store.add(Batch(pair("[screen+]"), [Position("t", 0, 0, 0)]))
    publisher = Publisher(topics.kafka, topics.names, store, DashboardSettings())
    with monkeypatch.context() as fault:
        fault.setattr(AIOKafkaProducer, "send", refused)
        await publisher.publish_trends()
    await publisher.publish_trends()
    await publisher.close()
    (trend,) = await topics.read(topics.names.trends, len)
    assert (trend["subject"], trend["theme"], trend["net"]) == ("Acme", "screen", 1)


async def test_an_incident_is_announced_once_even_if_the_store_is_lost(topics, slack):
    hook = ("--webhook", f"http://127.0.0.1:{slack.server_port}/secret-path")
    await topics.send(surge(MARCH, subject="Old") + surge(this_hour(), hours=1))
    with topics.service(*hook) as service:
        eventually(lambda: len(slack.bodies) == 2 and service.get("alerts")["alerts"][0]["sent"])
        assert "secret-path" not in service.log
    await topics.send(surge(this_hour(), hours=1, subject="Globex")[:-2])  # smaller, so a repeat of Acme's would lead
    with topics.service(*hook, "--store", "rebuilt.duckdb"):
        alerts = await topics.read(topics.names.alerts, lambda events: events and events[-1]["subject"] == "Globex")
        eventually(lambda: "Globex" in slack.bodies[-1]["text"])
    assert [(alert["subject"], alert["negative"]) for alert in alerts] == [("Acme", 40), ("Globex", 39)]
    assert alerts[0]["examples"][0]["text"] == "The delivery was awful"
    assert ["Acme" in body["text"] for body in slack.bodies] == [True, True, False]


async def test_a_lost_store_is_rebuilt_from_what_is_left_and_says_where_its_history_starts(topics):
    await topics.send(several(10, "[screen+]"))
    with topics.service() as service:
        assert holds(service, 10)["history_starts"] is None
        (topics.folder / "backup.duckdb").write_bytes(service.fetch("api/backup").read())
    await topics.send(several(5, "[screen+]"))
    async with open_admin(topics.kafka) as admin:
        await admin.delete_records({TopicPartition(name, 0): RecordsToDelete(10) for name in topics.inputs})
    with topics.service("--store", "new.duckdb") as service:
        assert holds(service, 5)["history_starts"] is not None
    with topics.service("--store", "backup.duckdb") as service:
        assert holds(service, 15)["history_starts"] is None


async def test_a_topic_that_was_made_again_is_read_from_its_start(topics):
    await topics.send(several(3, "old"))
    with topics.service() as service:
        holds(service, 3)
    async with open_admin(topics.kafka) as admin:
        await admin.delete_topics(topics.inputs)
        while set(topics.inputs) & set(await admin.list_topics()):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    await topics.send(several(5, "new"))
    with topics.service() as service:
        holds(service, 8)


async def test_it_reads_and_publishes_with_tls_and_a_password(topics, kafka):
    (topics.folder / "password").write_text(kafka.password)
    login = ["--brokers", kafka.sasl_address, "--kafka-ca", kafka.certificates.ca, "--kafka-sasl", "SCRAM-SHA-512"]
    await topics.send(pair("[screen+]"))
    with topics.service(*login, "--kafka-username", kafka.USER, "--kafka-password-file", "password") as service:
        assert (await topics.read(topics.names.trends, len))[0]["theme"] == "screen"
        assert kafka.password not in service.log


@pytest.mark.parametrize(("right", "cause"), [(False, "refused the password"), (True, "denies access to the topic")])
def test_a_wrong_password_or_a_missing_permission_ends_it_with_one_line(kafka, tmp_path, right, cause):
    (tmp_path / "password").write_text(kafka.password if right else "wrong")
    login = ["--brokers", kafka.sasl_address, "--kafka-ca", kafka.certificates.ca, "--kafka-sasl", "PLAIN"]
    user = ["--kafka-username", kafka.LIMITED_USER, "--kafka-password-file", "password", "--output-prefix", "denied"]
    result = subprocess.run(
        [*COMMAND, "--port", "0", *login, *user], cwd=tmp_path, capture_output=True, text=True, timeout=90
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert cause in result.stderr


def test_while_kafka_is_away_it_is_healthy_but_not_ready(tmp_path):
    with Process(tmp_path, "--brokers", f"127.0.0.1:{free_port()}") as service:
        assert "Cannot reach Kafka" in eventually(lambda: service.summary()["detail"])
        assert [service.fetch(path).status for path in ("healthz", "readyz", "api/overview")] == [200, 503, 200]
