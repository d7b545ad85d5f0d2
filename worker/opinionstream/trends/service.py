"""The Faust app: an agent stores the events, and timers publish trends and alerts.

Faust runs the agent and the timers, but its own Kafka clients and web server stay off. Their defaults lose data, so
`Feed` and `Publisher` do that work, and the store, not Kafka, holds the offsets.
"""

import asyncio
import functools
import logging
import tempfile
import time
from collections.abc import AsyncIterable, Awaitable, Callable
from typing import Any

import faust
from faust.app.base import BootStrategy

from opinionstream.stream.settings import KafkaSettings, TopicSettings
from opinionstream.trends import outbox, upkeep
from opinionstream.trends.activity import Activity
from opinionstream.trends.feed import Feed
from opinionstream.trends.publisher import Publisher
from opinionstream.trends.settings import DashboardSettings
from opinionstream.trends.store import Batch, Store

_TRENDS_SECONDS = 5.0

Job = Callable[..., Awaitable[None]]


class _WithoutClients(BootStrategy):
    enable_kafka = False
    enable_web = False


class _App(faust.App):
    logger = logging.getLogger("faust.app")
    BootStrategy = _WithoutClients

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False  # there are no tables, and the timers would wait for their recovery for ever


async def run_service(
    kafka: KafkaSettings, topics: TopicSettings, settings: DashboardSettings, store: Store, activity: Activity
) -> None:
    """Until cancelled, or until any part of it fails."""
    failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    feed, publisher = Feed(kafka, topics, store, activity), Publisher(kafka, topics, store, settings)
    chores = upkeep.Upkeep(store, settings.themes)

    def fatal(job: Job) -> Job:
        """Faust would restart a failed agent at the next batch, and the failed one would be lost."""

        @functools.wraps(job)
        async def guarded(*arguments: Any) -> None:
            try:
                await job(*arguments)
            except Exception as error:
                if not failure.done():
                    failure.set_exception(error)
                await asyncio.Event().wait()

        return guarded

    async def store_events(batches: AsyncIterable[tuple[Batch, asyncio.Event]]) -> None:
        async for batch, stored in batches:
            await store.writing(store.add, batch)
            stored.set()

    async def deliver(batch: Batch) -> None:
        stored = asyncio.Event()
        await channel.put((batch, stored))
        await stored.wait()

    async def raise_alerts(*_: object) -> None:
        await chores.run(settled=(live := activity.state == "live"))
        if live:
            to_post = settings.webhook is not None
            await store.writing(functools.partial(outbox.raise_alerts, store, int(time.time()), to_post=to_post))
            await publisher.publish_alerts()

    async def post_alerts(*_: object) -> None:
        await publisher.post_alerts()

    async def publish_trends(*_: object) -> None:
        if activity.state == "live":  # during a rebuild, half-counted windows would overwrite whole ones
            await publisher.publish_trends()

    with tempfile.TemporaryDirectory(prefix="opinionstream-") as unused:
        app = _App("opinionstream-trends", datadir=unused, web_enabled=False, topic_allow_declare=False)
        channel: Any = app.channel()  # it carries plain values as well as the events that its type names
        app.agent(channel)(fatal(store_events))
        app.timer(upkeep.INTERVAL)(fatal(raise_alerts))
        app.timer(upkeep.INTERVAL)(fatal(post_alerts))
        app.timer(_TRENDS_SECONDS)(fatal(publish_trends))
        await app.start()
        app.flow_control.resume()
        reading = asyncio.ensure_future(fatal(feed.run)(deliver))
        try:
            await failure
        finally:
            reading.cancel()
            await asyncio.wait([reading], timeout=3)
            await app.stop()
            await publisher.close()
