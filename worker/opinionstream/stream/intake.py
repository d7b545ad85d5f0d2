"""Decides what goes into a batch, and stops the worker when a wrong option makes a whole topic unreadable."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from opinionstream.errors import SettingsError
from opinionstream.records.messages import MessageReader
from opinionstream.records.record import Origin, Outcome, Record, Unreadable
from opinionstream.stream import metrics
from opinionstream.stream.blame import blame
from opinionstream.stream.consumer import Offsets, fetch
from opinionstream.stream.health import Health

Entry = tuple[ConsumerRecord, Outcome]

_MAX_MESSAGES = 2000
_MAX_BYTES = 4 * 2**20
_SLICE = 250  # messages unpacked at a time
_IDLE_MS, _ROUND_TRIP_MS = 1000, 5

_TARGET_SECONDS = 2.0  # for a batch's analysis, its wait behind the others in flight included
_MIN_CHARACTERS, _FIRST_CHARACTERS, _MAX_CHARACTERS = 2000, 16_000, 250_000

_UNPROVEN_RUN = 20


@dataclass
class Batch:
    entries: list[Entry] = field(default_factory=list)
    offsets: Offsets = field(default_factory=dict)  # to commit once the entries are delivered
    characters: int = 0
    backlog: bool = False  # more messages were already there


class TextBudget:
    """How much text a batch may hold. It follows the rate of analysis, so that a drain is short on any machine."""

    def __init__(self) -> None:
        self.characters = _FIRST_CHARACTERS

    def observe(self, characters: int, seconds: float) -> None:
        affordable = int(characters * _TARGET_SECONDS / max(seconds, 1e-3))
        if seconds > _TARGET_SECONDS:
            self.characters = max(min(self.characters, affordable), _MIN_CHARACTERS)
        else:  # a small batch that was quick is no reason to shrink, and says little about a large one
            self.characters = max(self.characters, min(affordable, 2 * characters, _MAX_CHARACTERS))


class UnreadableGuard:
    """Counts each topic's latest run of messages that a wrong option would explain.

    It judges whole batches, so a burst of bad messages with a good one behind it becomes dead letters.
    """

    def __init__(self, longest_run: int) -> None:
        self._longest_run = longest_run
        self._proven: set[str] = set()  # topics that have given a record
        self._runs: Counter[str] = Counter()

    def forget_runs(self) -> None:
        self._runs.clear()

    def check(self, entries: Sequence[Entry]) -> None:
        suspects = {}
        for message, outcome in entries:
            if isinstance(outcome, Record):
                self._proven.add(message.topic)
                self._runs[message.topic] = 0
            elif isinstance(outcome, Unreadable) and outcome.option:
                self._runs[message.topic] += 1
                suspects[message.topic] = outcome
        for topic, latest in suspects.items():
            limit = self._longest_run if topic in self._proven else min(self._longest_run, _UNPROVEN_RUN)
            if 0 < limit <= self._runs[topic]:
                raise SettingsError(
                    f"{self._runs[topic]} messages in a row on {topic} cannot be read ({latest.reason.rstrip('.')}). "
                    f"Check {latest.option}. To make dead letters of them instead, set --max-unreadable 0."
                )


def read_message(reader: MessageReader, message: ConsumerRecord) -> Outcome:
    origin = Origin(message.partition, message.offset)
    try:
        return reader.read(
            message.value,
            key=message.key,
            headers=message.headers,
            source=message.topic,
            origin=origin,
            timestamp_ms=message.timestamp if message.timestamp and message.timestamp > 0 else None,
        )
    except Exception as error:  # a fault of ours that one message meets would otherwise stop its partition for good
        return blame(error, message.topic, origin)


class Intake:
    """Batches of one assignment. A batch is whatever has arrived, so a lone message does not wait for company."""

    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        committed: Offsets,
        reader: MessageReader,
        budget: TextBudget,
        guard: UnreadableGuard,
        health: Health,
    ) -> None:
        self._consumer, self._reader, self._budget, self._guard, self._health = consumer, reader, budget, guard, health
        self._taken = dict(committed)
        self._waiting: deque[ConsumerRecord] = deque()
        guard.forget_runs()

    async def next_batch(self) -> Batch:
        self._consumer.resume(*self._consumer.assignment())
        while True:
            if not self._waiting:
                await self._fetch(0)
                # The consumer fetches again only once it is emptied, so newer messages may be a round trip away.
                await self._fetch(_ROUND_TRIP_MS if self._waiting else _IDLE_MS)
            started = perf_counter()
            batch = await self._fill()
            self._guard.check(batch.entries)
            batch.offsets = await self._advance(batch.entries)
            if batch.entries:
                metrics.STAGE_SECONDS.labels("read").observe(perf_counter() - started)
                metrics.BATCH_RECORDS.observe(len(batch.entries))
            if batch.offsets:
                batch.backlog = self._pause_those_at_their_end()
                return batch

    def _pause_those_at_their_end(self) -> bool:
        """Or the consumer would poll them all the time that the models take. True if any partition has more."""
        partitions = self._consumer.assignment()
        ended = [
            each for each in partitions if self._taken.get(each, 0) >= (self._consumer.last_stable_offset(each) or 0)
        ]
        self._consumer.pause(*ended)
        return len(ended) < len(partitions)

    async def _fill(self) -> Batch:
        batch, size = Batch(), 0
        while self._waiting:
            message = self._waiting.popleft()
            outcome = read_message(self._reader, message)
            batch.entries.append((message, outcome))
            batch.characters += len(outcome.text) if isinstance(outcome, Record) else 0
            size += len(message.value or b"")
            if batch.characters >= self._budget.characters or size >= _MAX_BYTES or len(batch.entries) >= _MAX_MESSAGES:
                break
            if not self._waiting:
                await self._fetch(0)
        return batch

    async def _fetch(self, timeout_ms: int) -> None:
        self._waiting.extend(await fetch(self._consumer, _SLICE, timeout_ms))
        if self._waiting:
            await self._health.wait_for("schema_registry", partial(self._reader.fetch_schemas, self._waiting))

    async def _advance(self, entries: Sequence[Entry]) -> Offsets:
        """The offsets that have moved. A position also passes transaction markers and aborted messages."""
        last = {(message.topic, message.partition): message.offset + 1 for message, _ in entries}
        offsets = {TopicPartition(*partition): offset for partition, offset in last.items()}
        if not self._waiting:
            offsets |= {
                partition: await self._consumer.position(partition) for partition in self._consumer.assignment()
            }
        moved = {partition: offset for partition, offset in offsets.items() if self._taken.get(partition) != offset}
        self._taken |= moved
        return moved
