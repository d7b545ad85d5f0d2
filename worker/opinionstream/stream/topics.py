"""Creates topics and reads their limits. `TopicSettings` has their names."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiokafka import AIOKafkaClient, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from opinionstream.errors import SettingsError, UnavailableError
from opinionstream.stream.connection import explained, verify_connection
from opinionstream.stream.settings import KafkaSettings, TopicSettings

log = logging.getLogger(__name__)

_DAY_MS = 24 * 3600 * 1000
_BROKER_DEFAULT = -1
_NO_PARTITION = 2**31 - 1


@dataclass(frozen=True)
class SizeLimit:
    """The largest batch that a topic takes."""

    size: int = 1_000_000  # bytes
    after_compression: bool = False  # the broker keeps our compression, so the compressed size is what counts


@asynccontextmanager
async def open_admin(kafka: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**kafka.impatient_arguments())
    try:
        with explained():
            await admin.start()
            yield admin
    finally:
        await admin.close()


async def ensure_topics(kafka: KafkaSettings, names: Sequence[str], shape: TopicSettings) -> None:
    """Create the topics that are missing, with the broker's own replication, and wait until they are there."""
    existing = await verify_connection(kafka, names)
    missing = [name for name in names if name not in existing]
    if not missing:
        return
    await create_topics(kafka, missing, shape)
    for _ in range(100):
        if len(await verify_connection(kafka, missing)) == len(missing):
            return
        await asyncio.sleep(0.2)
    raise UnavailableError(f"Kafka has not finished creating {', '.join(missing)}.")


async def create_topics(
    kafka: KafkaSettings, names: Sequence[str], shape: TopicSettings, *, dry_run: bool = False
) -> None:
    config = {"retention.ms": str(shape.retention_days * _DAY_MS), "cleanup.policy": "delete"}
    topics = [NewTopic(name, shape.partitions, _BROKER_DEFAULT, {}, config) for name in names]
    async with open_admin(kafka) as admin:
        response = await admin.create_topics(topics, validate_only=dry_run)
    for name, code, detail in response.topic_errors:
        error = errors.for_code(code)
        if error is errors.NoError and not dry_run:
            log.info("Created topic %s with %d partitions.", name, shape.partitions)
        elif error is errors.TopicAuthorizationFailedError:
            raise SettingsError(f"Topic {name} is missing, and Kafka denies creating it. Create it, or grant Create.")
        elif error not in (errors.NoError, errors.TopicAlreadyExistsError):
            kind = UnavailableError if error.retriable else SettingsError
            raise kind(f"Kafka cannot create topic {name}: {detail or error.__name__}")


async def size_limits(kafka: KafkaSettings, names: Sequence[str]) -> dict[str, SizeLimit]:
    """The limits of those topics whose configuration we may read."""
    wanted = dict.fromkeys(("max.message.bytes", "compression.type"))
    async with open_admin(kafka) as admin:
        responses = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, n, wanted) for n in names])
    limits = {}
    for _code, _detail, _type, name, entries in responses[0].resources:
        config = {key: value for key, value, *_ in entries}
        if size := config.get("max.message.bytes"):
            limits[name] = SizeLimit(int(size), config.get("compression.type") == "producer")
    return limits


async def verify_write(kafka: KafkaSettings, names: Sequence[str]) -> None:
    """Writes nothing: the broker checks the permission before it finds that there is no such partition."""
    builder = DefaultRecordBatchBuilder(2, 0, 0, producer_id=-1, producer_epoch=-1, base_sequence=-1, batch_size=1024)
    builder.append(0, None, None, b"", [])
    batches = [(_NO_PARTITION, bytes(builder.build()))]
    request = ProduceRequest(None, 1, 5000, [(name, batches) for name in names])
    client = AIOKafkaClient(**kafka.impatient_arguments())
    try:
        with explained():
            await client.bootstrap()
            response = await client.send(client.get_random_node(), request)
            refusal = errors.TopicAuthorizationFailedError
            if denied := [name for name, [(_, code, *_)] in response.topics if code == refusal.errno]:
                raise refusal(denied)
    finally:
        await client.close()
