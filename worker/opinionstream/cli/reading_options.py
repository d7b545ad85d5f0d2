"""The options of every command that reads records."""

from pathlib import Path

import click

from opinionstream.cli.options import option, settings_group
from opinionstream.records.settings import DATE_ORDERS, ReadSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _Paths(click.types.StringParamType):
    envvar_list_splitter = ","  # a column's name may hold spaces


def _split(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in value.split(",") if name.strip())


def _known_encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        b"a".decode(name or "utf-8", "ignore")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is not an encoding. Try utf-8, cp1252 or mac-roman.") from None
    return name


_FIELD_OPTIONS = (
    *(
        option(f"--{role}-field", metavar="PATH", help=f"Field or column with the {role}.  [default: found by name]")
        for role in ("text", "title", "id", "time", "subject", "rating")
    ),
    option(
        "--keep",
        type=_Paths(),
        multiple=True,
        callback=_split,
        metavar="PATH,...",
        help="Fields to copy into the events' attributes.",
    ),
    option("--subject", metavar="NAME", help="The subject of the whole input."),
    option("--subjects", type=_FILE, help="TOML file that maps names, handles and hashtags to subjects."),
    option("--date-order", type=click.Choice(DATE_ORDERS), help="How to read a date such as 03/04/2026 or 26-03-04."),
    option("--encoding", callback=_known_encoding, metavar="NAME", help="Of text files.  [default: by their bytes]"),
)
_REGISTRY_OPTIONS = (
    option("--schema-registry", metavar="URL", help="Registry for Avro and JSON Schema messages."),
    option("--schema-registry-user", metavar="NAME", help="User or API key for the registry."),
    option("--schema-registry-password", hidden=True),  # meant for its variable: others can see a command line
    option(
        "--schema-registry-password-file",
        type=_FILE,
        help="File that holds the registry's password. Or set OPINIONSTREAM_SCHEMA_REGISTRY_PASSWORD.",
    ),
    option("--schema-registry-ca", type=_FILE, help="Authority that signed the registry's certificate."),
)

reading_options = settings_group("reading", ReadSettings, *_FIELD_OPTIONS, *_REGISTRY_OPTIONS)
file_reading_options = settings_group("reading", ReadSettings, *_FIELD_OPTIONS)  # for commands that read no topic
