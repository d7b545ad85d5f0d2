"""The Python API: the analysis core behind plain, blocking calls."""

import asyncio
import json
import threading
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from opinionstream.analysis.pipeline import open_pipeline
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.errors import InferenceError, InputError, SettingsError
from opinionstream.events import Aspect, AspectEvent, Sentence, Sentiment, Subjectivity, SubjectivityEvent
from opinionstream.output.batches import analyze_outcomes
from opinionstream.records.messages import MessageReader
from opinionstream.records.record import Origin, Record, Unreadable
from opinionstream.records.settings import ReadSettings

Item = str | Mapping[str, Any]
T = TypeVar("T")


class Analysis(NamedTuple):
    """The two events of one text."""

    aspect_event: AspectEvent
    subjectivity_event: SubjectivityEvent

    @property
    def aspects(self) -> list[Aspect]:
        return self.aspect_event.aspects

    @property
    def sentences(self) -> list[Sentence]:
        return self.subjectivity_event.sentences

    @property
    def polarity(self) -> Sentiment | None:
        return self.subjectivity_event.polarity

    @property
    def subjectivity(self) -> Subjectivity | None:
        return self.subjectivity_event.subjectivity


class Analyzer:
    """Loads the models, or connects to Triton. Threads may share one, and it works inside a running event loop."""

    def __init__(
        self,
        *,
        models: str | Path | None = None,
        threads: int | None = None,
        precision: str | None = None,
        triton: str | None = None,
        triton_ca: str | Path | None = None,
        redis: str | None = None,
    ) -> None:
        settings = AnalysisSettings(
            models=Path(models) if models else None,
            threads=threads,
            precision=precision,
            triton=triton,
            triton_ca=Path(triton_ca) if triton_ca else None,
            redis=redis,
        )
        self._reader = MessageReader(ReadSettings())
        self._opened = AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="opinionstream", daemon=True)
        self._thread.start()
        try:
            self._pipeline = self._wait(self._opened.enter_async_context(open_pipeline(settings)))
        except BaseException:
            self.close()
            raise

    def analyze(self, item: Item) -> Analysis:
        """A text, or a record in any form that the worker reads."""
        return self.analyze_many([item])[0]

    def analyze_many(self, items: Iterable[Item]) -> list[Analysis]:
        """One analysis for each item, in order. Several times as fast as calling `analyze` on each."""
        if isinstance(items, str | Mapping):
            raise InputError("analyze_many takes several texts or records. For one, call analyze.")
        return self._wait(self._analyze([self._record(item, number) for number, item in enumerate(items, 1)]))

    def close(self) -> None:
        if not self._loop.is_closed():
            self._wait(self._opened.aclose())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _record(self, item: Item, number: int) -> Record:
        if not isinstance(item, str | Mapping):
            raise InputError(f"Item {number} is a {type(item).__name__}, and must be a string or a mapping.")
        message = json.dumps({"text": item} if isinstance(item, str) else dict(item), default=str).encode()
        outcome = self._reader.read(message, source="python", origin=Origin(line=number))
        if not isinstance(outcome, Record):
            cause = outcome.reason if isinstance(outcome, Unreadable) else "it is a notice, and holds no text"
            raise InputError(f"Item {number} cannot be analysed: {cause}.")
        return outcome

    async def _analyze(self, records: list[Record]) -> list[Analysis]:
        analyses: list[Analysis] = []
        async with aclosing(analyze_outcomes(records, self._pipeline)) as batches:
            async for results in batches:
                for result in results:
                    if not isinstance(result, tuple):
                        raise InferenceError(f"The models failed on item {len(analyses) + 1}.")
                    analyses.append(Analysis(*result))
        return analyses

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop.is_closed():
            work.close()
            raise SettingsError("This Analyzer is closed. Make a new one.")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the work must not go on
