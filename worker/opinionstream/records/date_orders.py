"""Dates such as 03/04/26, and what a column of them shows about the order of day, month and year."""

import re
from collections import defaultdict
from typing import NamedTuple

from opinionstream.errors import InputError
from opinionstream.records.limits import Refusal
from opinionstream.records.settings import DAY_FIRST, MONTH_FIRST, YEAR_FIRST

Day = tuple[int, int, int]  # year, month, day

_DATE = re.compile(r"(?:[^\W\d]+,? )?(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])")


def full_year(year: int) -> int:
    """Two digits are a year from 1980 to 2079."""
    return (year + 20) % 100 + 1980


class NumericDate(NamedTuple):
    readings: dict[str, Day]  # for each order that it fits
    has_dashes: bool
    rest: str  # the time of day

    @classmethod
    def find(cls, text: str) -> "NumericDate | None":
        if not (date := _DATE.match(text)):
            return None
        first, middle, last = int(date[1]), int(date[3]), int(date[4])
        days = {}
        if len(date[4]) > 1:
            year = last if len(date[4]) == 4 else full_year(last)
            days = {DAY_FIRST: (year, middle, first), MONTH_FIRST: (year, first, middle)}
        if len(date[1]) == 2 and len(date[4]) < 4:
            days[YEAR_FIRST] = (full_year(first), middle, last)
        readings = {order: day for order, day in days.items() if 1 <= day[1] <= 12 and 1 <= day[2] <= 31}
        return cls(readings, date[2] == "-", text[date.end() :]) if readings else None

    @property
    def likely(self) -> dict[str, Day]:
        """Nearly every dd/mm/yy date fits year-first too, so in a date on its own only dashes suggest that order."""
        year_last = {order: day for order, day in self.readings.items() if order != YEAR_FIRST}
        return self.readings if self.has_dashes or not year_last else year_last

    @property
    def depends_on_order(self) -> bool:
        """False for 03/03/2026."""
        likely = self.likely
        return len(likely) == 1 or len(set(likely.values())) > 1

    def day(self, order: str | None) -> Day | None:
        if order in self.readings:
            return self.readings[order]
        if order is None:
            if len(days := set(self.likely.values())) == 1:
                return days.pop()
            reason = f"the date could be {' or '.join(self.likely)}: choose with --date-order"
        elif self.readings.keys() == {YEAR_FIRST}:
            return None  # 45/03/26 among day-first dates is a typing error
        else:
            reason = f"the date cannot be {order}, as the others are: correct it, or choose with --date-order"
        raise Refusal("ambiguous-date", reason, "--date-order")


class DateColumn:
    def __init__(self, source: str) -> None:
        self.fits_year_first = True
        self._source = source
        self._has_dashes = False
        self._telling: dict[str, int] = {}  # the first line whose date rules the order's rivals out
        self._years: dict[str, set[int]] = defaultdict(set)
        self._ends: dict[str, tuple[float, float]] = {}  # the earliest and the latest date, in years

    def add(self, line: int, date: NumericDate) -> None:
        self.fits_year_first &= YEAR_FIRST in date.readings
        self._has_dashes |= date.has_dashes
        if len(orders := date.readings.keys() - {YEAR_FIRST} or {YEAR_FIRST}) == 1:
            self._telling.setdefault(orders.pop(), line)
        for order, (year, month, day) in date.readings.items():
            self._years[order].add(year)
            time = year + month / 12 + day / 372
            earliest, latest = self._ends.get(order, (time, time))
            self._ends[order] = min(earliest, time), max(latest, time)

    def order(self) -> str | None:
        """None while the dates leave it open."""
        if self._ends.keys() == {YEAR_FIRST}:
            return YEAR_FIRST
        orders = self._telling.keys() - {YEAR_FIRST}
        if len(orders) > 1:
            raise InputError(
                f"{self._source} has a {DAY_FIRST} date on line {self._telling[DAY_FIRST]} and a {MONTH_FIRST} date on "
                f"line {self._telling[MONTH_FIRST]}: correct the column, or choose with --date-order"
            )
        return None if not orders or self._suggests_year_first() else orders.pop()

    def undecided(self) -> InputError:
        if self._suggests_year_first():
            orders = [YEAR_FIRST, DAY_FIRST, *([] if DAY_FIRST in self._telling else [MONTH_FIRST])]
            cause = "has a year of two digits, which could be its first number or its last"
        else:
            orders, cause = [DAY_FIRST, MONTH_FIRST], "could be read with the day or the month first"
        options = " or ".join(f"--date-order {order}" for order in orders)
        return InputError(f"every date in {self._source} {cause}: give {options}")

    def _suggests_year_first(self) -> bool:
        """Days taken for years scatter a column over decades. That is reason to ask, but no proof."""
        if not self.fits_year_first or YEAR_FIRST in self._telling:
            return self.fits_year_first
        (start, end), (usual_start, usual_end) = self._ends[YEAR_FIRST], self._ends[DAY_FIRST]
        span, usual_span = end - start, usual_end - usual_start
        if self._has_dashes:
            return span <= max(2 * usual_span, 10)
        has_fewer_years = len(self._years[YEAR_FIRST]) < len(self._years[DAY_FIRST])
        return usual_span > span * (1 if has_fewer_years else 10)
