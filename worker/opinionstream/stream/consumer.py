"""A consumer that commits nothing by itself, and the places where its partitions start."""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from datetime import datetime

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from opinionstream.errors import InputError, UnavailableError
from opinionstream.stream.settings import KafkaSettings, WorkerSettings
from opinionstream.stream.topics import open_admin

log = logging.getLogger(__name__)

Offsets = dict[TopicPartition, int]  # of the next message to read

REBALANCE_SECONDS = 30
_CLOSE_SECONDS = 1.0


@asynccontextmanager
async def open_consumer(
    kafka: KafkaSettings, group: str | None, session_seconds: int = WorkerSettings.session_seconds
) -> AsyncIterator[AIOKafkaConsumer]:
    consumer = AIOKafkaConsumer(
        **kafka.client_arguments(),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        session_timeout_ms=session_seconds * 1000,
        heartbeat_interval_ms=min(1000, session_seconds * 1000 // 3),
        rebalance_timeout_ms=REBALANCE_SECONDS * 1000,
        max_poll_interval_ms=2**31 - 1,  # stay in the group through an outage of any length
        metadata_max_age_ms=5000,  # how soon new partitions and topics are seen
        fetch_max_bytes=8 * 2**20,
        fetch_max_wait_ms=100,  # a wait on idle partitions holds up the busy ones of the same broker
    )
    try:
        await consumer.start()
        yield consumer
    finally:
        # Leaving the group can take as long as a rebalance, or an outage. It then ends in the background.
        await asyncio.wait([asyncio.ensure_future(_close(consumer))], timeout=_CLOSE_SECONDS)


async def _close(consumer: AIOKafkaConsumer) -> None:
    try:
        await consumer.stop()
    except errors.KafkaError:  # stop() gives up at a background task that has failed
        await consumer._client.close()


async def fetch(consumer: AIOKafkaConsumer, most: int, timeout_ms: int = 0) -> list[ConsumerRecord]:
    try:
        fetched = await consumer.getmany(timeout_ms=timeout_ms, max_records=most)
    except UnicodeDecodeError:
        (topic, number), unpacking = next(iter(consumer._fetcher._records.items()))
        raise InputError(
            f"The message at offset {unpacking._partition_records.next_fetch_offset} of {topic}[{number}] has a header "
            "whose name is not UTF-8. Fix its producer, and move the group's offset past its batch."
        ) from None
    return [message for messages in fetched.values() for message in messages]


def check_fetcher(consumer: AIOKafkaConsumer) -> None:
    """aiokafka tells nobody when its fetching task dies."""
    if consumer._fetcher.error_future.done():
        raise UnavailableError("The Kafka consumer has stopped fetching.")


async def committed_offsets(kafka: KafkaSettings, group: str, partitions: Collection[TopicPartition]) -> Offsets:
    """Leaves out the partitions that have none.

    aiokafka overlooks the error of a coordinator that is still loading. Its consumer then finds no offsets and reads
    everything again. The admin client lets us tell: a true answer lists each partition, with -1 for "none".
    """
    if not partitions:
        return {}
    async with open_admin(kafka) as admin:
        for _ in range(50):
            try:
                found = await admin.list_consumer_group_offsets(group, partitions=list(partitions))
            except errors.GroupAuthorizationFailedError:
                raise errors.GroupAuthorizationFailedError(group) from None
            except errors.GroupCoordinatorNotAvailableError:
                found = {}
            if all(partition in found for partition in partitions):
                return {partition: place.offset for partition, place in found.items() if place.offset >= 0}
            await asyncio.sleep(0.2)
    raise UnavailableError(f"Kafka cannot give the offsets of group {group}.")


async def start_offsets(
    consumer: AIOKafkaConsumer, partitions: Collection[TopicPartition], committed: Offsets, start: datetime | None
) -> Offsets:
    """The committed offset. Without one, the first message at or after `start`, or the earliest."""
    offsets: Offsets = await consumer.beginning_offsets(partitions)
    for partition, offset in committed.items():
        if offset < offsets[partition]:
            deleted = *partition, offset, offsets[partition]
            log.warning("Kafka deleted %s[%d] from offset %d to %d before it was worked off.", *deleted)
        offsets[partition] = max(offset, offsets[partition])
    if start is not None and (new := [partition for partition in partitions if partition not in committed]):
        offsets |= await consumer.end_offsets(new)  # first, or a message that arrives in between would be skipped
        found = await consumer.offsets_for_times(dict.fromkeys(new, max(0, int(start.timestamp() * 1000))))
        offsets |= {partition: place.offset for partition, place in found.items() if place is not None}
    return offsets
