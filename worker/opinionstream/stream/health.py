"""Which services are away, and the waiting for them."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar, get_args

from opinionstream.errors import UnavailableError
from opinionstream.stream import metrics

log = logging.getLogger(__name__)

Service = Literal["kafka", "inference", "schema_registry"]
_T = TypeVar("_T")

STUCK_SECONDS = 60.0
_PATIENCE = 10.0  # seconds after which a silent service counts as away


def pauses(first: float = 0.25, longest: float = 5.0) -> Iterator[float]:
    """Seconds to wait between attempts, with jitter so that workers do not all come back at once."""
    while True:
        yield first * random.uniform(0.75, 1.0)
        first = min(first * 2, longest)


class Health:
    """Written on the event loop, and read from the HTTP server's threads."""

    def __init__(self) -> None:
        self.phase: Literal["starting", "running", "stopping"] = "starting"
        self._last_tick = time.monotonic()
        self._outages: dict[object, tuple[Service, str]] = {}
        for service in get_args(Service):
            metrics.SERVICE_UP.labels(service).set(1)

    @property
    def stuck(self) -> bool:
        return self.phase != "starting" and time.monotonic() - self._last_tick > STUCK_SECONDS

    def obstacles(self) -> list[str]:
        """Why the worker is not ready. Empty if it is."""
        reasons = sorted({reason for _, reason in self._outages.copy().values()})
        return reasons if self.phase == "running" else [self.phase, *reasons]

    async def tick(self) -> None:
        while True:
            self._last_tick = time.monotonic()
            await asyncio.sleep(1)

    @contextmanager
    def watch(self, service: Service, patience: float | None = _PATIENCE) -> Iterator[Callable[[object], None]]:
        """The service is away from the time that the block reports so, or outlasts `patience`, until it ends."""
        block = object()

        def report(reason: object) -> None:
            if (service, str(reason)) not in self._outages.values():
                log.warning("%s Waiting.", reason, extra={"service": service})
            self._outages[block] = service, str(reason)
            metrics.SERVICE_UP.labels(service).set(0)

        def report_silence() -> None:
            if block not in self._outages:
                report(f"No answer from {service} in {patience:.0f} s.")

        timer = None if patience is None else asyncio.get_running_loop().call_later(patience, report_silence)
        try:
            yield report
        finally:
            if timer:
                timer.cancel()
            if self._outages.pop(block, None) and all(away != service for away, _ in self._outages.values()):
                log.info("No longer waiting for %s.", service, extra={"service": service})
                metrics.SERVICE_UP.labels(service).set(1)

    async def wait_for(self, service: Service, call: Callable[[], Awaitable[_T]]) -> _T:
        """Call until the service is there. Every error but UnavailableError is the caller's."""
        pause = pauses()
        with self.watch(service) as report:
            while True:
                try:
                    return await call()
                except UnavailableError as error:
                    report(error)
                await asyncio.sleep(next(pause))
