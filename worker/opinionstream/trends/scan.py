"""Keeps the `surges` table in step with the votes, a few days of event time at once."""

import time
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection as Connection

from opinionstream.trends import surges, tables
from opinionstream.trends.settings import DAY
from opinionstream.trends.store import Store

_WINDOWS_AT_ONCE = 672
_CELLS_AT_ONCE = 200_000  # series × windows; bounds the memory
_FEWEST = 3  # a series that never has this many in a window cannot surge


async def scan(store: Store, seconds: float) -> bool:
    """Search the changed days, newest first, for about this long. Returns whether none is left."""
    deadline = time.monotonic() + seconds
    while found := await store.reading(lambda db: _search(db, store.window)):
        await store.writing(_save, store, *found)
        if time.monotonic() > deadline:
            return False
    return True


def _search(db: Connection, window: int) -> tuple[str, str, list[dict[str, Any]]] | None:
    """The surges of the newest changed days, with conditions for the rows that they settle and replace."""
    version, last = tables.one(db, "SELECT max(version), max(day) FROM unscanned")
    if last is None:
        return None
    reach = max(1, _WINDOWS_AT_ONCE * window // DAY)
    (first,) = tables.one(db, f"SELECT min(day) FROM unscanned WHERE day > {last - reach}")
    # A lull may have begun the day before, and these days are the next ones' baseline.
    start, end = (first - 1) * DAY, (last + 1 + surges.BASELINE_DAYS) * DAY
    settled = f"day BETWEEN {first} AND {last} AND version <= {version}"
    found = [surge for length in surges.lengths(window) for surge in _find(db, start, end, length)]
    return settled, f"time >= {start} AND time < {end}", found


def _find(db: Connection, start: int, end: int, window: int) -> list[dict[str, Any]]:
    origin = start - surges.look_back(window)
    first = (start - origin) // window
    (newest,) = tables.one(db, f"SELECT max(time) FROM facts WHERE time >= {start} AND time < {end}")
    if newest is None:
        return []
    length = (newest - origin) // window + 2
    span, place = f"time >= {origin} AND time < {end}", f"(time - ({origin})) // {window} AS place"
    series = db.execute(
        f"""WITH cells AS (
                SELECT grouping(subject) = 1 AS overall, subject, theme, place, sum(n)::BIGINT AS n
                FROM (SELECT subject, theme, {place}, count(*) AS n FROM votes WHERE sign = -1 AND {span} GROUP BY ALL)
                GROUP BY GROUPING SETS ((subject, theme, place), (theme, place)))
            SELECT overall, subject, theme, list(place), list(n) FROM cells
            GROUP BY ALL HAVING max(n) FILTER (place >= {first - 1}) >= {_FEWEST}"""
    ).fetchall()
    if not series:
        return []
    received = db.execute(
        f"""SELECT overall, subject, list(place), list(n) FROM (
                SELECT grouping(subject) = 1 AS overall, subject, place, count(*) AS n
                FROM (SELECT subject, {place} FROM facts WHERE status = 'counted' AND {span})
                GROUP BY GROUPING SETS ((subject, place), (place)))
            WHERE subject IS NULL OR subject IN (SELECT unnest(from_json(?, '["VARCHAR"]'))) GROUP BY ALL""",
        [tables.as_json(list({subject for _, subject, *_ in series}))],
    ).fetchall()
    volumes = {(overall, subject): (places, counts) for overall, subject, places, counts in received}
    newcomers = _newcomers(db, span, place, length)
    found = []
    size = max(1, _CELLS_AT_ONCE // length)
    for part in (series[at : at + size] for at in range(0, len(series), size)):
        counts, volume = np.zeros((2, len(part), length))
        for number, (overall, subject, _, places, values) in enumerate(part):
            counts[number, places] = values
            volume[number, volumes[overall, subject][0]] = volumes[overall, subject][1]
        is_sum = np.array([[overall] for overall, *_ in part])
        verdict = surges.judge(counts, volume, DAY // window, newcomers * is_sum)
        for number, at in np.argwhere(surges.with_lulls(verdict.weak, window)).tolist():
            if at >= first:
                overall, subject, theme, *_ = part[number]
                found.append(
                    {
                        "scope": "all" if overall else "subject",
                        "subject": subject,
                        "theme": theme,
                        "time": origin + at * window,
                        "length": window,
                        "negative": int(counts[number, at]),
                        "expected": round(float(verdict.expected[number, at]), 2),
                        "strong": bool(verdict.strong[number, at]),
                        "weak": bool(verdict.weak[number, at]),
                    }
                )
    return found


def _newcomers(db: Connection, span: str, place: str, length: int) -> surges.Counts:
    """Each window's records from subjects whose feed has lately joined the others."""
    rows = db.execute(
        f"""WITH joined AS (
                SELECT subject, min(time) AS began, count(time) AS size FROM facts GROUP BY subject
                QUALIFY size >= {surges.FIRST_RECORDS} AND began > min(began) OVER () + {DAY // 2})
            SELECT {place}, count(*) FROM facts JOIN joined USING (subject)
            WHERE status = 'counted' AND {span} AND time < began + {surges.NEW_DAYS * DAY} GROUP BY ALL"""
    ).fetchall()
    counts = np.zeros(length)
    for at, count in rows:
        counts[at] = count
    return counts


def _save(store: Store, settled: str, replaced: str, found: list[dict[str, Any]]) -> None:
    with store.transaction() as db:
        db.execute(f"DELETE FROM unscanned WHERE {settled}")
        (before,) = tables.one(db, f"DELETE FROM surges WHERE {replaced}")
        tables.insert(db, "surges", found)
    if before or found:
        store.touch()
