"""Where the models run and where their answers are cached."""

from dataclasses import dataclass, field
from pathlib import Path

from opinionstream.errors import SettingsError

PRECISIONS = ("fp32", "fp16", "bf16", "int8")  # in the order of the code that the models' answers carry


@dataclass(frozen=True)
class AnalysisSettings:
    models: Path | None = None  # None: the shipped repository
    threads: int | None = None  # None: every core that the process may use
    precision: str | None = None  # None: the fastest that the machine has
    triton: str | None = None  # None: in-process
    triton_tls: bool = False
    triton_ca: Path | None = None
    redis: str | None = field(default=None, repr=False)  # None: in memory. The URL may hold a password.
    redis_password_file: Path | None = None
    redis_ca: Path | None = None
    cache_seconds: int = 7 * 24 * 3600

    def __post_init__(self) -> None:
        if self.precision not in (None, *PRECISIONS):
            raise SettingsError(f"The precision is '{self.precision}', and must be one of {', '.join(PRECISIONS)}.")
