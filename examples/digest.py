"""Summarise a file of events, as `opinionstream analyze` writes them: python examples/digest.py EVENTS.jsonl"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from opinionstream.output.terminal import harmless

EXAMPLES = 8
COLOURS = {"positive": "green", "negative": "red", "neutral": "yellow"}

Event = dict[str, Any]


def examples(events: list[Event]) -> Table:
    """Short texts with their findings, evenly spaced through the file."""
    table = Table("Text", "Found", title="Some of the records", show_lines=True)
    short = [event for event in events if event["aspects"] and len(event["text"]) < 200]
    for event in short[:: max(1, len(short) // EXAMPLES)][:EXAMPLES]:
        text, found = Text(harmless(event["text"])), []
        for aspect in event["aspects"]:
            colour = COLOURS[aspect["sentiment"]]
            text.stylize(colour, aspect["start"], aspect["end"])
            found.append(Text(f"{harmless(aspect['term'])}: {aspect['sentiment']}", colour))
        table.add_row(text, Text("\n").join(found))
    return table


def subjects(events: list[Event]) -> Table:
    table = Table("Subject", "Records", "Most praised", "Most criticised", title="By subject", show_lines=True)
    votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for event in events:
        for lemma, sentiment in sorted({(aspect["lemma"], aspect["sentiment"]) for aspect in event["aspects"]}):
            votes[event["subject"], sentiment][harmless(lemma)] += 1
    for subject, records in Counter(event["subject"] for event in events if event["subject"]).most_common(8):
        tops = [
            Text(", ".join(f"{lemma} ({count})" for lemma, count in votes[subject, side].most_common(4)), COLOURS[side])
            for side in ("positive", "negative")
        ]
        table.add_row(Text(harmless(subject)), str(records), *tops)
    return table


def main(file: Path) -> None:
    with file.open(encoding="utf-8") as lines:
        events = [json.loads(line) for line in lines]
    records = [event for event in events if event["type"] == "aspect-sentiment"]
    labels = Counter(sentence["subjectivity"] for event in events for sentence in event.get("sentences", []))
    console = Console()
    console.print(examples(records), subjects(records))
    console.print(
        Text(
            f"{len(records)} records mention {sum(len(record['aspects']) for record in records)} aspects. "
            f"{labels['subjective']} of their {labels.total()} sentences are opinions.\nEvery event is in {file}"
        )
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
