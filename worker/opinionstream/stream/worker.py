"""Membership of the consumer group. Any failure of Kafka is met in one way: drop the clients and join again."""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from opinionstream.errors import UnavailableError
from opinionstream.records.messages import MessageReader
from opinionstream.stream import metrics
from opinionstream.stream.connection import explained
from opinionstream.stream.consumer import (
    REBALANCE_SECONDS,
    Offsets,
    check_fetcher,
    committed_offsets,
    fetch,
    open_consumer,
    start_offsets,
)
from opinionstream.stream.delivery import Flow, open_outlet
from opinionstream.stream.health import Health, pauses
from opinionstream.stream.intake import Intake, UnreadableGuard
from opinionstream.stream.processor import Processor
from opinionstream.stream.producer import Limits
from opinionstream.stream.settings import KafkaSettings, TopicSettings, WorkerSettings
from opinionstream.stream.topics import ensure_topics

log = logging.getLogger(__name__)

_LAG_SECONDS = 2.0
_STABLE_SECONDS = 60.0  # a membership that lasted this long resets the back-off


class _Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    """Holds a rebalance back until the work on the present partitions has drained."""

    def __init__(self) -> None:
        self.revoked = asyncio.Event()
        self.revoked.set()
        self.working = asyncio.Lock()

    async def on_partitions_revoked(self, revoked: object) -> None:
        self.revoked.set()
        async with self.working:
            pass

    def on_partitions_assigned(self, assigned: object) -> None:
        self.revoked.clear()


class Worker:
    def __init__(
        self,
        settings: WorkerSettings,
        kafka: KafkaSettings,
        outputs: TopicSettings,
        limits: Limits,
        reader: MessageReader,
        processor: Processor,
        health: Health,
    ) -> None:
        self._settings, self._kafka, self._outputs, self._limits = settings, kafka, outputs, limits
        self._reader, self._processor, self._health = reader, processor, health
        self._guard = UnreadableGuard(settings.max_unreadable)
        self._stopping = asyncio.Event()
        self._flowing = False

    def drain(self) -> bool:
        """Stop after the batches in flight. False if there can be none, so that `run` may just be cancelled."""
        self._stopping.set()
        return self._flowing

    async def run(self) -> None:
        pause = pauses(longest=10.0)
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                with explained():
                    await self._be_member()
            except UnavailableError as error:
                if self._stopping.is_set():
                    return
                if isinstance(error.__cause__, errors.MessageSizeTooLargeError):
                    self._limits.assume_less()
                if time.monotonic() - started > _STABLE_SECONDS:
                    pause = pauses(longest=10.0)
                with self._health.watch("kafka", patience=None) as report:
                    report(error)
                    await asyncio.sleep(next(pause))
                    await self._health.wait_for("kafka", self._prepare_topics)

    async def _prepare_topics(self) -> None:
        await ensure_topics(self._kafka, self._outputs.worker_outputs, self._outputs)
        await self._limits.refresh()

    async def _be_member(self) -> None:
        rebalances = _Rebalances()
        async with open_consumer(self._kafka, self._settings.group, self._settings.session_seconds) as consumer:
            consumer.subscribe(self._settings.topics, listener=rebalances)
            while not self._stopping.is_set():
                with self._health.watch("kafka", patience=REBALANCE_SECONDS):
                    async with asyncio.timeout(2 * REBALANCE_SECONDS):
                        while rebalances.revoked.is_set():
                            # This waits for partitions and raises the group's errors. `_own` rewinds what it takes.
                            await fetch(consumer, 1)
                            await asyncio.sleep(0.01)
                async with rebalances.working:
                    await self._own(consumer, sorted(consumer.assignment()), rebalances.revoked)

    async def _own(self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition], revoked: asyncio.Event) -> None:
        """Work on the partitions, from their committed offsets, until they are revoked."""
        settings = self._settings
        async with AsyncExitStack() as stack:
            outlet_context = open_outlet(
                self._kafka,
                self._limits,
                consumer,
                partitions,
                group=settings.group,
                exactly_once=settings.exactly_once,
            )
            with self._health.watch("kafka"):
                async with asyncio.timeout(REBALANCE_SECONDS):
                    outlet = await stack.enter_async_context(outlet_context)
                    committed = await committed_offsets(self._kafka, settings.group, partitions)
                    offsets = await start_offsets(consumer, partitions, committed, settings.start)
            for partition, offset in offsets.items():
                consumer.seek(partition, offset)
            self._announce(partitions, committed)
            stack.callback(metrics.LAG.clear)
            stack.callback(metrics.PARTITIONS.set, 0)
            intake = Intake(consumer, committed, self._reader, self._processor.budget, self._guard, self._health)
            ends = (revoked.wait(), self._stopping.wait(), self._watch_lag(consumer, offsets))
            self._flowing = True
            try:
                await Flow(intake, self._processor, outlet, offsets, self._health).run(*map(asyncio.create_task, ends))
            finally:
                self._flowing = False

    def _announce(self, partitions: Collection[TopicPartition], committed: Offsets) -> None:
        names = [f"{topic}[{number}]" for topic, number in partitions]
        log.info("Ready. Reading %d partition(s).", len(names), extra={"partitions": names})
        if self._health.phase == "starting":
            self._health.phase = "running"
            if self._settings.start and committed:
                log.warning("--from does not move offsets that are committed. To read again, use a new --group.")
        metrics.ASSIGNMENTS.inc()
        metrics.PARTITIONS.set(len(partitions))

    async def _watch_lag(self, consumer: AIOKafkaConsumer, committed: Offsets) -> None:
        """Also how an idle worker notices that Kafka is away, since aiokafka's fetches retry in silence."""
        partitions = list(committed) or [TopicPartition(self._outputs.aspects, 0)]
        earliest = dict(committed)
        while True:
            check_fetcher(consumer)
            with self._health.watch("kafka", patience=5.0):
                ends = await consumer.end_offsets(partitions)
                # For its warning, once for each deletion: aiokafka passes over what retention has taken in silence.
                due = {partition: max(offset, earliest[partition]) for partition, offset in committed.items()}
                earliest = await start_offsets(consumer, list(due), due, None)
            for partition, offset in committed.items():
                metrics.LAG.labels(*partition).set(max(0, ends[partition] - offset))
            await asyncio.sleep(_LAG_SECONDS)
