"""Options that are also `OPINIONSTREAM_*` variables, and their grouping into settings objects."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class _Option(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        # For a Service named opinionstream, Kubernetes sets OPINIONSTREAM_PORT=tcp://IP:PORT. That is no setting.
        value = super().resolve_envvar_value(ctx)
        return None if value is not None and value.startswith("tcp://") and self.name == "port" else value


def option(flag: str, *names: str, **details: Any) -> Decorator:
    """`click.option`, with `--some-flag` also read from `OPINIONSTREAM_SOME_FLAG`."""
    variable = "OPINIONSTREAM_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, cls=_Option, envvar=variable, **{"show_default": True, **details})


def settings_group(parameter: str, settings_type: type[Any], *options: Decorator) -> Decorator:
    """Add options to a command and pass them to it as one dataclass, whose fields they are named after."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_settings(**values: Any) -> Any:
            names = [field.name for field in dataclasses.fields(settings_type) if field.name in values]
            settings = settings_type(**{name: values.pop(name) for name in names})
            return command(**values, **{parameter: settings})

        decorated: Command = with_settings
        for add in reversed(options):
            decorated = add(decorated)
        return decorated

    return decorate
