"""The entry point. Each subcommand imports its heavy libraries only when it runs, so that --help is quick."""

import importlib
from typing import Any

import click

from opinionstream.errors import OpinionstreamError

_SUBCOMMANDS = ("analyze", "run", "send", "dashboard", "dead-letters", "check")


class Group(click.Group):
    """Prints our own errors as one line."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except OpinionstreamError as error:
            raise click.ClickException(str(error)) from error


class _LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SUBCOMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(importlib.import_module(f"opinionstream.cli.{name}"), name)
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="opinionstream")
def main() -> None:
    """Find what reviews and tweets talk about, and how their writers feel about it.

    Every option is also a variable: --output-prefix is OPINIONSTREAM_OUTPUT_PREFIX.
    """
