"""`opinionstream run` on real Kafka, Redis and Triton: its rate, its own cost, its delay and its memory.

python -m benchmarks.worker
"""

import asyncio
import json
import os
import signal
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import click
import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

import stack
from benchmarks import corpus
from benchmarks.cpu import run
from benchmarks.processes import OPINIONSTREAM, PEERS, cpu_name, cpu_seconds, peak_megabytes, started
from opinionstream.analysis.precision import fastest_precision
from opinionstream.stream.settings import TopicSettings

_WARM_UP = [f"Warm-up text number {number} says that the screen is bright." for number in range(3)]


class Line:
    """One process between two topics."""

    def __init__(self, topic: str, producer: Any, consumer: Any, pid: int) -> None:
        self._topic, self._producer, self._consumer, self.pid = topic, producer, consumer, pid

    async def backlog(self, texts: Sequence[str]) -> tuple[float, float]:
        """The seconds, and the process's CPU-seconds, to answer texts that are all on the topic beforehand."""
        os.kill(self.pid, signal.SIGSTOP)
        try:
            await self._send(texts, 0)
            await self._producer.flush()
        finally:
            os.kill(self.pid, signal.SIGCONT)
        start, cpu = time.perf_counter(), cpu_seconds(self.pid)
        await self._receive(len(texts))
        return time.perf_counter() - start, cpu_seconds(self.pid) - cpu

    async def delays(self, texts: Sequence[str], per_second: float) -> str:
        """From the moment at which a record was due to be sent to that at which a consumer has its event."""
        start = time.perf_counter()
        _, arrivals = await asyncio.gather(self._send(texts, 1 / per_second), self._receive(len(texts)))
        delays = [1000 * (arrivals[number] - start - number / per_second) for number in range(len(texts))]
        return f"median {np.median(delays):.0f} ms, p99 {np.percentile(delays, 99):.0f} ms"

    async def _send(self, texts: Sequence[str], gap: float) -> None:
        start = time.perf_counter()
        for number, text in enumerate(texts):
            if gap:
                await asyncio.sleep(start + number * gap - time.perf_counter())
            await self._producer.send(self._topic, corpus.message(number, text), str(number).encode())

    async def _receive(self, count: int) -> dict[int, float]:
        arrivals: dict[int, float] = {}
        async with asyncio.timeout(300):
            while len(arrivals) < count:
                for messages in (await self._consumer.getmany(timeout_ms=1000)).values():
                    arrivals |= dict.fromkeys((json.loads(message.key) for message in messages), time.perf_counter())
        return arrivals


@asynccontextmanager
async def line(brokers: str, name: str, *command: object) -> AsyncIterator[Line]:
    """The command must read the topic `name` and write NAME-out.aspect-sentiment."""
    output = f"{name}-out.aspect-sentiment"
    admin = AIOKafkaAdminClient(bootstrap_servers=brokers)
    await admin.start()
    await admin.create_topics([NewTopic(topic, TopicSettings.partitions, 1) for topic in (name, output)])
    await admin.close()
    async with (
        AIOKafkaProducer(bootstrap_servers=brokers, max_batch_size=500_000) as producer,
        AIOKafkaConsumer(output, bootstrap_servers=brokers, auto_offset_reset="earliest") as consumer,
    ):
        with started(*command) as process:
            running = Line(name, producer, consumer, process.pid)
            await running.backlog(_WARM_UP)
            yield running


def worker(brokers: str, name: str, *options: object) -> Any:
    topics = ("--topics", name, "--group", name, "--output-prefix", f"{name}-out")
    return line(brokers, name, OPINIONSTREAM, "run", "--brokers", brokers, *topics, "--log-level", "warning", *options)


async def embedded(brokers: str, texts: list[str], count: int) -> None:
    lone, whole = (run([OPINIONSTREAM, "analyze"], texts[:size]) for size in (1, count))
    async with worker(brokers, "embedded") as running:
        wall, cpu = await running.backlog(texts[:count])
        click.echo(
            f"run against analyze: {(whole.cpu - lone.cpu) / cpu:.2f} by CPU time (target 0.9), and "
            f"{(whole.wall - lone.wall) / wall:.2f} by the clock, with the broker and this program on the same cores"
        )
        half, fresh = count / wall / 2, texts[count:]
        delays = await running.delays(fresh[100:][: int(20 * half)], half)
        click.echo(f"At half load, {half:.0f} records a second: {delays} (target 250)")
        click.echo(f"A lone record: {await running.delays(fresh[:100], 8)} (target 50)")
        click.echo(f"Memory, embedded: {peak_megabytes(running.pid):.0f} MB (target 1,500)")


async def with_triton(brokers: str, texts: list[str], count: int) -> None:
    records = corpus.sentences(texts)
    agent = (sys.executable, PEERS / "faust_agent.py", brokers, "faust", "faust-out.aspect-sentiment")
    async with line(brokers, "faust", *agent) as running:
        theirs = count / (await running.backlog(records[:count]))[1]
    click.echo(f"Faust: {theirs:,.0f} records per CPU-second")
    # A slower Triton means smaller batches. `make stack` runs the first; NVIDIA's image on a CPU runs the second.
    for precision in (fastest_precision(), "fp32"):
        with stack.Redis() as redis, stack.Triton(precision=precision) as triton:
            servers = ("--triton", triton.address, "--redis", f"redis://{redis.address}")
            async with worker(brokers, f"served-{precision}", *servers) as running:
                ours = count / (await running.backlog(records[:count]))[1]
                click.echo(f"With Triton in {precision}:")
                click.echo(f"  Own cost: {ours:,.0f} records per CPU-second. Ratio {ours / theirs:.2f} (target 1.5)")
                click.echo(f"  A lone record: {await running.delays(texts[-100:], 8)} (target 50)")
                click.echo(f"  Memory: {peak_megabytes(running.pid):.0f} MB (target 300)")


@click.command()
@corpus.data_dir_option
@click.option("--texts", "count", default=6000, show_default=True)
@click.option("--only", type=click.Choice(["embedded", "triton"]))
def main(data_dir: Path | None, count: int, only: str | None) -> None:
    texts = corpus.read_texts(data_dir)
    click.echo(cpu_name())
    with stack.Kafka() as kafka:
        if only != "triton":
            asyncio.run(embedded(kafka.address, texts, count))
        if only != "embedded":
            asyncio.run(with_triton(kafka.address, texts, 2 * count))


if __name__ == "__main__":
    main()
