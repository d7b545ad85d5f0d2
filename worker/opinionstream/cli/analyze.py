"""`opinionstream analyze`."""

import click


@click.command()
def analyze() -> None:
    """Analyse files, or standard input."""
    raise click.ClickException("analyze is not built yet")
