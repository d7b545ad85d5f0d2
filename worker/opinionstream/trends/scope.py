"""A selection resolved against the stored data: its period, the period to compare with, and its counts."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from opinionstream.trends import tables
from opinionstream.trends.counting import moment
from opinionstream.trends.figures import Figures, Tally
from opinionstream.trends.selection import Selection, Where
from opinionstream.trends.settings import DAY
from opinionstream.trends.themes import Themes, brand_key

_HOUR = 3600
_STEPS = (60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, DAY, 7 * DAY, 28 * DAY, 91 * DAY, 364 * DAY, 3640 * DAY)
_MOST_STEPS = 100
_MONDAY = 4 * DAY  # 1970 began on a Thursday
_RECORDS_TO_COMPARE = 60
_MOST_BRANDS = 1000
_RATINGS_FOR_SPREAD = 100_000
SIGN_SUMS = "count(*) AS records, sum(sign)::BIGINT AS balance, sum(sign * sign)::BIGINT AS decided"
RATED_SUMS = f"{SIGN_SUMS}, count(rating) AS rated, sum(rating) AS stars"
CELL_SUMS = "sum(records), sum(balance), sum(decided)"  # SIGN_SUMS over the rows of `Scope.condense`


class Scope:
    def __init__(self, db: Connection, selection: Selection, themes: Themes) -> None:
        self.db, self.selection, self.themes = db, selection, themes
        anytime = selection.where
        first, newest, self._dated, self._undated = tables.one(
            db, f"SELECT min(time), max(time), count(time), count(*) - count(time) FROM facts WHERE {anytime.sql}",
            anytime.values,
        )  # fmt: skip
        self._first: int | None = first
        self.start, self.end = selection.start, selection.end
        if selection.last is not None:
            self.end = _round_up(_latest(db) + 1, 60 if selection.last <= 3 * _HOUR else _HOUR)
            self.start = self.end - selection.last
        self.is_bounded = self.start is not None or self.end is not None
        self.where = anytime.between(self.start, self.end)
        self.span: tuple[int, int] | None = None  # what the charts cover
        if first is not None:
            span = (first if self.start is None else self.start, newest + 1 if self.end is None else self.end)
            self.span = span if span[0] < span[1] else None

    @cached_property
    def step(self) -> int:
        length = self.span[1] - self.span[0] if self.span else 0
        most = min(_MOST_STEPS, max(36, self._dated // 20))  # few records in many steps would show only noise
        return next((step for step in _STEPS if length <= step * most), _STEPS[-1] * 10)

    @cached_property
    def compared(self) -> tuple[int, int, int] | None:
        """The bounds of the earlier and the later of two periods. All time has no period before, so its end is used."""
        if self.span is None:
            return None
        start, end = self.span
        length = end - start
        if self.start is None:
            enough = length * _RECORDS_TO_COMPARE / self._dated
            usual = (days * DAY for days in (7, 30, 90, 365) if enough <= days * DAY <= length / 2)
            length = next(usual, (length + 1) // 2)
        return end - 2 * length, end - length, end

    @property
    def halves(self) -> tuple[Where, Where] | None:
        """The later and the earlier of the compared periods."""
        if self.compared is None:
            return None
        before, middle, end = self.compared
        return self.selection.where.between(middle, end), self.selection.where.between(before, middle)

    def header(self) -> Figures:
        """What every view says first: its period, and the records that its figures leave out."""
        left_out = self.where.also("status <> 'counted'")
        counts = dict(self.rows("SELECT status, count(*) FROM facts WHERE {} GROUP BY ALL", left_out))
        compared: Figures | None = None
        if self.compared is not None and self._first is not None:
            before, middle, end = self.compared
            partial = self._first > before + (middle - before) // 4  # the data begins well inside the earlier period
            compared = {"before": moment(before), "from": moment(middle), "to": moment(end), "partial": partial}
        return {
            "period": {
                "from": moment(self.span[0]) if self.span else None,
                "to": moment(self.span[1]) if self.span else None,
                "bounded": self.is_bounded,
                "step": self.step,
                "compared": compared,
            },
            "coverage": {
                "skipped": counts.get("skipped", 0),
                "reposts": counts.get("repost", 0),
                "undated": self._undated,
            },
        }

    def rows(self, query: str, where: Where, *values: object) -> list[tuple[Any, ...]]:
        """Run a query whose `{}` stands for the condition. `values` are for the places after it."""
        return self.db.execute(query.replace("{}", where.sql), [*where.values, *values]).fetchall()

    def total(self, table: str, where: Where) -> Tally:
        sums = f"{CELL_SUMS}, sum(rated), sum(stars)" if table == "cells" else RATED_SUMS
        return from_sums(*self.rows(f"SELECT {sums} FROM {table} WHERE {{}}", counted(table, where))[0])

    @cached_property
    def rating_variance(self) -> float:
        """It only sets the width of margins, so a large part of the ratings does as well as all."""
        some = f"SELECT rating FROM facts WHERE {{}} AND rating IS NOT NULL LIMIT {_RATINGS_FOR_SPREAD}"
        return float(self.rows(f"SELECT var_pop(rating) FROM ({some})", counted("facts", self.where))[0][0] or 0)

    def tallies(
        self,
        table: str,
        column: str,
        where: Where,
        *,
        limit: int = 10_000,
        among: Sequence[str | None] | None = None,
        rated: bool = False,
    ) -> dict[Any, Tally]:
        """The largest groups first."""
        sums = CELL_SUMS if table == "cells" else RATED_SUMS if rated else SIGN_SUMS
        query = f"SELECT {column} AS name, {sums} FROM {table} WHERE {{}} GROUP BY ALL"
        order = f"ORDER BY 2 DESC, 1 LIMIT {limit}"
        if among is None:
            rows = self.rows(f"{query} {order}", counted(table, where))
        else:
            # Filtering the groups is quicker than filtering the rows.
            wanted = "SEMI JOIN unnest(from_json(?, '[\"VARCHAR\"]')) wanted(one) ON name IS NOT DISTINCT FROM one"
            query = f"WITH groups AS MATERIALIZED ({query}) FROM groups {wanted} {order}"
            rows = self.rows(query, counted(table, where), tables.as_json(among))
        return {name: from_sums(*sums) for name, *sums in rows}

    def condense(self, columns: str, sums: str, where: Where) -> None:
        """Sum the votes into the table `cells`, which ends with the request, so that several figures share one scan."""
        self.rows(f"CREATE TEMP TABLE cells AS SELECT {columns}, {sums} FROM votes WHERE {{}} GROUP BY ALL", where)

    def theme_tallies(self, table: str, where: Where, limit: int, *, rated: bool = False) -> dict[str, Tally]:
        """The most mentioned themes. A word that is the name of one of the largest subjects is none."""
        largest = f"SELECT subject FROM facts GROUP BY ALL ORDER BY count(*) DESC, 1 LIMIT {_MOST_BRANDS}"
        brands = {brand_key(subject) for (subject,) in self.db.execute(largest).fetchall() if subject}
        found = self.tallies(table, "theme", where, limit=limit + len(brands), rated=rated)
        names = [name for name in found if name in self.themes.names or brand_key(name) not in brands]
        return {name: found[name] for name in names[:limit]}

    def steps(self) -> range:
        """The start of each step of a chart."""
        if self.span is None:
            return range(0)
        return range(self.span[0] - (self.span[0] - _MONDAY) % self.step, self.span[1], self.step)

    @property
    def step_number(self) -> str:
        """SQL for a row's place in `steps`."""
        return f"(time - ({self.steps().start})) // {self.step}"

    def bounds(self, start: int, end: int) -> Figures:
        """The first and last steps may reach outside the period."""
        return {
            "from": moment(start if self.start is None else max(start, self.start)),
            "to": moment(end if self.end is None else min(end, self.end)),
        }


def counted(table: str, where: Where) -> Where:
    """Only counted records have votes."""
    return where.also("status = 'counted'") if table == "facts" else where


def from_sums(*sums: Any) -> Tally:
    """From SIGN_SUMS or RATED_SUMS. Sums of the sign and its square are quicker than a count for each sign."""
    records, balance, decided, *ratings = (value or 0 for value in sums)
    return Tally(records, (decided + balance) // 2, (decided - balance) // 2, *ratings)


def _latest(db: Connection) -> int:
    """Of the whole store, or a number and the texts behind it, which have one filter more, would differ in period."""
    now = int(time.time())
    # A wrong clock must not drag the period into the future.
    (past,) = tables.one(db, f"SELECT max(time) FROM facts WHERE time < {now + _HOUR}")
    return int(past or tables.one(db, "SELECT max(time) FROM facts")[0] or now)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
