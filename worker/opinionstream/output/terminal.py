"""Results as a table at a terminal, printed batch by batch."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from opinionstream.events import AspectEvent, DeadLetterEvent, DeletedEvent, SubjectivityEvent
from opinionstream.output.batches import Result

# The signs carry the meaning where there is no colour.
_LOOKS = {"positive": ("+", "green"), "negative": ("-", "red"), "neutral": ("=", "yellow")}
_SKIPPED = {"empty": "no text", "language": "not English"}
_SHOWN_CHARACTERS = 400
_SHOWN_ASPECTS = 12
# One space for each control or direction character: a text cannot steer the terminal, and offsets still hold.
_HARMLESS = dict.fromkeys([*range(32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], " ")


def harmless(text: str) -> str:
    return text.translate(_HARMLESS)


class TerminalTable:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._is_first = True

    def write(self, results: Sequence[Result]) -> None:
        # Widths depend on the terminal alone, so that the batches line up as one table.
        table = Table(box=box.SIMPLE_HEAD, show_header=self._is_first, show_edge=False, pad_edge=False, expand=True)
        for name, share in (("Record", 2), ("Text", 8), ("Aspects", 3)):
            table.add_column(name, ratio=share, overflow="fold" if name != "Record" else "ellipsis")
        table.add_column("Overall", width=11)
        for result in results:
            if isinstance(result, tuple):
                table.add_row(_record(result[0]), _text(result[0]), _aspects(result[0]), _overall(result[1]))
            elif isinstance(result, DeletedEvent):
                table.add_row(Text(harmless(result.record_id)), "", "", "deleted", style="dim")
            elif isinstance(result, DeadLetterEvent):
                table.add_row(
                    f"line {result.origin.line}", Text(harmless(result.reason)), "", "unreadable", style="red"
                )
            else:
                continue
            table.add_row()
        if table.row_count:
            self._console.print(table)
            self._is_first = False


def _record(event: AspectEvent) -> Text:
    names = [Text(harmless(event.subject), "bold")] if event.subject else []
    return Text("\n").join([*names, Text(harmless(event.record_id), "dim")])


def _text(event: AspectEvent) -> Text:
    text = Text(harmless(event.text[:_SHOWN_CHARACTERS]), "dim" if isinstance(event.skipped, str) else "")
    for aspect in event.aspects:
        text.stylize(f"bold {_LOOKS[aspect.sentiment][1]}", aspect.start, aspect.end)
    return text.append("…", "dim") if len(event.text) > _SHOWN_CHARACTERS else text


def _aspects(event: AspectEvent) -> Text:
    lines = [_signed(aspect.term[:60], aspect.sentiment) for aspect in event.aspects[:_SHOWN_ASPECTS]]
    if more := len(event.aspects) - len(lines):
        lines.append(Text(f"and {more:,} more", "dim"))
    return Text("\n").join(lines)


def _overall(event: SubjectivityEvent) -> Text:
    if event.polarity is None:
        return Text(_SKIPPED[event.skipped] if isinstance(event.skipped, str) else "", "dim")
    kind = "opinion" if event.subjectivity == "subjective" else "fact"
    return Text("\n").join([_signed(event.polarity, event.polarity), Text(f"  {kind}", "dim")])


def _signed(words: str, sentiment: str) -> Text:
    sign, colour = _LOOKS[sentiment]
    return Text(f"{sign} {harmless(words)}", colour)
