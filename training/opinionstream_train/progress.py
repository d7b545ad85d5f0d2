"""Progress on standard error: a bar at a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

_LINE_SECONDS = 60
_console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


def say(line: str) -> None:
    _console.print(line)


@contextmanager
def bar(name: str, total: int, done: int = 0) -> Iterator[Callable[[int, float | None], None]]:
    """Gives a function that takes the number of examples just finished, and their loss if there is one."""
    last_time, last_done, mean = time.monotonic(), done, 0.0

    def advance(count: int, loss: float | None) -> None:
        nonlocal done, last_time, last_done, mean
        done += count
        mean = 0.98 * mean + 0.02 * loss if mean and loss else loss or 0.0
        label = f"{name} (loss {mean:.2f})" if mean else name
        shown.update(task, completed=done, description=label)
        if not _console.is_terminal and (seconds := time.monotonic() - last_time) > _LINE_SECONDS:
            say(f"{label}: {done:,} of {total:,}, {(done - last_done) / seconds:.0f} a second")
            last_time, last_done = time.monotonic(), done

    with Progress(console=_console, transient=True, disable=not _console.is_terminal) as shown:
        task = shown.add_task(name, total=total, completed=done)
        yield advance
