"""Turns a batch into the messages that account for it: two events, a dead letter, or nothing by design."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter

from aiokafka import ConsumerRecord
from msgspec import UNSET

from opinionstream.analysis.pipeline import Pipeline
from opinionstream.events import EventPair, deleted_event, encode
from opinionstream.records.record import Deletion, PassedOver, Record, Unreadable
from opinionstream.stream import metrics
from opinionstream.stream.blame import analyze_or_blame
from opinionstream.stream.consumer import Offsets
from opinionstream.stream.dead_letters import dead_letter
from opinionstream.stream.health import Health
from opinionstream.stream.intake import Batch, TextBudget
from opinionstream.stream.producer import Limits, Message, route_of
from opinionstream.stream.settings import TopicSettings

log = logging.getLogger(__name__)

_Result = EventPair | Deletion | PassedOver | Unreadable

_TRACE_HEADERS = ("traceparent", "tracestate")


@dataclass
class Output:
    offsets: Offsets
    messages: defaultdict[tuple[str, int], list[Message]] = field(  # by the input's topic and partition
        default_factory=lambda: defaultdict(list)
    )
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    labels: Counter[tuple[str, str]] = field(default_factory=Counter)
    dead_letters: Counter[str] = field(default_factory=Counter)

    def count(self) -> None:
        """Once committed, so that a batch that is done again is not counted twice."""
        for outcome, number in self.outcomes.items():
            metrics.RECORDS.labels(*outcome).inc(number)
        for label, number in self.labels.items():
            metrics.LABELS.labels(*label).inc(number)
        for code, number in self.dead_letters.items():
            metrics.DEAD_LETTERS.labels(code).inc(number)
            log.warning("Wrote %d dead letter(s): %s. See `opinionstream dead-letters`.", number, code)


class Processor:
    def __init__(self, pipeline: Pipeline, outputs: TopicSettings, limits: Limits, health: Health) -> None:
        self._pipeline, self._limits, self._health = pipeline, limits, health
        self._aspects, self._subjectivity, self._dead_letters = outputs.worker_outputs
        self.budget = TextBudget()

    async def process(self, batch: Batch) -> Output:
        records = [outcome for _, outcome in batch.entries if isinstance(outcome, Record)]
        analysed = iter(await self._analyze(records, batch.characters) if records else ())
        results = [
            (message, next(analysed) if isinstance(outcome, Record) else outcome) for message, outcome in batch.entries
        ]
        output = self._encode(results, batch.offsets)
        if "too-large" in output.dead_letters:  # the limit may have been raised since we asked
            await self._limits.refresh()
            output = self._encode(results, batch.offsets)
        return output

    async def _analyze(self, records: list[Record], characters: int) -> Sequence[EventPair | Unreadable]:
        started = perf_counter()
        results = await analyze_or_blame(records, self._pipeline, self._health)
        seconds = perf_counter() - started
        self.budget.observe(characters, seconds)
        metrics.STAGE_SECONDS.labels("analyze").observe(seconds)
        return results

    def _encode(self, results: list[tuple[ConsumerRecord, _Result]], offsets: Offsets) -> Output:
        output = Output(offsets)
        with metrics.STAGE_SECONDS.labels("encode").time():
            for message, result in results:
                output.outcomes[message.topic, self._add(output, message, result)] += 1
        return output

    def _add(self, output: Output, message: ConsumerRecord, result: _Result) -> str:
        """Returns one of `metrics.OUTCOMES`."""
        if isinstance(result, PassedOver):
            return "passed_over"
        if isinstance(result, Unreadable):
            return self._add_dead_letter(output, message, result.code, result.reason)
        first, second = (deleted_event(result),) * 2 if isinstance(result, Deletion) else result
        key = first.record_id.encode()
        route = route_of(key)
        headers = [header for header in message.headers if header[0] in _TRACE_HEADERS]
        events = (
            Message(self._aspects, route, key, encode(first), headers),
            Message(self._subjectivity, route, key, encode(second), headers),
        )
        for event in events:
            if not self._limits.allow(event):  # then neither is published: a record has both events or none
                reason = f"Its event of {len(event.value or b'')} bytes is over max.message.bytes of {event.topic}."
                return self._add_dead_letter(output, message, "too-large", reason)
        output.messages[message.topic, message.partition].extend(events)
        if isinstance(result, Deletion):
            return "deleted"
        aspects, subjectivity = result
        for aspect in aspects.aspects:
            output.labels["aspect", aspect.sentiment] += 1
        if subjectivity.subjectivity and subjectivity.polarity:
            output.labels["subjectivity", subjectivity.subjectivity] += 1
            output.labels["polarity", subjectivity.polarity] += 1
        return "analyzed" if aspects.skipped is UNSET else "skipped"

    def _add_dead_letter(self, output: Output, message: ConsumerRecord, code: str, reason: str) -> str:
        letter = dead_letter(message, code, reason, self._dead_letters, self._limits)
        output.messages[message.topic, message.partition].append(letter)
        output.dead_letters[code] += 1
        return "dead_letter"
