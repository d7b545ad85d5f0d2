"""Incidents: runs of surging windows of one theme and subject, with their example texts."""

import time
from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, Literal

from duckdb import DuckDBPyConnection as Connection
from msgspec import Struct

from opinionstream.trends import tables, tallies
from opinionstream.trends.counting import Row, moment
from opinionstream.trends.figures import Figures
from opinionstream.trends.scope import Scope
from opinionstream.trends.selection import Where
from opinionstream.trends.settings import DAY
from opinionstream.trends.surges import quiet_time
from opinionstream.trends.themes import Themes

_EXCERPT = 280  # characters
_MOST_LISTED = 1000
_CONTEXT = 30 * DAY  # how far back an incident may lie and still explain a later one
_BARS_BEFORE, _BARS_DURING, _BARS_AFTER = 24, 12, 4
_SPAN = {
    "number": "INTEGER",
    "overall": "BOOLEAN",
    **dict.fromkeys(("whose", "what"), "VARCHAR"),
    **dict.fromkeys(("day", "start", "stop", "step"), "BIGINT"),
}


class Incident(Struct):
    scope: Literal["subject", "all"]
    subject: str | None
    theme: str
    started: int
    until: int
    negative: int
    expected: float
    length: int = 0  # of the windows in which it was found

    @property
    def id(self) -> str:
        name = tables.as_json([self.scope, self.subject, self.theme, self.started])
        return blake2b(name.encode(), digest_size=16).hexdigest()

    @property
    def excess(self) -> float:
        return self.negative - self.expected

    def is_current(self, now: float, window: int) -> bool:
        """Only these page anybody."""
        return self.started <= now + window and self.until >= now - 2 * window

    def is_part_of(self, other: "Incident", window: int) -> bool:
        """Whether the two are one event: the same theme at the same time, and subjects that may be the same."""
        gap = quiet_time(window)
        shares_subject = "all" in (self.scope, other.scope) or self.subject == other.subject
        overlaps = self.started <= other.until + gap and other.started <= self.until + gap
        return self.theme == other.theme and shares_subject and overlaps

    def figures(self, window: int) -> Figures:
        return {
            "id": self.id,
            "scope": self.scope,
            "subject": self.subject,
            "theme": self.theme,
            "from": moment(self.started),
            "to": moment(self.until),
            "negative": self.negative,
            "expected": round(self.expected, 1),
            "ongoing": self.is_current(time.time(), window),
        }


class Example(Struct):
    record_id: str
    source: str
    text: str


def find(db: Connection, window: int, since: int = 0) -> list[Incident]:
    """The incidents that lasted until `since` or later, newest first."""
    series = "PARTITION BY scope, subject, theme, length"
    found = tables.select(
        db,
        Incident,
        f"""WITH marked AS (
                SELECT *, coalesce(time - lag(time) OVER ({series} ORDER BY time) > length, true) AS opens FROM surges
            ), runs AS (
                SELECT *, sum(opens::INTEGER) OVER ({series} ORDER BY time) AS run FROM marked
            ), trimmed AS (
                FROM runs QUALIFY time + length * weak::INTEGER >= min(time) FILTER (strong) OVER ({series}, run)
            )
            SELECT scope, subject, theme, length, min(time) AS started, max(time) + length AS until,
                sum(negative)::BIGINT AS negative, sum(expected) AS expected
            FROM trimmed GROUP BY scope, subject, theme, length, run HAVING until >= {since - _CONTEXT}""",
    )
    by_theme: dict[str, list[Incident]] = defaultdict(list)
    for incident in found:
        by_theme[incident.theme].append(incident)
    kept = [one for some in by_theme.values() for one in _distinct(some, window) if one.until >= since]
    return sorted(kept, key=lambda incident: (-incident.started, -incident.excess))


def _distinct(found: list[Incident], window: int) -> list[Incident]:
    """One event can show in windows and in days, and for a subject and for all. Keep one account of it."""
    own: dict[tuple[str, str | None], list[Incident]] = defaultdict(list)
    for incident in found:
        own[incident.scope, incident.subject].append(incident)
    kept = []
    for series in own.values():
        brief = [one for one in series if one.length == window]
        for daily in (one for one in series if one.length != window):
            inside = [one for one in brief if one.started < daily.until and daily.started < one.until]
            if sum(one.excess for one in inside) < daily.excess / 2:  # otherwise they tell it more exactly
                brief = [one for one in brief if one not in inside]
                kept.append(daily)
        kept += brief
    subjects = [one for one in kept if one.scope == "subject"]
    overall = [one for one in kept if one.scope == "all"]
    return subjects + [one for one in overall if not any(one.is_part_of(other, window) for other in subjects)]


def selected(scope: Scope, window: int) -> list[Incident]:
    """Those in the period that have a complaint which passes the filters."""
    subjects = scope.selection.subjects
    found = [
        incident
        for incident in find(scope.db, window, scope.start + 1 if scope.start else 0)
        if (scope.end is None or incident.started < scope.end)
        and (not subjects or incident.scope == "all" or incident.subject in subjects)
    ][:_MOST_LISTED]
    if scope.selection.where == Where():
        return found
    matching = _complaints(scope.db, found, scope.selection.where, 1)
    return [incident for number, incident in enumerate(found) if number in matching]


def view(scope: Scope, window: int, limit: int, *, largest_first: bool) -> Figures:
    found = selected(scope, window)
    if largest_first:
        found.sort(key=lambda incident: -incident.excess)
    shown = found[:limit]
    sent = tables.select(scope.db, Incident, "FROM alerts WHERE published")
    quoted = examples(scope.db, shown, scope.themes, 2, scope.selection.where)
    histories = _histories(scope.db, shown)
    return {
        **scope.header(),
        "window": window,
        "total": len(found),
        "alerts": [
            {
                **incident.figures(window),
                "sent": any(incident.is_part_of(alert, window) for alert in sent),
                "examples": quotes,
                "history": history,
            }
            for incident, quotes, history in zip(shown, quoted, histories, strict=True)
        ],
    }


def examples(
    db: Connection, incidents: Sequence[Incident], themes: Themes, count: int, where: Where
) -> list[list[Example]]:
    seqs = _complaints(db, incidents, where, count)
    rows = {row.seq: row for row in tallies.read_rows(db, [seq for some in seqs.values() for seq in some])}
    return [
        [_example(rows[seq], incident.theme, themes) for seq in seqs.get(number, ())]
        for number, incident in enumerate(incidents)
    ]


def _complaints(db: Connection, incidents: Sequence[Incident], where: Where, count: int) -> dict[int, list[int]]:
    """The seqs of the latest few complaints of each incident that has any, by its place in the list."""
    spans = [range(one.started, one.until) for one in incidents]
    return dict(_over_complaints(db, incidents, spans, where, f"max(seq, {count})"))


def _histories(db: Connection, incidents: Sequence[Incident]) -> list[list[Figures]]:
    """Each incident's complaints step by step, from well before it until just after."""
    charts = []
    for one in incidents:
        step = one.length * -(-(one.until - one.started) // (_BARS_DURING * one.length))
        charts.append(range(one.started - _BARS_BEFORE * step, one.until + _BARS_AFTER * step, step))
    rows = _over_complaints(db, incidents, charts, Where(), "time - (time - start) % step, count(*)")
    counts = {(number, start): count for number, start, count in rows}
    return [
        [{"from": moment(start), "negative": counts.get((number, start), 0)} for start in chart]
        for number, chart in enumerate(charts)
    ]


def _over_complaints(
    db: Connection, incidents: Sequence[Incident], spans: Sequence[range], where: Where, columns: str
) -> list[tuple[Any, ...]]:
    """`columns` over the negative votes of each incident's theme and subject in its span, after its list number."""
    if not incidents:
        return []
    days = [  # a row for each day, so that the join is on equal values
        dict(
            zip(
                _SPAN,
                (number, one.scope == "all", one.subject, one.theme, day, at.start, at.stop, at.step),
                strict=True,
            )
        )
        for number, (one, at) in enumerate(zip(incidents, spans, strict=True))
        for day in range(at.start // DAY, at.stop // DAY + 1)
    ]
    where = where.between(min(span.start for span in spans), max(span.stop for span in spans))
    return db.execute(
        f"""SELECT number, {columns} FROM (SELECT unnest(from_json(?, ?), max_depth := 2))
            JOIN votes ON theme = what AND time // {DAY} = day
            WHERE sign = -1 AND time >= start AND time < stop AND (overall OR subject IS NOT DISTINCT FROM whose)
                AND {where.sql} GROUP BY ALL""",
        [tables.as_json(days), tables.as_json([_SPAN]), *where.values],
    ).fetchall()


def _example(row: Row, theme: str, themes: Themes) -> Example:
    """The text, or of a long one the part around the complaint."""
    complaints = (one for one in tallies.findings(row, themes) if one.theme == theme and one.sentiment == "negative")
    at = next((finding.start for finding in complaints), 0)
    start = max(0, min(at - _EXCERPT // 3, len(row.text) - _EXCERPT))
    end = start + _EXCERPT
    return Example(row.record_id, row.source, "…" * bool(start) + row.text[start:end] + "…" * (end < len(row.text)))
