"""Sends what the outbox holds to Kafka and the webhook. Faust's producer would not tell us of a failed send."""

import asyncio
import logging
import time
from collections.abc import Sequence

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError

from opinionstream.errors import UnavailableError
from opinionstream.events import encode
from opinionstream.stream.connection import explained
from opinionstream.stream.settings import KafkaSettings, TopicSettings
from opinionstream.trends import outbox, webhook
from opinionstream.trends.events import AlertEvent, TrendEvent
from opinionstream.trends.settings import DashboardSettings
from opinionstream.trends.store import Store

_log = logging.getLogger(__name__)
_CONFIRM_SECONDS = 30
_LONGEST_PAUSE = 300


class Publisher:
    def __init__(self, kafka: KafkaSettings, topics: TopicSettings, store: Store, settings: DashboardSettings) -> None:
        self._kafka, self._topics, self._store, self._settings = kafka, topics, store, settings
        self._producers: dict[str, AIOKafkaProducer] = {}  # one for each topic, so that neither holds up the other
        self._webhook_pause, self._webhook_due = 0.0, 0.0

    async def publish_trends(self) -> None:
        store, last = self._store, None
        while last is None or len(last) > 1000:  # a backlog is worked off at once, a trickle at the timer's pace
            version, last = await store.reading(lambda db: outbox.changed_trends(db, store.window))
            if version is None or not await self._send(self._topics.trends, last):
                return
            await store.writing(outbox.strike_trends, store, version)

    async def publish_alerts(self) -> None:
        for alert in await self._waiting("published"):
            if not await self._send(self._topics.alerts, [alert]):
                return
            await self._store.writing(outbox.strike_alert, self._store, alert.id, "published")

    async def post_alerts(self) -> None:
        if self._settings.webhook is None or time.monotonic() < self._webhook_due:
            return
        for alert in await self._waiting("posted"):
            try:
                await webhook.post(self._settings.webhook, webhook.message(alert, self._settings.public_url))
            except UnavailableError as error:
                self._webhook_pause = min(_LONGEST_PAUSE, 2 * self._webhook_pause + 1)
                self._webhook_due = time.monotonic() + self._webhook_pause
                _log.warning("%s The alert will be posted again.", error)
                return
            self._webhook_pause = 0
            await self._store.writing(outbox.strike_alert, self._store, alert.id, "posted")
            await asyncio.sleep(1)  # Slack takes one message a second

    async def close(self) -> None:
        for topic in list(self._producers):
            await self._discard(topic)

    async def _waiting(self, receiver: outbox.Receiver) -> list[AlertEvent]:
        return await self._store.reading(lambda db: outbox.waiting_alerts(db, self._store, receiver, int(time.time())))

    async def _send(self, topic: str, events: Sequence[TrendEvent | AlertEvent]) -> bool:
        """Whether the broker has confirmed them all. Raises only what trying again cannot mend."""
        try:
            with explained():
                async with asyncio.timeout(_CONFIRM_SECONDS):
                    producer = await self._producer(topic)
                    confirmations = []
                    for event in events:
                        try:
                            confirmations.append(await producer.send(topic, encode(event), event.id.encode()))
                        except MessageSizeTooLargeError:
                            _log.warning("Left out an event for %s whose subject or theme is too long.", topic)
                    await asyncio.gather(*confirmations)
        except UnavailableError as error:
            _log.warning("Could not publish to %s, and will try again. %s", topic, error)
            await self._discard(topic)
            return False
        return True

    async def _producer(self, topic: str) -> AIOKafkaProducer:
        if topic not in self._producers:
            self._producers[topic] = AIOKafkaProducer(
                **self._kafka.impatient_arguments(), acks="all", enable_idempotence=True, linger_ms=20
            )
            await self._producers[topic].start()
        return self._producers[topic]

    async def _discard(self, topic: str) -> None:
        if (producer := self._producers.pop(topic, None)) is not None:
            # With the broker away it would wait to flush. What it holds is still in the outbox.
            stopping = asyncio.ensure_future(producer.stop())
            await asyncio.wait([stopping], timeout=2)
            if not stopping.done():
                stopping.cancel()
                await producer.client.close()
