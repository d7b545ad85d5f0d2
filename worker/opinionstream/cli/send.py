"""`opinionstream send`."""

from typing import TYPE_CHECKING

import click

from opinionstream.cli.kafka_options import kafka_options, new_topic_options
from opinionstream.cli.options import option
from opinionstream.cli.reading_options import file_reading_options
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.settings import KafkaSettings, TopicSettings, check_topic_name

if TYPE_CHECKING:
    from opinionstream.records.record import Unreadable


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@option("--topic", required=True, metavar="NAME", help="Created if it is missing.")
@kafka_options
@new_topic_options
@file_reading_options
def send(
    files: tuple[str, ...], topic: str, kafka: KafkaSettings, new_topics: TopicSettings, reading: ReadSettings
) -> None:
    """Put the records of files, or of standard input (-), on a topic.

    A row that cannot be read is named and left out, and the exit status is then 1.
    """
    import asyncio

    from opinionstream.logs import configure_logging
    from opinionstream.records.files import read_file
    from opinionstream.stream.sending import Totals, send_outcomes

    check_topic_name(topic, "--topic")
    configure_logging("warning")
    outcomes = (outcome for file in files for outcome in read_file(file, reading))
    totals = Totals()
    try:
        asyncio.run(send_outcomes(outcomes, topic, kafka, new_topics, totals, _report))
    except BaseException:
        if totals.sent:
            click.echo(f"Sent the first {totals.sent:,} records to {topic}.", err=True)
        raise
    rest = {"passed over as no record": totals.passed_over, "left out": totals.refused}
    notes = "".join(f" {count:,} {what}." for what, count in rest.items() if count)
    click.echo(f"Sent {totals.sent:,} record{'' if totals.sent == 1 else 's'} to {topic}.{notes}", err=True)
    if totals.refused:
        raise SystemExit(1)


def _report(row: "Unreadable") -> None:
    click.echo(f"{row.source}, line {row.origin.line}: {row.reason}", err=True)
