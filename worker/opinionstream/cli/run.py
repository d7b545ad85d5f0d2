"""`opinionstream run`."""

from datetime import UTC, datetime

import click

from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.cli.analysis_options import analysis_options
from opinionstream.cli.kafka_options import (
    exactly_once_option,
    group_option,
    kafka_options,
    log_level_option,
    output_options,
    topics_option,
)
from opinionstream.cli.options import option, settings_group
from opinionstream.cli.reading_options import reading_options
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.settings import DEFAULT_PORT, KafkaSettings, TopicSettings, WorkerSettings


def _time(_context: click.Context, _option: click.Parameter, value: str | None) -> datetime | None:
    if value is None:
        return None
    try:
        time = datetime.fromisoformat(value)
    except ValueError:
        raise click.BadParameter("use ISO 8601, such as 2026-03-04 or 2026-03-04T05:06:07+01:00.") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


_worker_options = settings_group(
    "settings",
    WorkerSettings,
    topics_option,
    group_option,
    exactly_once_option,
    option(
        "--from",
        "start",
        metavar="TIME",
        callback=_time,
        help="Where a new group starts, by Kafka's timestamps. UTC unless it says otherwise.  [default: the earliest]",
    ),
    option(
        "--max-unreadable",
        type=click.IntRange(min=0),
        default=WorkerSettings.max_unreadable,
        metavar="N",
        help="Stop at this many messages in a row that a wrong option would explain, or at 20 if their topic "
        "has given no record yet. 0 never stops.",
    ),
    option(
        "--session-seconds",
        type=click.IntRange(1, 1800),
        default=WorkerSettings.session_seconds,
        metavar="N",
        help="How long a silent worker keeps its partitions.",
    ),
)


@click.command()
@_worker_options
@kafka_options
@output_options
@analysis_options
@reading_options
@option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where health and metrics listen.")
@option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"Port for /healthz, /readyz and /metrics.  [default: {DEFAULT_PORT}, or a free one if that is taken]",
)
@log_level_option
def run(
    settings: WorkerSettings,
    kafka: KafkaSettings,
    outputs: TopicSettings,
    analysis: AnalysisSettings,
    reading: ReadSettings,
    host: str,
    port: int | None,
    log_level: str,
) -> None:
    """Analyse Kafka topics, and publish the events."""
    import asyncio

    from opinionstream.logs import configure_logging
    from opinionstream.stream.service import Service

    configure_logging(log_level)
    asyncio.run(Service(settings, kafka, outputs, reading, analysis).run(host, port))
