"""Tells a record that makes analysis fail from an outage, which is nobody's fault and is waited out."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import cycle

from opinionstream.analysis.pipeline import Pipeline
from opinionstream.errors import InferenceError, SettingsError, UnavailableError
from opinionstream.events import EventPair
from opinionstream.records.record import Origin, Record, Unreadable
from opinionstream.stream.health import Health, pauses

log = logging.getLogger(__name__)

_STRIKES = 5  # rounds in which a lone record always fails and the known-good text always succeeds


async def analyze_or_blame(
    records: Sequence[Record], pipeline: Pipeline, health: Health
) -> Sequence[EventPair | Unreadable]:
    """One result for each record, however long that takes."""
    strikes, pause = 0, pauses(first=0.05)
    with health.watch("inference", patience=None) as report:
        # Requests go to the replicas in turn. If tries and probes took turns too, a broken one could get every try.
        for in_a_row in cycle(range(1, _STRIKES + 1)):
            for _ in range(in_a_row):
                try:
                    return await pipeline.analyze(records)
                except SettingsError:
                    raise
                except Exception as error:  # our own code can fail on a strange text too
                    failure = error
            if not all([await wait_for_models(pipeline, health) for _ in range(in_a_row)]):
                strikes = 0
            elif len(records) > 1:  # halving also gets a batch past a server that is short of time or memory
                break
            elif isinstance(failure, UnavailableError):
                report(failure)
            elif (strikes := strikes + 1) == _STRIKES:
                return [blame(failure, records[0].source, records[0].origin)]
            await asyncio.sleep(next(pause))
    halves = records[: len(records) // 2], records[len(records) // 2 :]
    return [result for half in halves for result in await analyze_or_blame(half, pipeline, health)]


async def wait_for_models(pipeline: Pipeline, health: Health) -> bool:
    """Return once a known-good text succeeds. True if it did at the first attempt."""
    attempts = 0

    async def probe() -> None:
        nonlocal attempts
        attempts += 1
        try:
            await pipeline.probe()
        except (SettingsError, UnavailableError):
            raise
        except Exception as error:
            reason = str(error) if isinstance(error, InferenceError) else f"Analysis fails on any text: {error!r}."
            raise UnavailableError(reason) from error

    await health.wait_for("inference", probe)
    return attempts == 1


def blame(failure: Exception, source: str, origin: Origin) -> Unreadable:
    if isinstance(failure, InferenceError):
        reason = str(failure)
    else:  # its message may quote the text
        reason = f"Analysis failed with {type(failure).__name__}."
        log.error("%s", reason, exc_info=failure)
    return Unreadable(code="analysis", reason=reason, source=source, origin=origin)
