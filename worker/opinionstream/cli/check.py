"""`opinionstream check`."""

from typing import TYPE_CHECKING

import click

from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.cli.analysis_options import analysis_options
from opinionstream.cli.kafka_options import (
    exactly_once_option,
    group_option,
    kafka_options,
    output_options,
    topics_option,
)
from opinionstream.cli.options import settings_group
from opinionstream.cli.reading_options import reading_options
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.settings import KafkaSettings, TopicSettings, WorkerSettings

if TYPE_CHECKING:
    from opinionstream.stream.checks import Checks

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


@click.command()
@settings_group("settings", WorkerSettings, topics_option, group_option, exactly_once_option)
@kafka_options
@output_options
@analysis_options
@reading_options
def check(
    settings: WorkerSettings,
    kafka: KafkaSettings,
    outputs: TopicSettings,
    analysis: AnalysisSettings,
    reading: ReadSettings,
) -> None:
    """Try each connection, topic and model, and say what to fix.

    Give it the options of `run`. It publishes and commits nothing. The exit status is 1 if anything fails.
    """
    import asyncio

    from opinionstream.logs import configure_logging
    from opinionstream.stream.checks import Checks

    configure_logging("error")
    if not asyncio.run(_show(Checks(settings, kafka, outputs, reading, analysis))):
        raise SystemExit(1)


async def _show(checks: "Checks") -> bool:
    passed = True
    async for verdict in checks.run():
        status = click.style(f"{verdict.status:<4}", fg=_COLOURS[verdict.status])
        click.echo(f"{status}  {verdict.subject}: {verdict.detail}")
        passed &= verdict.status != "FAIL"
    return passed
