"""What a run over files tells its user on standard error: a bar while it works, and counts when it ends."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from opinionstream.events import DeadLetterEvent, DeletedEvent
from opinionstream.output.batches import Result

_LARGE_BYTES = 500_000


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def add(self, results: Sequence[Result]) -> None:
        for result in results:
            if isinstance(result, tuple):
                self.counts["records"] += 1
                self.counts["mentions"] += len(result[0].aspects)
                if isinstance(result[0].skipped, str):
                    self.counts["empty" if result[0].skipped == "empty" else "not English"] += 1
            elif isinstance(result, DeadLetterEvent):
                self.counts["unreadable"] += 1
            else:
                self.counts["deleted" if isinstance(result, DeletedEvent) else "passed over"] += 1

    def __str__(self) -> str:
        always = ("records", "mentions")
        kinds = [*always, *(kind for kind in sorted(self.counts) if kind not in always)]
        return ", ".join(
            f"{self.counts[kind]:,} {kind.removesuffix('s') if self.counts[kind] == 1 else kind}" for kind in kinds
        )


def progress_bar(files: Sequence[str], console: Console) -> Progress:
    """Its one task counts bytes read. A pipe has no size, so there it only moves and shows the tally."""
    paths = [Path(file) for file in files]
    total = sum(path.stat().st_size for path in paths) if all(map(Path.is_file, paths)) else None
    is_typed = "-" in files and sys.stdin.isatty()
    # The next program in a pipeline may print to the same terminal, so there only a long wait is worth a bar.
    show = sys.stderr.isatty() and not is_typed and (not Path("/dev/stdout").is_fifo() or (total or 0) > _LARGE_BYTES)
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False))
    bar = Progress(
        *columns, console=console, transient=True, disable=not show, redirect_stdout=False, refresh_per_second=4
    )
    bar.add_task("", total=total)
    return bar
