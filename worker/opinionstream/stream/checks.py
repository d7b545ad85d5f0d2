"""Tries each connection, topic and model as the worker would, and changes nothing."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass, replace
from typing import Literal

from aiokafka import TopicPartition

from opinionstream.analysis.cache import RedisCache
from opinionstream.analysis.pipeline import open_pipeline
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.errors import OpinionstreamError, SettingsError
from opinionstream.records.messages import MessageReader
from opinionstream.records.record import Unreadable
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.connection import explained, verify_connection
from opinionstream.stream.consumer import committed_offsets, fetch, open_consumer
from opinionstream.stream.intake import read_message
from opinionstream.stream.producer import Limits, open_producer
from opinionstream.stream.settings import KafkaSettings, TopicSettings, WorkerSettings
from opinionstream.stream.topics import create_topics, verify_write

_SAMPLE = 50  # of each partition's latest messages
_PATIENCE = 30.0  # seconds for each check


@dataclass(frozen=True)
class Verdict:
    status: Literal["ok", "note", "FAIL"]
    subject: str
    detail: str


class _Note(str):
    """A detail that is worth a look, though the worker would run."""


@dataclass(frozen=True)
class Checks:
    settings: WorkerSettings
    kafka: KafkaSettings
    outputs: TopicSettings
    reading: ReadSettings
    analysis: AnalysisSettings

    async def run(self) -> AsyncIterator[Verdict]:
        self.settings.refuse_own_output(self.outputs)
        yield (connection := await _verdict("kafka", self._connection()))
        if connection.status == "ok":
            for topic in self.settings.topics:
                yield await _verdict(f"input {topic}", self._input(topic))
            for topic in self.outputs.worker_outputs:
                yield await _verdict(f"output {topic}", self._output(topic))
            yield await _verdict(f"group {self.settings.group}", self._group())
        if self.reading.schema_registry:
            yield await _verdict("schema registry", self._registry())
        if self.analysis.redis:
            yield await _verdict("redis", self._redis(self.analysis.redis))
        yield await _verdict("triton" if self.analysis.triton else "models", self._models(), patience=None)

    async def _connection(self) -> str:
        await verify_connection(self.kafka)
        security = " and ".join(filter(None, ("TLS" if self.kafka.uses_tls else None, self.kafka.kafka_sasl)))
        return f"{self.kafka.brokers}, with {security or 'no TLS or login'}"

    async def _input(self, topic: str) -> str:
        count = (await verify_connection(self.kafka, [topic])).get(topic)
        if count is None:
            return _Note("does not exist yet. Create it, or change --topics.")
        partitions = [TopicPartition(topic, number) for number in range(count)]
        async with open_consumer(self.kafka, None) as consumer:
            consumer.assign(partitions)
            starts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            for partition in partitions:
                consumer.seek(partition, max(starts[partition], ends[partition] - _SAMPLE))
            messages = await fetch(consumer, 10 * _SAMPLE, 0 if starts == ends else 5000)
        if not messages:
            return f"{count} partition(s), no recent messages"
        reader = MessageReader(self.reading)
        await reader.fetch_schemas(messages)
        outcomes = [read_message(reader, message) for message in messages]
        unreadable = [outcome for outcome in outcomes if isinstance(outcome, Unreadable)]
        detail = f"{count} partition(s), {len(messages) - len(unreadable)} of {len(messages)} recent messages readable"
        if len(unreadable) == len(messages):
            raise SettingsError(f"{detail}: {unreadable[-1].reason}")
        return _Note(f"{detail}: {unreadable[-1].reason}") if unreadable else detail

    async def _output(self, topic: str) -> str:
        count = (await verify_connection(self.kafka, [topic])).get(topic)
        if count is None:
            await create_topics(self.kafka, [topic], self.outputs, dry_run=True)
            return f"will be created with {self.outputs.partitions} partition(s)"
        await verify_write(self.kafka, [topic])
        limits = Limits(self.kafka, [topic])
        await limits.refresh()
        return f"{count} partition(s), messages up to {limits.of(topic).size:,} bytes"

    async def _group(self) -> str:
        group = self.settings.group
        existing = await verify_connection(self.kafka, self.settings.topics)
        partitions = [TopicPartition(topic, number) for topic, count in existing.items() for number in range(count)]
        committed = await committed_offsets(self.kafka, group, partitions)
        if self.settings.exactly_once:  # under an id that no worker has, so that none is fenced
            async with open_producer(self.kafka, Limits(self.kafka, self.outputs.worker_outputs), f"{group}:check"):
                pass
        return f"has offsets for {len(committed)} of {len(partitions)} partition(s)"

    async def _registry(self) -> str:
        from opinionstream.records.registry import Registry

        await Registry(self.reading).fetch(["ids/1"])
        return "answers"

    async def _redis(self, url: str) -> str:
        cache = RedisCache(url, self.analysis)
        try:
            await cache.verify()
        finally:
            await cache.close()
        return "answers"

    async def _models(self) -> str:
        async with open_pipeline(replace(self.analysis, redis=None)) as pipeline:
            place = f"at {self.analysis.triton}" if self.analysis.triton else "in-process"
            return f"model {pipeline.model} answers {place}"


async def _verdict(subject: str, check: Awaitable[str], patience: float | None = _PATIENCE) -> Verdict:
    try:
        with explained():
            detail = await asyncio.wait_for(check, patience)
    except OpinionstreamError as error:
        return Verdict("FAIL", subject, str(error))
    return Verdict("note" if isinstance(detail, _Note) else "ok", subject, detail)
