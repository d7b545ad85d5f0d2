"""Takes a file's outcomes through the pipeline, in order, while the next ones are being read."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from opinionstream.errors import InferenceError
from opinionstream.events import DeadLetterEvent, DeletedEvent, EventPair, dead_letter_event, deleted_event
from opinionstream.records.record import Deletion, Outcome, PassedOver, Record, Unreadable

Result = EventPair | DeletedEvent | DeadLetterEvent | PassedOver

BATCH_RECORDS = 1000
BATCH_CHARACTERS = 500_000  # so that long texts take no more memory than short ones
_IN_FLIGHT = 2


class Analyzer(Protocol):
    async def analyze(self, records: Sequence[Record]) -> list[EventPair]: ...

    async def probe(self) -> object: ...


async def analyze_outcomes(outcomes: Iterable[Outcome], pipeline: Analyzer) -> AsyncGenerator[list[Result]]:
    """One result for each outcome, in batches. A batch is whatever has been read, so a slow pipe is answered at once.

    `outcomes` is iterated in a thread. What it raises is raised here, after the results that came before.
    """
    reader = ReadAhead(iter(outcomes))
    slots = asyncio.Semaphore(_IN_FLIGHT)
    started: asyncio.Queue[asyncio.Task[list[Result]] | None] = asyncio.Queue()

    async def start_batches() -> None:
        try:
            while await slots.acquire() and (batch := await reader.take()):
                started.put_nowait(asyncio.create_task(_results(batch, pipeline)))
        finally:
            started.put_nowait(None)

    starter = asyncio.create_task(start_batches())
    try:
        while task := await started.get():
            results = await task
            slots.release()
            yield results
        await starter
    finally:
        reader.close()
        tasks = [starter, *filter(None, (started.get_nowait() for _ in range(started.qsize())))]
        for unfinished in tasks:
            unfinished.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _results(batch: list[Outcome], pipeline: Analyzer) -> list[Result]:
    analysed = iter(await _analyze([outcome for outcome in batch if isinstance(outcome, Record)], pipeline))
    results: list[Result] = []
    for outcome in batch:
        if isinstance(outcome, Record):
            results.append(next(analysed))
        elif isinstance(outcome, Deletion):
            results.append(deleted_event(outcome))
        elif isinstance(outcome, Unreadable):
            results.append(dead_letter_event(outcome))
        else:
            results.append(outcome)
    return results


async def _analyze(records: list[Record], pipeline: Analyzer) -> Sequence[EventPair | DeadLetterEvent]:
    """A failed batch is halved until the record at fault is alone."""
    try:
        return await pipeline.analyze(records) if records else []
    except InferenceError as error:
        await pipeline.probe()  # raises if the models fail on any text
        if half := len(records) // 2:
            return [*await _analyze(records[:half], pipeline), *await _analyze(records[half:], pipeline)]
        return [DeadLetterEvent(source=records[0].source, origin=records[0].origin, code="analysis", reason=str(error))]


class ReadAhead:
    """Fills one batch in a thread, and waits while it is full."""

    def __init__(self, outcomes: Iterator[Outcome]) -> None:
        self._loop = asyncio.get_running_loop()
        self._arrived = asyncio.Event()
        self._room = threading.Condition()
        self._batch: list[Outcome] = []
        self._characters = 0
        self._ended = self._closed = False
        self._error: Exception | None = None
        # A daemon, because a read from a silent pipe cannot be interrupted.
        threading.Thread(target=self._fill, args=(outcomes,), name="reader", daemon=True).start()

    async def take(self) -> list[Outcome]:
        """All that has been read, once there is something. Empty at the end."""
        while True:
            self._arrived.clear()
            with self._room:
                batch, self._batch, self._characters, ended = self._batch, [], 0, self._ended
                self._room.notify()
            if not batch and ended and self._error:
                raise self._error
            if batch or ended:
                return batch
            await self._arrived.wait()

    def close(self) -> None:
        with self._room:
            self._closed = True
            self._room.notify()

    def _fill(self, outcomes: Iterator[Outcome]) -> None:
        try:
            for outcome in outcomes:
                with self._room:
                    while not self._closed and (
                        len(self._batch) >= BATCH_RECORDS or self._characters >= BATCH_CHARACTERS
                    ):
                        self._room.wait()
                    if self._closed:
                        return
                    self._batch.append(outcome)
                    self._characters += len(outcome.text) if isinstance(outcome, Record) else 0
                    if len(self._batch) == 1:
                        self._wake()
        except Exception as error:
            self._error = error
        finally:
            self._ended = True
            self._wake()

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._arrived.set)
