"""Topics of its own, seeded input, and workers as real processes."""

import asyncio
import json
import os
import random
import secrets
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError
from prometheus_client.parser import text_string_to_metric_families

from stack import free_port
from tests.faults import verifier

COMMAND = str(Path(sys.executable).with_name("opinionstream"))
THINGS = ("screen", "battery", "keyboard", "service", "delivery", "price")
VERDICTS = ("is great", "was terrible", "is too slow", "looks fine")
TEXTS = [f"The {thing} {verdict}." for thing in THINGS for verdict in VERDICTS]  # few, so that they hit the cache

_KEYS = 500  # ids recur, as edits do, so that the order per key can be checked
_OWN_SETTING = 1  # Kafka's code for where a value comes from
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_until(condition, seconds=120, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
    return result


def message(key, value, expect, *headers):
    value = json.dumps(value).encode() if isinstance(value, dict) else value
    return {"key": key and key.encode(), "value": value, "headers": [("expect", expect.encode()), *headers]}


def review(record_id, text, expect="events", *headers):
    return message(record_id, {"id": record_id, "text": text}, expect, *headers)


def command(*arguments, env=None, stdin=None):
    return subprocess.run(
        [COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=200,
        env=os.environ | (env or {}),
    )


def new_reviews(numbers):
    """Each with a sentence that no other number gives, so that it has to reach the models."""
    return [review(f"n{number}", f"{TEXTS[number % len(TEXTS)][:-1]} on order {number}.") for number in numbers]


class Worker:
    def __init__(self, arguments, env=None):
        self.port = free_port()
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 (it lives as long as the worker)
        self.process = subprocess.Popen(
            [COMMAND, "run", *map(str, arguments)],
            stderr=self._log,
            env=os.environ | {"OPINIONSTREAM_PORT": str(self.port)} | (env or {}),
        )

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def get(self, path):
        assert self.process.poll() is None, self.log
        try:
            with _HTTP.open(f"http://127.0.0.1:{self.port}{path}", timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def wait_ready(self):
        wait_until(lambda: self.get("/readyz")[0] == 200)
        return self

    def wait_for_outage(self, service):
        wait_until(lambda: self.metric("opinionstream_service_up", 1, service=service) == 0)

    def metric(self, name, default=0, **labels):
        lines = [line for line in self.get("/metrics")[1].splitlines() if line.startswith(name)]
        families = text_string_to_metric_families("\n".join(lines))
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        values = [sample.value for sample in samples if labels.items() <= sample.labels.items()]
        return sum(values) if values else default

    def megabytes(self):
        return self.metric("process_resident_memory_bytes") / 2**20

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def last_words(self):
        """The line with which it gave up."""
        assert self.process.wait(120) == 1, self.log
        assert "Traceback" not in self.log
        return self.log.splitlines()[-1]


class Rig:
    def __init__(self, kafka, triton, seed=0):
        self.kafka, self.triton = kafka, triton
        self.name = f"t{secrets.token_hex(4)}"  # also the group and the output prefix
        self.topic = f"{self.name}-in"
        self.aspects, self.dead_letters = f"{self.name}.aspect-sentiment", f"{self.name}.dead-letter"
        self.random = random.Random(seed)
        self.workers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            print(worker.log[-3000:], file=sys.stderr)

    def options(self):
        """Later options replace these."""
        triton = ["--triton", self.triton.address]
        triton += ["--triton-ca", self.triton.certificates.ca] if self.triton.secured else []
        return ["--brokers", self.kafka.address, "--group", self.name, "--output-prefix", self.name, *triton]

    def start_worker(self, *options, env=None):
        self.workers.append(Worker([*self.options(), "--topics", self.topic, "--partitions", 2, *options], env))
        return self.workers[-1]

    def admin(self, call):
        async def ask():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.kafka.address)
            await admin.start()
            try:
                return await call(admin)
            finally:
                await admin.close()

        return asyncio.run(ask())

    def create(self, topic=None, partitions=3, **config):
        topic = topic or self.topic
        self.admin(lambda admin: admin.create_topics([NewTopic(topic, partitions, 1, None, _dotted(config))]))
        wait_until(lambda: topic in self.admin(lambda admin: admin.list_topics()))
        return self

    def configure(self, topic, **config):
        """Replaces all of the topic's own settings."""
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, _dotted(config))
        [response] = self.admin(lambda admin: admin.alter_configs([resource]))
        assert response.resources[0][0] == 0, response
        wait_until(lambda: self.own_settings(topic) == _dotted(config))

    def own_settings(self, topic):
        [described] = self.admin(lambda admin: admin.describe_configs([ConfigResource("topic", topic)]))
        return {name: value for name, value, _, source, *_ in described.resources[0][-1] if source == _OWN_SETTING}

    def mixed(self, count):
        """Mostly reviews, with a few deletions, keep-alives and broken messages."""
        for _ in range(count):
            key, draw = f"r{self.random.randrange(_KEYS)}", self.random.random()
            if draw < 0.97:
                yield review(key, self.random.choice(TEXTS))
            elif draw < 0.98:
                yield message(key, None, "deleted")
            elif draw < 0.99:
                yield message(key, {"limit": {"track": 5}}, "nothing")
            else:
                yield message(key, b'{"id": "' + key.encode() + b'", "text": "cut sho', "dead-letter")

    def feed(self, messages, **producer_options):
        asyncio.run(self._send(messages, **producer_options))

    def feed_and_interrupt(self, messages, interrupt):
        """Call `interrupt` at a random moment just after the first new event, when work is in flight."""

        async def race():
            async with AIOKafkaConsumer(bootstrap_servers=self.kafka.address) as consumer:
                await verifier.assign_all(consumer, self.aspects)
                await consumer.seek_to_end()
                sending = asyncio.create_task(self._send(messages, max_batch_size=2**13))
                await asyncio.wait_for(consumer.getone(), 120)
                await asyncio.sleep(self.random.uniform(0, 0.05))
                interrupt()
                await sending

        asyncio.run(race())

    async def _send(self, messages, **producer_options):
        options = {"enable_idempotence": True, "max_batch_size": 2**17, **producer_options}
        async with AIOKafkaProducer(bootstrap_servers=self.kafka.address, **options) as producer:
            for each in messages:
                last = await producer.send(self.topic, **each)
            await last

    def read(self, topic):
        messages = []
        asyncio.run(verifier.scan(self.kafka.address, topic, messages.append))
        return messages

    def events(self):
        return [json.loads(event.value) for event in self.read(self.aspects)]

    def ends(self, topic=None):
        """By partition. Open transactions count."""
        topic = topic or self.topic

        async def ask():
            async with AIOKafkaConsumer(bootstrap_servers=self.kafka.address) as consumer:
                return await consumer.end_offsets(await verifier.assign_all(consumer, topic))

        return {partition.partition: end for partition, end in asyncio.run(ask()).items()}

    def committed(self):
        try:
            offsets = self.admin(lambda admin: admin.list_consumer_group_offsets(self.name))
        except KafkaError:  # the coordinator is still starting
            return {}
        return {partition.partition: place.offset for partition, place in offsets.items() if place.offset > 0}

    def wait_done(self, seconds=120):
        ends = {partition: end for partition, end in self.ends().items() if end}

        def done():
            assert any(worker.process.poll() is None for worker in self.workers), "no worker is left"
            return self.committed() == ends

        wait_until(done, seconds, pause=0.3)

    def verify(self, **bounds):
        account = asyncio.run(verifier.verify(self.kafka.address, self.topic, self.name, **bounds))
        assert not account.faults, (len(account.faults), account.faults[:10])
        return account

    def finish(self, seconds=120):
        """Wait until all is committed, then account for it."""
        self.wait_done(seconds)
        return self.verify()


def _dotted(config):
    return {name.replace("_", "."): str(value) for name, value in config.items()}
