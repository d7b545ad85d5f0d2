"""How messages and files are mapped to records."""

from dataclasses import dataclass, field
from pathlib import Path

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = DATE_ORDERS = ("day-first", "month-first", "year-first")


@dataclass(frozen=True)
class ReadSettings:
    # Dotted paths. None: found by name, as the known formats spell it.
    text_field: str | None = None
    title_field: str | None = None
    id_field: str | None = None
    time_field: str | None = None
    subject_field: str | None = None
    rating_field: str | None = None
    keep: tuple[str, ...] = ()
    subject: str | None = None  # of the whole input; only `subject_field` comes before it
    subjects: Path | None = None
    date_order: str | None = None  # None: decided from a file's whole column
    encoding: str | None = None  # of a text file. None: UTF-8, UTF-16 or Windows-1252, as its bytes show
    schema_registry: str | None = field(default=None, repr=False)  # the URL may hold a user and a password
    schema_registry_user: str | None = None
    schema_registry_password: str | None = field(default=None, repr=False)
    schema_registry_password_file: Path | None = None
    schema_registry_ca: Path | None = None

    def path_of(self, role: str) -> str | None:
        """The path that `--ROLE-field` gave."""
        path: str | None = getattr(self, f"{role}_field")
        return path
