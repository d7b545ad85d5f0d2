"""The events that the trends service publishes. docs/dashboard.md describes each field."""

from datetime import datetime
from typing import Literal

from opinionstream.events import Event
from opinionstream.trends.incidents import Example


class TrendEvent(Event, kw_only=True, tag="trend"):
    """One window's figures for a subject and a theme. It replaces any earlier event with the same id."""

    id: str
    subject: str | None
    theme: str
    window_start: datetime
    window_end: datetime
    records: int
    positive: int
    neutral: int
    negative: int
    net: float | None


class AlertEvent(Event, kw_only=True, tag="alert"):
    """Negative mentions of a theme have risen significantly."""

    id: str
    scope: Literal["subject", "all"]
    subject: str | None
    theme: str
    window_start: datetime
    window_end: datetime
    negative: int
    expected: float
    examples: list[Example]
