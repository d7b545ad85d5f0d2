"""What is still to be published. It is kept in the store, and struck off only once its receiver has confirmed it."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Literal

import msgspec
from duckdb import DuckDBPyConnection as Connection

from opinionstream.trends import incidents, tables
from opinionstream.trends.counting import moment, seconds
from opinionstream.trends.events import AlertEvent, TrendEvent
from opinionstream.trends.incidents import Incident
from opinionstream.trends.scope import from_sums
from opinionstream.trends.selection import Where
from opinionstream.trends.settings import DAY
from opinionstream.trends.store import Store

Receiver = Literal["published", "posted"]  # the alerts topic and the webhook, as the table's columns name them

_TRENDS_AT_ONCE = 20_000


class _Alert(Incident, kw_only=True):
    alert_id: str


def changed_trends(db: Connection, window: int) -> tuple[int | None, list[TrendEvent]]:
    """The present figures of the oldest changes, and the version up to which they reach."""
    oldest = f"SELECT version FROM unpublished ORDER BY version LIMIT {_TRENDS_AT_ONCE}"
    (version,) = tables.one(db, f"SELECT max(version) FROM ({oldest})")
    if version is None:
        return None, []
    first, last = tables.one(db, f"SELECT min(time), max(time) FROM unpublished WHERE version <= {version}")
    rows = db.execute(
        f"""SELECT place, whose, what, count(sign), sum(sign), sum(sign * sign)
            FROM (SELECT DISTINCT time // {window} AS place, subject AS whose, theme AS what
                  FROM unpublished WHERE version <= {version})
            LEFT JOIN (FROM votes WHERE time > {first - window} AND time < {last + window})
                ON time // {window} = place AND subject IS NOT DISTINCT FROM whose AND theme = what
            GROUP BY ALL ORDER BY place"""
    ).fetchall()
    events = []
    for place, subject, theme, *sums in rows:
        tally = from_sums(*sums)
        events.append(
            TrendEvent(
                id=blake2b(msgspec.json.encode((subject, theme, place, window)), digest_size=16).hexdigest(),
                subject=subject,
                theme=theme,
                window_start=moment(place * window),
                window_end=moment((place + 1) * window),
                records=tally.records,
                positive=tally.positive,
                neutral=tally.records - tally.positive - tally.negative,
                negative=tally.negative,
                net=tally.net,
            )
        )
    return version, events


def strike_trends(store: Store, version: int) -> None:
    with store.transaction() as db:
        db.execute(f"DELETE FROM unpublished WHERE version <= {version}")


def raise_alerts(store: Store, now: int, *, to_post: bool) -> None:
    """Queue each current incident that has not been announced."""
    with store.transaction() as db:
        found = incidents.find(db, store.window, now - 2 * store.window)
        for incident in (one for one in found if one.is_current(now, store.window)):
            if not _extend(db, incident, store.window):
                _insert(db, incident.id, incident, published=False, posted=not to_post)


def recall_alerts(store: Store, announced: Sequence[AlertEvent]) -> None:
    """Learn from the alerts topic what was announced, so that a rebuilt or restored store does not repeat it."""
    with store.transaction() as db:
        for event in announced:
            started, until = seconds(event.window_start), seconds(event.window_end)
            if tables.one(db, "UPDATE alerts SET published = true WHERE id = ?", [event.id]) == (0,):
                incident = Incident(
                    event.scope, event.subject, event.theme, started, until, event.negative, event.expected
                )
                _insert(db, event.id, incident, published=True, posted=True)


def waiting_alerts(db: Connection, store: Store, receiver: Receiver, now: int) -> list[AlertEvent]:
    """An alert that could not be delivered within a day of its incident's end is stale."""
    query = f"SELECT *, id AS alert_id FROM alerts WHERE NOT {receiver} AND until > {now - DAY} ORDER BY started"
    alerts = tables.select(db, _Alert, query)
    quoted = incidents.examples(db, alerts, store.themes, 3, Where())
    return [
        AlertEvent(
            id=alert.alert_id,
            scope=alert.scope,
            subject=alert.subject,
            theme=alert.theme,
            window_start=moment(alert.started),
            window_end=moment(alert.until),
            negative=alert.negative,
            expected=round(alert.expected, 1),
            examples=examples,
        )
        for alert, examples in zip(alerts, quoted, strict=True)
    ]


def strike_alert(store: Store, alert_id: str, receiver: Receiver) -> None:
    with store.transaction() as db:
        db.execute(f"UPDATE alerts SET {receiver} = true WHERE id = ?", [alert_id])
    store.touch()


def _extend(db: Connection, incident: Incident, window: int) -> bool:
    """Lengthen the alert that already covers an incident, if there is one."""
    for alert in tables.select(db, _Alert, "SELECT *, id AS alert_id FROM alerts WHERE theme = ?", [incident.theme]):
        if incident.is_part_of(alert, window):
            if incident.until > alert.until:
                db.execute("UPDATE alerts SET until = ? WHERE id = ?", [incident.until, alert.alert_id])
            return True
    return False


def _insert(db: Connection, alert_id: str, incident: Incident, **delivered: bool) -> None:
    tables.insert(db, "alerts", [{"id": alert_id, **msgspec.structs.asdict(incident), **delivered}])
