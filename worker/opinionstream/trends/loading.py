"""Fills the store from files, with no broker."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path

from opinionstream.analysis.pipeline import open_pipeline
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.events import DeadLetterEvent, DeletedEvent
from opinionstream.output.batches import Result, analyze_outcomes
from opinionstream.records.files import read_file
from opinionstream.records.settings import ReadSettings
from opinionstream.trends.activity import Activity
from opinionstream.trends.counting import StoredEvent
from opinionstream.trends.store import Batch, Store
from opinionstream.trends.upkeep import INTERVAL, Upkeep

_log = logging.getLogger(__name__)
_MOST_LOGGED = 10


async def load_files(
    files: Sequence[str], reading: ReadSettings, analysis: AnalysisSettings, store: Store, activity: Activity
) -> None:
    async with open_pipeline(analysis) as pipeline:
        for file in files:
            activity.detail = Path(file).name
            async with aclosing(analyze_outcomes(read_file(file, reading), pipeline)) as batches:
                async for results in batches:
                    await store.writing(store.add, Batch(_events(results, activity)))
    activity.state, activity.detail = "done", None
    _log.info("Finished reading. The store holds %d records.", store.summary.records)


async def keep_up(themes: Path | None, store: Store, activity: Activity) -> None:
    """Until cancelled."""
    upkeep = Upkeep(store, themes)
    while True:
        await upkeep.run(settled=activity.state == "done")
        await asyncio.sleep(INTERVAL / 4)


def _events(results: list[Result], activity: Activity) -> list[StoredEvent]:
    events: list[StoredEvent] = []
    for result in results:
        if isinstance(result, tuple):
            events += result
        elif isinstance(result, DeletedEvent):
            events.append(result)
        elif isinstance(result, DeadLetterEvent):
            activity.unreadable += 1
            if activity.unreadable <= _MOST_LOGGED:
                _log.warning("Cannot read %s line %s: %s", result.source, result.origin.line, result.reason)
    return events
