"""`opinionstream analyze`."""

import os
import sys
from pathlib import Path

import click

from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.cli.analysis_options import analysis_options
from opinionstream.cli.options import option
from opinionstream.cli.reading_options import file_reading_options
from opinionstream.records.settings import ReadSettings


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True), metavar="[FILE]...")
@option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, readable=False, allow_dash=True, path_type=Path),
    help="Write to a file: JSON Lines, or one row for each mention if it ends in .csv, .tsv, .xlsx or .parquet.",
)
@file_reading_options
@analysis_options
def analyze(files: tuple[str, ...], output: Path | None, reading: ReadSettings, analysis: AnalysisSettings) -> None:
    """Analyse the reviews or tweets in files, or on standard input.

    Reads JSON Lines, JSON, CSV, TSV, xlsx, Parquet and plain text, gzipped too. Prints the events as JSON Lines in
    input order, or a table at a terminal. An unreadable record gives a dead-letter event in its place, and the exit
    status is 1.
    """
    import asyncio

    from opinionstream.output.run import analyze_files

    files = files or ("-",)
    output = None if output == Path("-") else output
    if output:
        _check_output(output, files)
    is_complete = asyncio.run(analyze_files(files, output, reading, analysis))
    try:
        sys.stdout.flush()
    except OSError:  # its reader has gone, as `head` does. Python would complain of the unwritten rest at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(0 if is_complete else 1)


def _check_output(output: Path, files: tuple[str, ...]) -> None:
    if not output.parent.is_dir():
        raise click.BadParameter(f"there is no folder {output.parent}", param_hint="--output")
    inputs = [Path("/dev/stdin" if file == "-" else file) for file in files]
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise click.BadParameter(f"{output} is an input, and would be overwritten", param_hint="--output")
