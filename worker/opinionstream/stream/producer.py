"""Writes messages in compressed batches, and returns only when the broker has confirmed them all."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaProducer, errors
from aiokafka.codec import zstd_encode
from aiokafka.partitioner import murmur2
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from msgspec import Struct

from opinionstream.errors import SettingsError, UnavailableError
from opinionstream.stream.connection import explain
from opinionstream.stream.settings import KafkaSettings
from opinionstream.stream.topics import SizeLimit, size_limits

Headers = Sequence[tuple[str, bytes | None]]

_BATCH_BYTES = 512 * 1024
_SMALLEST_LIMIT = 2048  # below this, ordinary events do not fit: the topic is at fault, not the record
_FRAME_BYTES = 128  # what compression may add
_CLOSE_SECONDS = 1.0


class Message(Struct, gc=False):
    topic: str
    route: int  # modulo the topic's partitions
    key: bytes | None
    value: bytes | None
    headers: Headers


def route_of(key: bytes) -> int:
    """As Kafka's default partitioner, so that our topics can be joined with others that have the same keys."""
    return int(murmur2(key)) & 0x7FFFFFFF


class Limits:
    """How large a message each topic takes."""

    def __init__(self, kafka: KafkaSettings, topics: Sequence[str]) -> None:
        self._kafka, self.topics = kafka, topics
        self._known: dict[str, SizeLimit] = {}
        self._assumed = SizeLimit()  # for topics whose configuration we may not read

    async def refresh(self) -> None:
        self._known = await size_limits(self._kafka, self.topics)
        for topic, limit in self._known.items():
            if limit.size < _SMALLEST_LIMIT:
                raise UnavailableError(f"Topic {topic} takes only {limit.size} bytes. Raise its max.message.bytes.")

    def assume_less(self) -> None:
        """The broker has refused a batch for its size."""
        self._assumed = SizeLimit(max(self._assumed.size // 2, _SMALLEST_LIMIT))

    def of(self, topic: str) -> SizeLimit:
        return self._known.get(topic, self._assumed)

    @property
    def batch_bytes(self) -> int:
        return min(_BATCH_BYTES, *(self.of(topic).size - _FRAME_BYTES for topic in self.topics))

    def allow(self, message: Message) -> bool:
        limit = self.of(message.topic)
        room = limit.size - _FRAME_BYTES
        size: int = DefaultRecordBatchBuilder.estimate_size_in_bytes(message.key, message.value, list(message.headers))
        if size > room and limit.after_compression and message.value:
            size += len(zstd_encode(message.value)) * 101 // 100 - len(message.value)
        return size <= room


@asynccontextmanager
async def open_producer(
    kafka: KafkaSettings, limits: Limits, transactional_id: str | None = None
) -> AsyncIterator[AIOKafkaProducer]:
    """Idempotent, so that its retries neither repeat nor reorder a batch."""
    producer = AIOKafkaProducer(
        **kafka.impatient_arguments(),
        acks="all",
        enable_idempotence=True,
        transactional_id=transactional_id,
        compression_type="zstd",  # aiokafka's lz4 and gzip run at their slowest level
        max_batch_size=limits.batch_bytes,
    )
    try:
        await producer.start()
        yield producer
    finally:
        await _close(producer)


async def publish(producer: AIOKafkaProducer, messages: Iterable[Message]) -> None:
    """Messages with the same topic and route stay in order. Each is stamped with the present time."""
    counts: dict[str, int] = {}
    queues: defaultdict[tuple[str, int], list[Message]] = defaultdict(list)
    for message in messages:
        if message.topic not in counts:
            counts[message.topic] = len(await producer.partitions_for(message.topic))
        queues[message.topic, message.route % counts[message.topic]].append(message)
    await all_of(_publish_in_order(producer, topic, partition, queue) for (topic, partition), queue in queues.items())


async def all_of(calls: Iterable[Awaitable[None]]) -> None:
    """Wait for every call. A missing permission fails the others too, so it is the error to raise."""
    failures = [failure for failure in await asyncio.gather(*calls, return_exceptions=True) if failure is not None]
    if failures:
        raise max(failures, key=lambda error: isinstance(error, errors.KafkaError) and _is_final(error))


def _is_final(error: Exception) -> bool:
    return isinstance(explain(error), SettingsError)


async def _publish_in_order(producer: AIOKafkaProducer, topic: str, partition: int, queue: list[Message]) -> None:
    sent = 0
    while sent < len(queue):
        batch = producer.create_batch()
        for index in range(sent, len(queue)):  # an empty batch takes a message of any size
            message = queue[index]
            if batch.append(timestamp=None, key=message.key, value=message.value, headers=message.headers) is None:
                break
        sent += batch.record_count()
        confirmation = await producer.send_batch(batch, topic, partition=partition)
        await confirmation


async def _close(producer: AIOKafkaProducer) -> None:
    """Drops what is unconfirmed. stop() would go on sending it, to land behind a later owner's newer events."""
    producer._closed = True
    sender = producer._sender.sender_task
    # The sender takes its first cancellation as a request to finish what it has begun.
    while sender is not None and sender.cancel():  # noqa: ASYNC110
        await asyncio.sleep(0)
    for connection in producer.client._conns.values():
        if connection._writer is not None:
            connection._writer.transport.abort()  # close() would flush
    await asyncio.wait([asyncio.ensure_future(producer.client.close())], timeout=_CLOSE_SECONDS)
