"""The options of every command that runs the models."""

from pathlib import Path

import click

from opinionstream.analysis.settings import PRECISIONS, AnalysisSettings
from opinionstream.cli.options import option, settings_group

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

analysis_options = settings_group(
    "analysis",
    AnalysisSettings,
    option("--models", type=click.Path(path_type=Path), metavar="DIR", help="Another model repository."),
    option("--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all allowed]"),
    option("--precision", type=click.Choice(PRECISIONS), help="In-process number format.  [default: the fastest]"),
    option("--triton", metavar="HOST:PORT", help="Triton's gRPC address.  [default: run the models in-process]"),
    option("--triton-tls", is_flag=True, help="Reach Triton over TLS."),
    option("--triton-ca", type=_FILE, help="Authority that signed Triton's certificate. Turns on TLS."),
    option("--redis", metavar="URL", help="redis:// or rediss:// address of the cache.  [default: in memory]"),
    option("--redis-password-file", type=_FILE, help="File that holds Redis's password."),
    option("--redis-ca", type=_FILE, help="Authority that signed Redis's certificate."),
    option(
        "--cache-seconds",
        type=click.IntRange(min=1),
        default=AnalysisSettings.cache_seconds,
        metavar="N",
        help="How long Redis keeps a sentence's result.",
    ),
)
