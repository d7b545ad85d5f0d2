"""The worker as a process: its checks at start, its endpoints and its signals."""

import asyncio
import gc
import logging
import os
import signal
import threading

from opinionstream.analysis.pipeline import Pipeline, open_pipeline
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.records.messages import MessageReader
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.blame import wait_for_models
from opinionstream.stream.connection import verify_connection
from opinionstream.stream.endpoints import serve_endpoints
from opinionstream.stream.health import Health
from opinionstream.stream.metrics import start_metrics
from opinionstream.stream.processor import Processor
from opinionstream.stream.producer import Limits
from opinionstream.stream.settings import KafkaSettings, TopicSettings, WorkerSettings
from opinionstream.stream.topics import ensure_topics
from opinionstream.stream.worker import Worker

log = logging.getLogger(__name__)

_EXIT_SECONDS = 9.0
_PROBE_SECONDS = 5.0


class Service:
    def __init__(
        self,
        settings: WorkerSettings,
        kafka: KafkaSettings,
        outputs: TopicSettings,
        reading: ReadSettings,
        analysis: AnalysisSettings,
    ) -> None:
        settings.refuse_own_output(outputs)
        self._settings, self._kafka, self._outputs, self._analysis = settings, kafka, outputs, analysis
        self._reader = MessageReader(reading)
        self._health = Health()
        self._worker: Worker | None = None

    async def run(self, host: str, port: int | None) -> None:
        """Until SIGTERM or SIGINT. A server that is away at the start is an error; later it is waited for."""
        with serve_endpoints(self._health, host, port) as bound:
            work = asyncio.create_task(self._work(f"http://{f'[{host}]' if ':' in host else host}:{bound}"))
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self._stop, work)
            try:
                await work
            except asyncio.CancelledError:
                if self._health.phase != "stopping":
                    raise
            finally:
                _exit_soon(0 if self._health.phase == "stopping" else 1)
        log.info("Stopped.")

    async def _work(self, endpoints: str) -> None:
        settings, kafka, outputs, health = self._settings, self._kafka, self._outputs, self._health
        inputs = await verify_connection(kafka, settings.topics)
        async with open_pipeline(self._analysis) as pipeline:
            await ensure_topics(kafka, outputs.worker_outputs, outputs)
            limits = Limits(kafka, outputs.worker_outputs)
            await limits.refresh()
            start_metrics(pipeline, settings.topics)
            details = {"group": settings.group, "model": pipeline.model, "endpoints": endpoints}
            log.info("Joining group %s with model %s. Health and metrics: %s", *details.values(), extra=details)
            for topic in settings.topics:
                if topic not in inputs:
                    log.warning("Topic %s does not exist yet. If it is not meant to, change --topics.", topic)
            gc.freeze()  # what has been loaded lives on, so the collector need not walk it again and again
            gc.set_threshold(50_000)  # and a batch's objects are gone, with no cycle left, before it would look at them
            processor = Processor(pipeline, outputs, limits, health)
            self._worker = Worker(settings, kafka, outputs, limits, self._reader, processor, health)
            tasks = [asyncio.create_task(self._worker.run()), asyncio.create_task(health.tick())]
            if self._analysis.triton:
                tasks.append(asyncio.create_task(self._watch_models(pipeline)))
            try:
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                await asyncio.gather(*ended)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=_EXIT_SECONDS)

    async def _watch_models(self, pipeline: Pipeline) -> None:
        """So that an idle worker, or one that lives off its cache, notices an outage or new weights."""
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            await wait_for_models(pipeline, self._health)

    def _stop(self, work: asyncio.Task[None]) -> None:
        if self._health.phase == "stopping":
            return
        self._health.phase = "stopping"
        log.info("Stopping.")
        _exit_soon(0)
        if self._worker is None or not self._worker.drain():
            work.cancel()


def _exit_soon(status: int) -> None:
    """A model's thread or a dead connection cannot be interrupted. Leaving without them loses nothing."""

    def leave() -> None:
        log.warning("Leaving without waiting any longer. What is not committed will be read again.")
        os._exit(status)

    timer = threading.Timer(_EXIT_SECONDS, leave)
    timer.daemon = True
    timer.start()
