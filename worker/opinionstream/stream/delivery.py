"""Why nothing is lost. The numbered steps are those of docs/guarantees.md.

An offset is committed in step 4 and nowhere else. Whatever fails or is cancelled before it, the partition's next owner
starts from the last commit and does the batch again.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import chain
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from opinionstream.stream.consumer import Offsets
from opinionstream.stream.health import Health
from opinionstream.stream.intake import Intake
from opinionstream.stream.metrics import STAGE_SECONDS
from opinionstream.stream.processor import Output, Processor
from opinionstream.stream.producer import Limits, all_of, open_producer, publish
from opinionstream.stream.settings import KafkaSettings
from opinionstream.stream.topics import verify_write

_IN_FLIGHT = 4  # batches between fetch and commit
_FINISH_ANALYSIS = 3.0  # seconds into a drain. What is dropped then has published nothing, so it makes no repeats.
_FINISH_DELIVERY = 3.5  # seconds more


class Flow:
    """The stages overlap. Batches are delivered one by one, in the order in which they were fetched."""

    def __init__(self, intake: Intake, processor: Processor, outlet: "Outlet", committed: Offsets, health: Health):
        self._intake, self._processor, self._outlet, self._health = intake, processor, outlet, health
        self._committed = committed  # kept up to date for the caller
        self._slots = asyncio.Semaphore(_IN_FLIGHT)
        self._in_order: asyncio.Queue[asyncio.Task[Output] | None] = asyncio.Queue()
        self._analysing: set[asyncio.Task[Output]] = set()

    async def _fetch(self) -> None:
        while await self._slots.acquire():
            batch = await self._intake.next_batch()  # 1. Fetch.
            analysis = asyncio.create_task(self._processor.process(batch))  # 2. Analyse.
            self._analysing.add(analysis)
            analysis.add_done_callback(self._analysing.discard)
            self._in_order.put_nowait(analysis)
            # In a backlog, the next batch is made ready while the models work. Otherwise it could only queue for them,
            # so its messages are better left to gather.
            while len(self._analysing) > (1 if batch.backlog else 0):
                await asyncio.wait(self._analysing, return_when=asyncio.FIRST_COMPLETED)

    async def _deliver(self) -> None:
        while analysis := await self._in_order.get():
            output = await analysis  # if it failed or was dropped, no later batch is delivered
            with self._health.watch("kafka"):
                await self._outlet.deliver(output)  # 3. Publish, and wait for the broker. 4. Commit.
            self._committed.update(output.offsets)
            output.count()
            self._slots.release()

    async def run(self, *ends: asyncio.Task[Any]) -> None:
        """Work until a stage fails or one of `ends` is done. Then drain, and raise what failed."""
        fetching, delivering = asyncio.create_task(self._fetch()), asyncio.create_task(self._deliver())
        try:
            await asyncio.wait([fetching, delivering, *ends], return_when=asyncio.FIRST_COMPLETED)
            fetching.cancel()
            self._in_order.put_nowait(None)
            await asyncio.wait([delivering], timeout=_FINISH_ANALYSIS)
            for analysis in self._analysing:
                analysis.cancel()
            await asyncio.wait([delivering], timeout=_FINISH_DELIVERY)
            for task in (delivering, fetching, *ends):
                if task.done() and not task.cancelled():
                    task.result()
        finally:
            for task in (delivering, fetching, *ends, *self._analysing):
                task.cancel()


class AtLeastOnce:
    def __init__(self, producer: AIOKafkaProducer, consumer: AIOKafkaConsumer) -> None:
        self._producer, self._consumer = producer, consumer

    async def deliver(self, output: Output) -> None:
        with STAGE_SECONDS.labels("produce").time():
            await publish(self._producer, chain.from_iterable(output.messages.values()))  # 3.
        with STAGE_SECONDS.labels("commit").time():
            await self._consumer.commit(output.offsets)  # 4.


class ExactlyOnce:
    """A transaction for each input partition, under an id that goes with the partition.

    aiokafka sends no group generation with a transaction's offsets, so the id alone fences a former owner.
    """

    def __init__(self, producers: dict[TopicPartition, AIOKafkaProducer], group: str) -> None:
        self._producers, self._group = producers, group

    async def deliver(self, output: Output) -> None:
        await all_of(self._transact(partition, output) for partition in output.offsets)

    async def _transact(self, partition: TopicPartition, output: Output) -> None:
        producer = self._producers[partition]
        await producer.begin_transaction()  # if it fails, the next producer with this id aborts it
        with STAGE_SECONDS.labels("produce").time():
            await publish(producer, output.messages[partition])  # 3.
        with STAGE_SECONDS.labels("commit").time():
            await producer.send_offsets_to_transaction({partition: output.offsets[partition]}, self._group)  # 4.
            await producer.commit_transaction()


Outlet = AtLeastOnce | ExactlyOnce


@asynccontextmanager
async def open_outlet(
    kafka: KafkaSettings,
    limits: Limits,
    consumer: AIOKafkaConsumer,
    partitions: Collection[TopicPartition],
    *,
    group: str,
    exactly_once: bool,
) -> AsyncIterator[Outlet]:
    """Read the committed offsets only after this: it waits for a former owner's transactions to end."""
    if not exactly_once:
        async with open_producer(kafka, limits) as producer:
            yield AtLeastOnce(producer, consumer)
        return
    # If one topic is refused, aiokafka sends the batches for the others outside any transaction.
    await verify_write(kafka, limits.topics)
    producers: dict[TopicPartition, AIOKafkaProducer] = {}
    exits = {partition: AsyncExitStack() for partition in partitions}

    async def start(partition: TopicPartition) -> None:
        opening = open_producer(kafka, limits, f"{group}:{partition.topic}:{partition.partition}")
        producers[partition] = await exits[partition].enter_async_context(opening)

    try:
        await all_of(map(start, partitions))
        yield ExactlyOnce(producers, group)
    finally:
        await all_of(stack.aclose() for stack in exits.values())
