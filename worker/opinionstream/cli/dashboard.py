"""`opinionstream dashboard`."""

import dataclasses
import functools
import logging
from importlib.util import find_spec
from pathlib import Path

import click
from click.core import ParameterSource

from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.cli.analysis_options import analysis_options
from opinionstream.cli.kafka_options import kafka_options, log_level_option, output_options
from opinionstream.cli.options import option, settings_group
from opinionstream.cli.reading_options import file_reading_options
from opinionstream.errors import SettingsError
from opinionstream.logs import configure_logging
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.settings import KafkaSettings, TopicSettings
from opinionstream.trends.settings import DashboardSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SERVICE_STORE = Path("opinionstream.duckdb")

_dashboard_options = settings_group(
    "settings",
    DashboardSettings,
    option("--port", type=click.IntRange(0, 65535), default=DashboardSettings.port, metavar="N", help="0: any free."),
    option("--host", default=DashboardSettings.host, metavar="ADDRESS", help="Any but loopback needs a token."),
    option("--token", hidden=True),  # meant as a variable: other users can see a command line
    option("--token-file", type=_FILE, help="File with the token that visitors give. Or set OPINIONSTREAM_TOKEN."),
    option("--allow-host", multiple=True, metavar="NAME", help="A name by which the pages are reached. Repeatable."),
    option(
        "--store",
        type=click.Path(dir_okay=False, path_type=Path),
        help=f"DuckDB file.  [default: in memory for files, {_SERVICE_STORE} with --brokers]",
    ),
    option("--store-days", type=click.IntRange(1, 36500), metavar="N", help="Remove older records.  [default: never]"),
    option("--themes", type=_FILE, help="TOML file of themes and their keywords, which come before the shipped ones."),
    option(
        "--window-minutes",
        type=click.IntRange(1, 1440),
        default=DashboardSettings.window_minutes,
        metavar="N",
        help="Length of a window of trends and alerts.",
    ),
    option("--webhook", metavar="URL", help="Slack-style webhook for alerts."),
    option("--webhook-file", type=_FILE, help="File that holds that address, which is a secret."),
    option("--public-url", metavar="URL", help="The dashboard's address, for links in alerts."),
)


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True), metavar="[FILE]...")
@_dashboard_options
@kafka_options
@output_options
@file_reading_options
@analysis_options
@log_level_option
def dashboard(
    files: tuple[str, ...],
    settings: DashboardSettings,
    kafka: KafkaSettings,
    outputs: TopicSettings,
    reading: ReadSettings,
    analysis: AnalysisSettings,
    log_level: str,
) -> None:
    """Serve the dashboard.

    With FILEs, it analyses them, and needs no broker. With --brokers, it follows the worker's events and publishes
    trends and alerts. With --store alone, it shows what that store holds.
    """
    brokers_from = click.get_current_context().get_parameter_source("brokers")
    if files and brokers_from is ParameterSource.COMMANDLINE:
        raise click.UsageError("Give files or --brokers, not both. `opinionstream send` puts a file on a topic.")
    is_service = not files and brokers_from is not ParameterSource.DEFAULT
    if not files and not is_service and (settings.store is None or not settings.store.exists()):
        raise click.UsageError("Give files to analyse, --brokers to follow Kafka, or the --store of an earlier run.")
    for library in ("duckdb", "aiohttp", "faust"):
        if find_spec(library) is None:
            raise SettingsError(f"The dashboard needs {library}. Install the extra opinionstream[dashboard].")

    import asyncio

    from opinionstream.trends.activity import Activity
    from opinionstream.trends.serving import Job, serve

    configure_logging(log_level)
    jobs: list[Job]
    if is_service:
        from opinionstream.trends.service import run_service

        logging.getLogger("mode").setLevel(logging.ERROR)  # Faust's timers warn whenever a long job delays them
        settings = dataclasses.replace(settings, store=settings.store or _SERVICE_STORE)
        activity, jobs = Activity("kafka", "waiting"), [functools.partial(run_service, kafka, outputs, settings)]
    else:
        from opinionstream.trends.loading import keep_up, load_files

        activity = Activity("files", "loading") if files else Activity("store", "done")
        jobs = [functools.partial(keep_up, settings.themes)]
        if files:
            jobs.append(functools.partial(load_files, files, reading, analysis))
    asyncio.run(serve(settings, activity, jobs, lambda address: click.echo(f"The dashboard is at {address}")))
