"""`opinionstream dead-letters`."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.cli.analysis_options import analysis_options
from opinionstream.cli.kafka_options import exactly_once_option, group_option, kafka_options, output_prefix_option
from opinionstream.cli.options import option
from opinionstream.cli.reading_options import reading_options
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.settings import KafkaSettings, TopicSettings

if TYPE_CHECKING:
    from opinionstream.stream.dead_letters import Cause
    from opinionstream.stream.recovery import DeadLetters


@click.command("dead-letters")
@option("--replay", is_flag=True, help="Read and analyse them again with the options given here.")
@option("--json", "as_json", is_flag=True, help="List each one as a line of JSON.")
@kafka_options
@output_prefix_option
@group_option
@exactly_once_option
@analysis_options
@reading_options
def dead_letters(
    replay: bool,
    as_json: bool,
    kafka: KafkaSettings,
    output_prefix: str,
    group: str,
    exactly_once: bool,
    analysis: AnalysisSettings,
    reading: ReadSettings,
) -> None:
    """List dead letters by reason, or replay them after a fix.

    A replay publishes events with the original source, origin and ids. What fails again stays a dead letter, and the
    exit status is then 1.
    """
    import asyncio

    from opinionstream.logs import configure_logging
    from opinionstream.stream.recovery import DeadLetters

    configure_logging("warning")
    letters = DeadLetters(kafka, TopicSettings(output_prefix), group)
    if not replay:
        asyncio.run(_list_each(letters) if as_json else _list_by_reason(letters))
        return
    totals = asyncio.run(letters.replay(reading, analysis, exactly_once))
    failed = totals["dead_letter"]
    click.echo(f"Replayed {totals.total():,}: {totals.total() - failed:,} recovered, {failed:,} still dead.")
    if failed:
        raise SystemExit(1)


async def _list_each(letters: "DeadLetters") -> None:
    from opinionstream.events import encode

    async for cause in letters.causes():
        click.echo(encode(cause))


async def _list_by_reason(letters: "DeadLetters") -> None:
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], Cause] = {}
    async for cause in letters.causes():
        counts[cause.code, cause.topic] += 1
        examples.setdefault((cause.code, cause.topic), cause)
    if not counts:
        click.echo("No dead letters.")
    for (code, topic), count in counts.most_common():
        first = examples[code, topic]
        line = f"{count:>7,}  {code}  {topic}  (partition {first.partition}, offset {first.offset}: {first.reason})"
        click.echo("".join(filter(str.isprintable, line)))
