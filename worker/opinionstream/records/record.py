"""What reading one message can give."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

TimeSource = Literal["record", "kafka"]


class Origin(Struct, frozen=True, omit_defaults=True, gc=False):
    """A place in a source: partition and offset on a topic, or the line in a file."""

    partition: int | None = None
    offset: int | None = None
    line: int | None = None


class Record(Struct, kw_only=True):
    """One text to analyse. Its strings are valid Unicode, and `time` is UTC."""

    record_id: str
    source: str
    text: str
    origin: Origin = Origin()
    subject: str | None = None
    mentioned: list[str] = []
    time: datetime | None = None
    time_source: TimeSource | None = None
    rating: int | float | None = None
    repost_of: str | None = None
    attributes: dict[str, Any] = {}


class Deletion(Struct, kw_only=True):
    """A notice that an earlier record was withdrawn."""

    record_id: str
    source: str
    origin: Origin = Origin()
    time: datetime | None = None


class PassedOver(Struct):
    """A message that is no record by design, such as a keep-alive or a like."""

    kind: str


class Unreadable(Struct, kw_only=True):
    """A message that becomes a dead letter. `reason` never quotes the user's text."""

    code: str  # a short fixed name of the cause, fit to be a metric label
    reason: str
    source: str
    origin: Origin = Origin()
    option: str | None = None  # the option that would make it readable, if a wrong setting may be the cause


Outcome = Record | Deletion | PassedOver | Unreadable
