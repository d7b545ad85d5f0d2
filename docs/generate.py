"""Writes the parts of the manual that follow from the code: the tables of options, and the events' JSON Schemas."""

import json
import re
from collections import defaultdict
from pathlib import Path

import click
import msgspec

from opinionstream import events
from opinionstream.cli.main import main
from opinionstream.trends.events import AlertEvent, TrendEvent

DOCS = Path(__file__).parent
EVENT_TYPES = (
    events.AspectEvent,
    events.SubjectivityEvent,
    events.DeletedEvent,
    events.DeadLetterEvent,
    TrendEvent,
    AlertEvent,
)
_MARK = "<!-- `make docs` writes the rest of this page. -->\n"


def generated() -> dict[Path, str]:
    """What each generated file should hold."""
    page = DOCS / "configuration.md"
    introduction = page.read_text(encoding="utf-8").partition(_MARK)[0]
    schemas = {DOCS / "schemas" / f"{kind.__struct_config__.tag}.json": _schema(kind) for kind in EVENT_TYPES}
    return {page: introduction + _MARK + _option_tables(), **schemas}


def options() -> list[tuple[str, click.Option]]:
    """Each option, with the name of its command."""
    context = click.Context(main)
    commands = {name: main.get_command(context, name) for name in main.list_commands(context)}
    return [
        (name, option)
        for name, command in commands.items()
        if command
        for option in command.params
        if isinstance(option, click.Option)
    ]


def _schema(kind: type[events.Event]) -> str:
    schema = msgspec.json.schema(kind)
    own = schema["$defs"].pop(kind.__name__)
    own["required"].append("schema")  # it has a default in Python, and is always written
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", **own, "$defs": schema["$defs"]}
    return json.dumps(document, indent=2) + "\n"


def _option_tables() -> str:
    """One table for each set of commands that share options."""
    commands_by_row: dict[str, list[str]] = defaultdict(list)
    for command, option in options():
        if not option.hidden:
            commands_by_row[_row(option)].append(f"`{command}`")
    tables: dict[str, list[str]] = defaultdict(list)
    for row, commands in commands_by_row.items():
        tables[", ".join(commands)].append(row)
    head = "| Option | Default | Meaning |\n|---|---|---|\n"
    ordered = sorted(tables.items(), key=lambda table: -table[0].count(","))
    return "".join(f"\n### {commands}\n\n{head}{''.join(rows)}" for commands, rows in ordered)


def _row(option: click.Option) -> str:
    usage, text = option.get_help_record(click.Context(main)) or ("", "")
    parts = re.fullmatch(r"(.*?)\s*(?:\[default: ([^];]*)[^]]*\])?\s*(\[[^]]*\])?", text, re.DOTALL)
    assert parts
    meaning = re.sub(r"--[a-z-]+|OPINIONSTREAM_\w+", r"`\g<0>`", parts[1])
    default = "required" if option.required else parts[2] or ""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in (f"`{usage}`", default, meaning)) + " |\n"


if __name__ == "__main__":
    for file, content in generated().items():
        file.parent.mkdir(exist_ok=True)
        file.write_text(content, encoding="utf-8")
