"""Times the trends service as users run it: a real broker and worker, a large store, ingest under way, a real browser.

python -m benchmarks.trends_speed large.duckdb
"""

import asyncio
import itertools
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import click
from aiokafka import AIOKafkaProducer
from playwright.async_api import async_playwright

import stack
from benchmarks.processes import OPINIONSTREAM, cpu_seconds, started
from benchmarks.trends_store import MENTIONS, build, regroup, simulated
from opinionstream.events import EventPair, encode
from opinionstream.stream.settings import KafkaSettings, TopicSettings
from opinionstream.stream.topics import ensure_topics

FILTERED = "subject=Brand+0&subject=Brand+1&rating=1&rating=2&attribute=country%3DC0"
VIEWS = (
    "overview",
    "overview?period=7d",
    "overview?period=90d",
    f"overview?{FILTERED}",
    "themes?limit=50",
    "theme?theme=delivery",
    "theme?theme=no+named+aspect",
    "comparison",
    "texts",
    "texts?theme=delivery&sentiment=negative",
    "texts?q=battery",
    "texts?q=never+written",
    "texts?order=arrival&show=all",
    "alerts",
    f"alerts?{FILTERED}",
    "filters",
)
_TOPICS = TopicSettings()
_QUIET = ("--log-level", "warning")


class Run:
    def __init__(self, session: aiohttp.ClientSession, producer: AIOKafkaProducer) -> None:
        self.session, self.producer = session, producer
        self.pairs = simulated(iter(time.time, None), "live-", seed=1)

    async def send(self, pairs: list[EventPair]) -> None:
        for pair in pairs:
            for topic, event in zip((_TOPICS.aspects, _TOPICS.subjectivity), pair, strict=True):
                await self.producer.send(topic, encode(event), event.record_id.encode())
        await self.producer.flush()

    async def caught_up(self, records: int = 0) -> int:
        while True:
            summary = await (await self.session.get("/api/summary")).json()
            if summary["state"] == "live" and not summary["lag"] and summary["records"] >= records:
                return int(summary["records"])
            await asyncio.sleep(0.2)

    async def ingest(self, pid: int, records: int) -> None:
        """The CPU time is the whole process's, with the publishing of trends and the search for surges."""
        stored, pairs = await self.caught_up(), list(itertools.islice(self.pairs, records))
        before = cpu_seconds(pid)
        await self.send(pairs)
        await self.caught_up(stored + records)
        await asyncio.sleep(6)
        click.echo(f"Ingest: {2 * records / (cpu_seconds(pid) - before):,.0f} events per CPU-second (target 2,000)")

    async def trickle(self, events_a_second: int) -> None:
        for tenth in itertools.count(time.monotonic(), 0.1):
            await self.send(list(itertools.islice(self.pairs, events_a_second // 20)))
            await asyncio.sleep(tenth - time.monotonic())

    async def views(self, rounds: int) -> None:
        click.echo("\n| View (target 300 ms) | Median ms | Slowest ms |\n|---|---|---|")
        for view in VIEWS:
            times = []
            for _ in range(rounds):
                start = time.perf_counter()
                await (await self.session.get(f"/api/{view}")).read()
                times.append(1000 * (time.perf_counter() - start))
            click.echo(f"| `{view}` | {statistics.median(times):.0f} | {max(times):.0f} |")

    async def to_screen(self, address: str, rounds: int) -> None:
        """From a review on the input topic, through the worker and the service, to the live feed in Chromium."""
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = await browser.new_page()
            await page.goto(f"{address}feed?subject=Probe")
            times = []
            for number in range(rounds + 1):
                text = f"Review number {number} says that the screen is bright."
                await self.producer.send_and_wait("reviews", encode({"text": text, "subject": "Probe"}))
                start = time.perf_counter()
                await page.wait_for_function(
                    "text => document.body.textContent.includes(text)", arg=text, timeout=120_000
                )
                times.append(time.perf_counter() - start)
                await asyncio.sleep(0.37)
            await browser.close()
        del times[0]  # it waited for the worker to start
        click.echo(f"\nTo the screen: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s (target 2 s)")


async def measure(brokers: str, address: str, pid: int, records: int, rate: int, rounds: int) -> None:
    await ensure_topics(KafkaSettings(brokers), ["reviews"], _TOPICS)
    async with (
        aiohttp.ClientSession(address, raise_for_status=True) as session,
        AIOKafkaProducer(bootstrap_servers=brokers, linger_ms=20, max_batch_size=500_000) as producer,
    ):
        run = Run(session, producer)
        await run.caught_up()
        summary = await (await session.get("/api/summary")).json()
        click.echo(f"Store: {summary['records']:,} records, {summary['mentions']:,} mentions")
        await run.ingest(pid, records)
        trickle = asyncio.create_task(run.trickle(rate))
        await run.views(rounds)
        with started(OPINIONSTREAM, "run", "--brokers", brokers, "--threads", 1, *_QUIET):
            await run.to_screen(address, rounds)
        trickle.cancel()


@click.command()
@click.argument("store", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--records", default=50_000, show_default=True, help="The backlog on which ingest is timed.")
@click.option("--rate", default=500, show_default=True, help="Events a second while the views are timed.")
@click.option("--rounds", default=10, show_default=True)
def main(store: Path, records: int, rate: int, rounds: int) -> None:
    """STORE is built if it is absent. The run works on a copy, so the next one can use it again."""
    if not store.exists():
        build(store, MENTIONS)
    regroup(store)
    with tempfile.TemporaryDirectory() as folder, stack.Kafka() as kafka:
        copy = shutil.copy(store, folder)
        options = ("--brokers", kafka.address, "--store", copy, "--port", 0, *_QUIET)
        with started(OPINIONSTREAM, "dashboard", *options) as service:
            assert service.stdout is not None
            address = service.stdout.readline().split()[-1]
            asyncio.run(measure(kafka.address, address, service.pid, records, rate, rounds))


if __name__ == "__main__":
    main()
