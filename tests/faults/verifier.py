"""Accounts for every input from the topics alone. It shares no code with the worker.

Each input says in its `expect` header what must become of it: events, deleted, dead-letter or nothing.
"""

import asyncio
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from aiokafka import AIOKafkaConsumer, TopicPartition

KINDS = ("aspect-sentiment", "subjectivity")


@dataclass
class Account:
    inputs: int = 0
    repeats: int = 0
    models: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)


async def assign_all(consumer, topic):
    partitions = [TopicPartition(topic, number) for number in await consumer._client._wait_on_metadata(topic)]
    consumer.assign(partitions)
    return partitions


async def scan(brokers, topic, visit):
    """Call `visit` with each committed message, in the order of its partition."""
    consumer = AIOKafkaConsumer(
        bootstrap_servers=brokers, isolation_level="read_committed", auto_offset_reset="earliest", fetch_max_wait_ms=20
    )
    async with consumer, asyncio.timeout(900):
        partitions = await assign_all(consumer, topic)
        for partition, end in (await consumer.end_offsets(partitions)).items():
            while await consumer.position(partition) < end:
                for message in (await consumer.getmany(partition, timeout_ms=20)).get(partition, ()):
                    visit(message)


async def verify(brokers, source, prefix, *, below=None, since=None):
    """With `below`, only the inputs under each partition's offset are due. Those under `since` must give nothing."""
    account = Account()
    expected = {}  # by partition and offset: the outcome, the key, and a hash of the content

    def note_input(message):
        if since is None or message.offset >= since[message.partition]:
            outcome = dict(message.headers)["expect"].decode()
            content = json.loads(message.value)["text"] if outcome == "events" else message.value
            expected[message.partition, message.offset] = outcome, message.key, hash(content)

    await scan(brokers, source, note_input)
    due = {place for place in expected if below is None or place[1] < below.get(place[0], 0)}
    account.inputs = len(due)
    for kind in KINDS:
        seen = await _check_events(brokers, source, prefix, kind, expected, account)
        account.faults += [
            f"{kind} lost for {place}" for place in due - seen if expected[place][0] in ("events", "deleted")
        ]
    seen = await _check_dead_letters(brokers, source, prefix, expected, account)
    account.faults += [f"dead letter lost for {place}" for place in due - seen if expected[place][0] == "dead-letter"]
    return account


async def _check_events(brokers, source, prefix, kind, expected, account):
    ids = {}
    latest = defaultdict(lambda: -1)  # offset, by key and input partition
    homes = {}  # output partition, by key

    def check(message):
        event = json.loads(message.value)
        place = event["origin"]["partition"], event["origin"]["offset"]
        outcome, key, content = expected.get(place, (None, None, None))
        if event["source"] != source or event["type"] != {"events": kind, "deleted": "deleted"}.get(outcome):
            account.faults.append(f"{event['type']} event for {place}, which should give {outcome}")
            return
        if not message.key == key == event["record_id"].encode():
            account.faults.append(f"{kind} has the wrong key for {place}")
        if outcome == "events":
            account.models[event["model"]] += 1
            if hash(event["text"]) != content:
                account.faults.append(f"{kind} has another record's text for {place}")
        if place in ids:
            account.repeats += 1
            if ids[place] != event["id"]:
                account.faults.append(f"{kind} repeated with another id for {place}")
            return
        ids[place] = event["id"]
        if place[1] < latest[key, place[0]] or homes.setdefault(key, message.partition) != message.partition:
            account.faults.append(f"{kind} out of order for {place}")
        latest[key, place[0]] = place[1]

    await scan(brokers, f"{prefix}.{kind}", check)
    return ids.keys()


async def _check_dead_letters(brokers, source, prefix, expected, account):
    seen = set()

    def check(message):
        headers = dict(message.headers)
        place = int(headers["dead-letter.partition"]), int(headers["dead-letter.offset"])
        original = "dead-letter", message.key, hash(message.value)
        if headers["dead-letter.topic"].decode() != source or expected.get(place) != original:
            account.faults.append(f"wrong dead letter for {place}: {headers['dead-letter.reason']}")
        account.repeats += place in seen
        seen.add(place)

    await scan(brokers, f"{prefix}.dead-letter", check)
    return seen
