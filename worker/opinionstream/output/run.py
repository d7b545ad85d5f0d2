"""One run of `analyze`: files through the pipeline, into a file, a pipe or a terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, aclosing
from functools import partial
from pathlib import Path

from rich.console import Console

from opinionstream.analysis.pipeline import open_pipeline
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.errors import InputError, SettingsError
from opinionstream.events import DeadLetterEvent
from opinionstream.output.batches import Result, analyze_outcomes
from opinionstream.output.progress import Tally, progress_bar
from opinionstream.output.terminal import TerminalTable, harmless
from opinionstream.output.writers import Write, json_lines, writer_for
from opinionstream.records.files import read_file
from opinionstream.records.record import Outcome
from opinionstream.records.settings import ReadSettings

_LISTED_DEAD_LETTERS = 20


class _Destination:
    """A file is opened only when there is something to write, so that a failed run leaves an earlier one's alone."""

    def __init__(self, path: Path, keep: Sequence[str], stack: ExitStack) -> None:
        self._path, self._keep, self._stack = path, keep, stack
        self._writer = writer_for(path)
        self._write: Write | None = None

    def write(self, results: Sequence[Result]) -> None:
        if self._write is None:
            file = self._stack.enter_context(self._path.open("wb"))
            self._write = self._stack.enter_context(self._writer(file, self._keep))
        self._write(results)


async def analyze_files(
    files: Sequence[str], output: Path | None, reading: ReadSettings, analysis: AnalysisSettings
) -> bool:
    """Whether every record of every file was read."""
    notes, tally = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True), Tally()
    is_table = output is None and sys.stdout.isatty()
    failures: list[InputError] = []
    try:
        with ExitStack() as stack:
            screen = Console(highlight=False) if is_table else notes
            if output:
                write: Write = _Destination(output, reading.keep, stack).write
            else:
                write = TerminalTable(screen).write if is_table else stack.enter_context(json_lines(sys.stdout.buffer))
            bar = stack.enter_context(progress_bar(files, screen))
            (task,) = bar.task_ids
            outcomes = _outcomes(files, reading, partial(bar.advance, task), failures)
            if "-" in files and sys.stdin.isatty():
                notes.print("Type or paste texts, one on each line. Ctrl-D ends.")
            async with open_pipeline(analysis) as pipeline, aclosing(analyze_outcomes(outcomes, pipeline)) as batches:
                async for results in batches:
                    write(results)
                    if output:
                        _list_dead_letters(results, _LISTED_DEAD_LETTERS - tally.counts["unreadable"], notes)
                    tally.add(results)
                    bar.update(task, description=str(tally))
            if not failures:
                write([])  # an input without records still gives its empty table
    except BrokenPipeError:
        return not failures and not tally.counts["unreadable"]
    except OSError as error:
        if error.filename not in (None, str(output)):
            raise
        raise SettingsError(f"cannot write {output or 'the output'}: {error.strerror or error}") from error
    for failure in failures:
        notes.print(harmless(f"Error: {failure}"))
    if (tally.counts or not failures) and (output or sys.stderr.isatty() or tally.counts["unreadable"]):
        notes.print(harmless(f"{tally}. Written to {output}" if output else f"{tally}."))
    return not failures and not tally.counts["unreadable"]


def _outcomes(
    files: Sequence[str], reading: ReadSettings, progress: Callable[[int], object], failures: list[InputError]
) -> Iterator[Outcome]:
    for file in files:
        try:
            yield from read_file(file, reading, progress)
        except InputError as error:  # the other files go on
            failures.append(error)


def _list_dead_letters(results: Sequence[Result], most: int, notes: Console) -> None:
    letters = [result for result in results if isinstance(result, DeadLetterEvent)]
    for letter in letters[: max(most, 0)]:
        notes.print(harmless(f"{letter.source}, line {letter.origin.line}: {letter.reason}"))
