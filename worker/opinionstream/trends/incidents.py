"""Incidents: runs of surging windows of one theme and subject, with their example texts."""

import time
from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from typing import Literal

from duckdb import DuckDBPyConnection as Connection
from msgspec import Struct

from opinionstream.trends import tables, tallies
from opinionstream.trends.counting import Row, moment
from opinionstream.trends.figures import Figures
from opinionstream.trends.scope import Scope
from opinionstream.trends.selection import Where
from opinionstream.trends.settings import DAY
from opinionstream.trends.themes import Themes

_EXCERPT = 280  # characters
_MOST_LISTED = 1000


class Incident(Struct):
    scope: Literal["subject", "all"]
    subject: str | None
    theme: str
    started: int
    until: int
    negative: int  # in its surging windows
    expected: float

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


def quiet_time(window: int) -> int:
    """How long a theme must be back to normal for its next rise to be another incident."""
    return max(window, min(6 * window, DAY))


def find(db: Connection, window: int, since: int = 0) -> list[Incident]:
    """The incidents that lasted until `since` or later, newest first."""
    found = tables.select(
        db,
        Incident,
        f"""WITH marked AS (
                SELECT *, coalesce(time - lag(time) OVER series > {window + quiet_time(window)}, true) AS opens
                FROM surges WINDOW series AS (PARTITION BY scope, subject, theme ORDER BY time)
            ), runs AS (
                SELECT *, sum(opens::INTEGER) OVER (PARTITION BY scope, subject, theme ORDER BY time) AS run FROM marked
            ), trimmed AS (
                FROM runs QUALIFY time >= min(time) FILTER (strong) OVER (PARTITION BY scope, subject, theme, run)
                    - {window}
            )
            SELECT scope, subject, theme, min(time) AS started, max(time) + {window} AS until,
                sum(negative)::BIGINT AS negative, sum(expected) AS expected
            FROM trimmed GROUP BY scope, subject, theme, run HAVING until >= {since}""",
    )
    own: dict[str, list[Incident]] = defaultdict(list)
    for incident in found:
        if incident.scope == "subject":
            own[incident.theme].append(incident)
    # One subject's incident lifts the sum over subjects too. That is not a second one.
    kept = [
        incident
        for incident in found
        if incident.scope == "subject" or not any(incident.is_part_of(other, window) for other in own[incident.theme])
    ]
    return sorted(kept, key=lambda incident: (-incident.started, -incident.excess))


def selected(scope: Scope, window: int) -> list[Incident]:
    """Those in the period that have a complaint which passes the filters."""
    subjects = scope.selection.subjects
    found = [
        incident
        for incident in find(scope.db, window, scope.start + 1 if scope.start else 0)
        if (scope.end is None or incident.started < scope.end)
        and (not subjects or incident.scope == "all" or incident.subject in subjects)
    ][:_MOST_LISTED]
    if not scope.selection.where.values:
        return found
    matching = _complaints(scope.db, found, scope.selection.where, window, 1)
    return [incident for number, incident in enumerate(found) if number in matching]


def view(scope: Scope, window: int, limit: int, *, largest_first: bool) -> Figures:
    found = selected(scope, window)
    if largest_first:
        found.sort(key=lambda incident: -incident.excess)
    shown = found[:limit]
    sent = tables.select(scope.db, Incident, "FROM alerts WHERE published OR posted")
    quoted = examples(scope.db, shown, scope.themes, window, 2, scope.selection.where)
    return {
        **scope.header(),
        "window": window,
        "total": len(found),
        "alerts": [
            {
                **incident.figures(window),
                "sent": any(incident.is_part_of(alert, window) for alert in sent),
                "examples": quotes,
            }
            for incident, quotes in zip(shown, quoted, strict=True)
        ],
    }


def examples(
    db: Connection, incidents: Sequence[Incident], themes: Themes, window: int, count: int, where: Where
) -> list[list[Example]]:
    seqs = _complaints(db, incidents, where, window, count)
    rows = {row.seq: row for row in tallies.read_rows(db, [seq for some in seqs.values() for seq in some])}
    return [
        [_example(rows[seq], incident.theme, themes) for seq in seqs.get(number, ())]
        for number, incident in enumerate(incidents)
    ]


def _complaints(
    db: Connection, incidents: Sequence[Incident], where: Where, window: int, count: int
) -> dict[int, list[int]]:
    """The seqs of the latest few complaints of each incident that has any, by its place in the list."""
    if not incidents:
        return {}
    cells = [
        {"number": number, "overall": one.scope == "all", "whose": one.subject, "what": one.theme, "place": place}
        for number, one in enumerate(incidents)
        for place in range(one.started // window, -(-one.until // window))
    ]
    shape = [{"number": "INTEGER", "overall": "BOOLEAN", "whose": "VARCHAR", "what": "VARCHAR", "place": "BIGINT"}]
    where = where.between(min(one.started for one in incidents), max(one.until for one in incidents))
    rows = db.execute(
        f"""SELECT number, max(seq, {count}) FROM (SELECT unnest(from_json(?, ?), max_depth := 2))
            JOIN votes ON theme = what AND time // {window} = place
            WHERE sign = -1 AND (overall OR subject IS NOT DISTINCT FROM whose) AND {where.sql} GROUP BY ALL""",
        [tables.as_json(cells), tables.as_json(shape), *where.values],
    ).fetchall()
    return dict(rows)


def _example(row: Row, theme: str, themes: Themes) -> Example:
    """The text, or of a long one the part around the complaint."""
    complaints = (one for one in tallies.findings(row, themes) if one.theme == theme and one.sentiment == "negative")
    at = next((finding.start for finding in complaints), 0)
    start = max(0, min(at - _EXCERPT // 3, len(row.text) - _EXCERPT))
    end = start + _EXCERPT
    return Example(row.record_id, row.source, "…" * bool(start) + row.text[start:end] + "…" * (end < len(row.text)))
