"""Puts records that were read from files on a topic."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from opinionstream.errors import UnavailableError
from opinionstream.output.batches import ReadAhead
from opinionstream.records.messages import to_message
from opinionstream.records.record import Outcome, PassedOver, Unreadable
from opinionstream.stream.connection import explained, verify_connection
from opinionstream.stream.producer import Limits, Message, open_producer, publish, route_of
from opinionstream.stream.settings import KafkaSettings, TopicSettings
from opinionstream.stream.topics import ensure_topics

_PATIENCE = 60.0  # seconds for one batch


@dataclass
class Totals:
    sent: int = 0
    passed_over: int = 0
    refused: int = 0


async def send_outcomes(
    outcomes: Iterator[Outcome],
    topic: str,
    kafka: KafkaSettings,
    shape: TopicSettings,
    totals: Totals,
    refuse: Callable[[Unreadable], None],
) -> None:
    """`totals` counts what the broker has confirmed, so it is true after an error too."""
    await verify_connection(kafka, [topic])
    with closing(ReadAhead(outcomes)) as reader, explained():
        batch = await reader.take()  # first, so that a file that cannot be read leaves no topic behind
        await ensure_topics(kafka, [topic], shape)
        limits = Limits(kafka, [topic])
        await limits.refresh()
        async with open_producer(kafka, limits) as producer:
            while batch:
                messages = []
                for item in (_as_message(outcome, topic, limits) for outcome in batch):
                    if isinstance(item, Message):
                        messages.append(item)
                    elif isinstance(item, PassedOver):
                        totals.passed_over += 1
                    else:
                        totals.refused += 1
                        refuse(item)
                try:
                    await asyncio.wait_for(publish(producer, messages), _PATIENCE)
                except TimeoutError:
                    raise UnavailableError(f"Kafka at {kafka.brokers} took no write for {_PATIENCE:.0f} s.") from None
                totals.sent += len(messages)
                batch = await reader.take()


def _as_message(outcome: Outcome, topic: str, limits: Limits) -> Message | PassedOver | Unreadable:
    if isinstance(outcome, PassedOver | Unreadable):
        return outcome
    key, value, headers = to_message(outcome)
    message = Message(topic, route_of(key), key, value, headers)
    if limits.allow(message):
        return message
    reason = f"its {len(value or b''):,} bytes are over max.message.bytes of {topic}"
    return Unreadable(code="too-large", reason=reason, source=outcome.source, origin=outcome.origin)
