"""Reads the event topics from the store's own positions, a batch at a time.

It takes the place of Faust's consumer, which reads uncommitted messages, resumes from the group's offsets rather than
the store's, and spends on each message about as much time as the whole of ingest may.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from opinionstream.errors import SettingsError, UnavailableError
from opinionstream.events import SCHEMA
from opinionstream.stream.connection import explained, verify_connection
from opinionstream.stream.settings import KafkaSettings, TopicSettings
from opinionstream.stream.topics import ensure_topics
from opinionstream.trends import outbox, tables
from opinionstream.trends.activity import Activity
from opinionstream.trends.counting import StoredEvent, is_storable
from opinionstream.trends.events import AlertEvent
from opinionstream.trends.store import Batch, Position, Store

_log = logging.getLogger(__name__)
_decode_event = msgspec.json.Decoder(StoredEvent).decode
_decode_alert = msgspec.json.Decoder(AlertEvent).decode
_KNOWN_TYPES = ("aspect-sentiment", "subjectivity", "deleted")

_BATCH_MESSAGES = 10_000
_BATCH_BYTES = 32 * 2**20
_BATCH_SECONDS = 0.3  # a transaction has a fixed cost, and a record's two events should share one
_CHECK_SECONDS = 5
_RETRY_SECONDS = 2


class _Header(msgspec.Struct):
    type: str
    schema: int = SCHEMA


class Feed:
    def __init__(self, kafka: KafkaSettings, topics: TopicSettings, store: Store, activity: Activity) -> None:
        self._kafka, self._topics, self._store, self._activity = kafka, topics, store, activity
        self._names = [topics.aspects, topics.subjectivity, topics.alerts]

    async def run(self, deliver: Callable[[Batch], Awaitable[None]]) -> None:
        """Until cancelled. `deliver` returns once its batch is stored."""
        while True:
            try:
                await ensure_topics(self._kafka, [*self._names, self._topics.trends], self._topics)
                with explained():
                    await self._session(deliver)
            except UnavailableError as error:
                if self._activity.detail != str(error):
                    _log.warning("%s Waiting for it.", error)
                self._activity.state, self._activity.detail = "waiting", str(error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _session(self, deliver: Callable[[Batch], Awaitable[None]]) -> None:
        """Read until the partitions change or an offset is lost. There is no group, so nothing is ever committed."""
        counts = await verify_connection(self._kafka, self._names)
        partitions = [TopicPartition(name, number) for name, count in counts.items() for number in range(count)]
        consumer = AIOKafkaConsumer(
            **self._kafka.client_arguments(),
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",
        )
        try:
            await consumer.start()
            consumer.assign(partitions)
            cursor = _Cursor(
                consumer, await self._store.reading(lambda db: tables.select(db, Position, "FROM positions"))
            )
            backlog = await cursor.seek(partitions)
            self._activity.state, self._activity.detail = "loading", None
            checked = time.monotonic()
            while True:
                messages, missed_until = cursor.sift(await _gather(consumer))
                if messages:
                    await self._recall(messages)
                    await deliver(self._batch(messages, missed_until))
                reached = {partition: await consumer.position(partition) for partition in partitions}
                ends = {
                    partition: consumer.last_stable_offset(partition) or backlog[partition] for partition in reached
                }
                self._activity.lag = sum(max(0, ends[partition] - reached[partition]) for partition in partitions)
                if all(reached[partition] >= end for partition, end in backlog.items()):
                    self._activity.state = "live"
                if time.monotonic() - checked > _CHECK_SECONDS:  # aiokafka itself says nothing of an outage
                    if await verify_connection(self._kafka, self._names) != counts:
                        return
                    checked = time.monotonic()
        except OffsetOutOfRangeError:
            return
        finally:
            await consumer.stop()

    async def _recall(self, messages: Sequence[ConsumerRecord]) -> None:
        announced = []
        for message in messages:
            if message.topic == self._topics.alerts:
                try:
                    announced.append(_decode_alert(message.value or b""))
                except (msgspec.DecodeError, ValueError, RecursionError):
                    _log.warning("Passed over a message on %s that is no alert.", message.topic)
        if announced:
            await self._store.writing(outbox.recall_alerts, self._store, announced)

    def _batch(self, messages: Sequence[ConsumerRecord], missed_until: int | None) -> Batch:
        events, unreadable = [], []
        for message in messages:
            if message.topic != self._topics.alerts:
                try:
                    if (event := _event(message.value)) is not None:
                        events.append(event)
                except (msgspec.DecodeError, ValueError, OverflowError, RecursionError):
                    unreadable.append(message)
        if unreadable:
            first = unreadable[0]
            place = f"{first.topic} partition {first.partition} offset {first.offset}"
            _log.warning("Passed over %d messages that are no events, the first at %s.", len(unreadable), place)
        last = {(message.topic, message.partition): message for message in messages}
        positions = [Position(one.topic, one.partition, one.offset, one.timestamp) for one in last.values()]
        return Batch(events, positions, len(unreadable), missed_until)


class _Cursor:
    """Resumes each partition at its last stored message, and sees from that message whether anything was lost."""

    def __init__(self, consumer: AIOKafkaConsumer, stored: Sequence[Position]) -> None:
        self._consumer = consumer
        self._stored = {TopicPartition(one.topic, one.partition): one for one in stored}
        self._opened = int(time.time())
        self._starts: dict[TopicPartition, int] = {}
        self._to_verify: dict[TopicPartition, Position] = {}
        self._cut: set[TopicPartition] = set()  # those that have dropped messages which were never stored

    async def seek(self, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        """Returns the partitions' present ends."""
        self._starts = await self._consumer.beginning_offsets(partitions)
        ends: dict[TopicPartition, int] = await self._consumer.end_offsets(partitions)
        for partition in partitions:
            last = self._stored.get(partition)
            if last is not None and self._starts[partition] <= last.offset < ends[partition]:
                self._to_verify[partition] = last
                self._consumer.seek(partition, last.offset)
            else:
                self._rewind(partition, last.offset + 1 if last and last.offset < ends[partition] else 0)
        return ends

    def sift(self, messages: list[ConsumerRecord]) -> tuple[list[ConsumerRecord], int | None]:
        """The messages to store, and the time before which some are missing, if this batch shows that."""
        if not self._to_verify and not self._cut:
            return messages, None
        kept, rewound, missed_until = [], set(), None
        for message in messages:
            partition = TopicPartition(message.topic, message.partition)
            if (last := self._to_verify.pop(partition, None)) is not None:
                if (message.offset, message.timestamp) != (last.offset, last.timestamp_ms):
                    _log.warning("%s partition %d is not what it was. Reading it from its start.", *partition)
                    self._rewind(partition, 0)
                    rewound.add(partition)
            elif partition not in rewound:
                kept.append(message)
                if partition in self._cut:
                    self._cut.remove(partition)
                    missed_until = max(missed_until or 0, min(message.timestamp // 1000, self._opened))
        return kept, missed_until

    def _rewind(self, partition: TopicPartition, wanted: int) -> None:
        self._consumer.seek(partition, self._starts[partition])
        if self._starts[partition] > wanted and not partition.topic.endswith(".alerts"):
            self._cut.add(partition)


async def _gather(consumer: AIOKafkaConsumer) -> list[ConsumerRecord]:
    """Wait a while for a first message, then briefly for more."""
    messages: list[ConsumerRecord] = []
    size, deadline = 0, time.monotonic() + 2 * _BATCH_SECONDS
    while len(messages) < _BATCH_MESSAGES and size < _BATCH_BYTES and (left := deadline - time.monotonic()) > 0:
        fetched = await consumer.getmany(timeout_ms=left * 1000, max_records=_BATCH_MESSAGES)
        if fetched and not messages:
            deadline = time.monotonic() + _BATCH_SECONDS
        for some in fetched.values():
            messages += some
            size += sum(message.serialized_value_size for message in some)
    return messages


def _event(value: bytes | None) -> StoredEvent | None:
    """None for a type that this version does not know. Raises if it is no event."""
    try:
        event: StoredEvent = _decode_event(value or b"")
    except msgspec.ValidationError:
        header = msgspec.json.decode(value or b"", type=_Header)
        if header.type not in _KNOWN_TYPES:
            return None
        _check_schema(header.schema)
        raise
    _check_schema(event.schema)
    if not is_storable(event):
        raise ValueError("out of range")
    return event


def _check_schema(schema: int) -> None:
    if schema > SCHEMA:
        raise SettingsError(f"The topics hold events of schema {schema}, and this version reads {SCHEMA}. Upgrade it.")
