"""Lists and replays the dead letters that have not been replayed yet.

A replay analyses them itself and writes nothing to their source topics, whose other consumers would see repeats.
Its progress is the committed offset of a group of its own. A letter that fails again goes to the end of the topic.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from itertools import chain

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from opinionstream.analysis.pipeline import open_pipeline
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.errors import SettingsError
from opinionstream.records.messages import MessageReader
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.connection import explained, verify_connection
from opinionstream.stream.consumer import committed_offsets, open_consumer, start_offsets
from opinionstream.stream.dead_letters import Cause, open_letter
from opinionstream.stream.delivery import open_outlet
from opinionstream.stream.health import Health
from opinionstream.stream.intake import Batch, read_message
from opinionstream.stream.processor import Processor
from opinionstream.stream.producer import Limits, Message
from opinionstream.stream.settings import KafkaSettings, TopicSettings

_CHUNK = 200  # letters
_PATIENCE = 60.0  # seconds for Kafka to make any progress

_Chunk = tuple[TopicPartition, list[ConsumerRecord], int]  # with the offset that follows it


class DeadLetters:
    def __init__(self, kafka: KafkaSettings, outputs: TopicSettings, group: str) -> None:
        self._kafka, self._outputs, self._group = kafka, outputs, f"{group}.replay"

    async def causes(self) -> AsyncIterator[Cause]:
        partitions = await self._partitions()
        with explained():
            async with open_consumer(self._kafka, None) as consumer:
                consumer.assign(partitions)
                async for _, letters, _ in self._pending(consumer, partitions):
                    for opened in filter(None, map(open_letter, letters)):
                        yield opened[0]

    async def replay(self, reading: ReadSettings, analysis: AnalysisSettings, exactly_once: bool) -> Counter[str]:
        """Counts the letters by their new outcome."""
        kafka, partitions, reader = self._kafka, await self._partitions(), MessageReader(reading)
        limits = Limits(kafka, self._outputs.worker_outputs)
        await limits.refresh()
        totals: Counter[str] = Counter()
        with explained():
            async with open_pipeline(analysis) as pipeline, open_consumer(kafka, self._group) as consumer:
                processor = Processor(pipeline, self._outputs, limits, Health())
                consumer.assign(partitions)
                async with open_outlet(
                    kafka, limits, consumer, partitions, group=self._group, exactly_once=exactly_once
                ) as outlet:
                    async for partition, letters, offset in self._pending(consumer, partitions):
                        originals, kept = await self._originals(letters)
                        await reader.fetch_schemas(originals)
                        entries = [(original, read_message(reader, original)) for original in originals]
                        output = await processor.process(Batch(entries, {partition: offset}))
                        messages = [*chain.from_iterable(output.messages.values()), *kept]
                        output.messages.clear()
                        output.messages[partition] = messages  # under the partition whose offset is committed
                        await asyncio.wait_for(outlet.deliver(output), _PATIENCE)
                        for (_, outcome), count in output.outcomes.items():
                            totals[outcome] += count
                        totals["dead_letter"] += len(kept)
        return totals

    async def _partitions(self) -> list[TopicPartition]:
        topic = self._outputs.dead_letters
        count = (await verify_connection(self._kafka, [topic])).get(topic)
        if count is None:
            raise SettingsError(f"Topic {topic} does not exist: no worker has run yet, or --output-prefix is wrong.")
        return [TopicPartition(topic, number) for number in range(count)]

    async def _pending(self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> AsyncIterator[_Chunk]:
        committed = await committed_offsets(self._kafka, self._group, partitions)
        starts = await start_offsets(consumer, partitions, committed, None)
        ends = await consumer.end_offsets(partitions)
        for partition in partitions:
            async for letters, offset in _read(consumer, partition, starts[partition], ends[partition]):
                yield partition, letters, offset

    async def _originals(self, letters: list[ConsumerRecord]) -> tuple[list[ConsumerRecord], list[Message]]:
        """The messages to try again, and the letters whose message was too large to keep and has since expired."""
        originals, kept = [], []
        for letter in letters:
            if (opened := open_letter(letter)) is None:
                continue
            cause, original = opened
            if found := original if cause.complete else await self._fetch_from_source(cause):
                originals.append(found)
            else:
                kept.append(Message(letter.topic, letter.partition, letter.key, letter.value, list(letter.headers)))
        return originals, kept

    async def _fetch_from_source(self, cause: Cause) -> ConsumerRecord | None:
        if (await verify_connection(self._kafka, [cause.topic])).get(cause.topic, 0) <= cause.partition:
            return None
        partition = TopicPartition(cause.topic, cause.partition)
        async with open_consumer(self._kafka, None) as consumer:
            consumer.assign([partition])
            end = min(cause.offset + 1, (await consumer.end_offsets([partition]))[partition])
            async with aclosing(_read(consumer, partition, cause.offset, end)) as chunks:
                async for messages, _ in chunks:
                    # The timestamp tells it from a message at the same offset of a topic that was made anew.
                    return next((message for message in messages if message.timestamp == cause.timestamp), None)
        return None


async def _read(
    consumer: AIOKafkaConsumer, partition: TopicPartition, start: int, end: int
) -> AsyncGenerator[tuple[list[ConsumerRecord], int], None]:
    consumer.seek(partition, start)
    while start < end:
        messages: list[ConsumerRecord] = []
        async with asyncio.timeout(_PATIENCE):
            while await consumer.position(partition) <= start:
                fetched = await consumer.getmany(partition, timeout_ms=200, max_records=_CHUNK)
                messages += fetched.get(partition, [])
        start = min(await consumer.position(partition), end)
        yield [message for message in messages if message.offset < end], start
