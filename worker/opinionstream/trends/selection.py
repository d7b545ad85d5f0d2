"""A request's parameters, checked, and the part of the store that they select."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from opinionstream.trends.counting import seconds
from opinionstream.trends.settings import DAY
from opinionstream.trends.tallies import tag

NO_SUBJECT = "(none)"

_PERIOD = re.compile(r"([1-9][0-9]{0,3})([hd])")
_MOST_VALUES = 100
_YEARS = range(1000, 9000)  # leaves room for the period before


class ParameterError(ValueError):
    def __init__(self, parameter: str, problem: str) -> None:
        super().__init__(f"{parameter}: {problem}")
        self.parameter = parameter


class Parameters:
    """Each parameter is taken once. What is left over was misspelt, and to ignore it would show the wrong figures."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in pairs:
            if not value.isascii() and any("\ud800" <= character <= "\udfff" for character in value):
                raise ParameterError(name, "is not UTF-8")
            if value:
                self._values.setdefault(name, []).append(value)

    def several(self, name: str) -> list[str]:
        values = self._values.pop(name, [])
        if len(values) > _MOST_VALUES:
            raise ParameterError(name, f"takes at most {_MOST_VALUES} values")
        return values

    def text(self, name: str) -> str | None:
        values = self.several(name)
        if len(values) > 1:
            raise ParameterError(name, "takes one value")
        return values[0] if values else None

    def choice(self, name: str, choices: Sequence[str]) -> str | None:
        value = self.text(name)
        if value is not None and value not in choices:
            raise ParameterError(name, f"must be one of {', '.join(choices)}")
        return value

    def number(self, name: str, default: int, most: int) -> int:
        value = self.text(name)
        number = default if value is None else _whole(name, value)
        if not 1 <= number <= most:
            raise ParameterError(name, f"must be from 1 to {most}")
        return number

    def time(self, name: str, *, day_end: bool = False) -> int | None:
        if (value := self.text(name)) is None:
            return None
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise ParameterError(name, "must be a date or time such as 2026-03-04 or 2026-03-04T05:00Z") from None
        if moment.year not in _YEARS:
            raise ParameterError(name, f"must be in the years {_YEARS[0]} to {_YEARS[-1]}")
        is_date = len(value) <= len("2026-03-04")
        return seconds(moment.replace(tzinfo=moment.tzinfo or UTC)) + (DAY if day_end and is_date else 0)

    def refuse_others(self) -> None:
        for name in self._values:
            raise ParameterError(name, "is no parameter of this view")


@dataclass(frozen=True)
class Where:
    """An SQL condition. Users' values are only ever bound."""

    sql: str = "true"
    values: tuple[Any, ...] = ()

    def also(self, sql: str, *values: object) -> "Where":
        return Where(f"{self.sql} AND ({sql})", (*self.values, *values))

    def any_of(self, sql: str, values: Sequence[object]) -> "Where":
        return self.also(" OR ".join([sql] * len(values)), *values) if values else self

    def between(self, start: int | None, end: int | None) -> "Where":
        where = self if start is None else self.also(f"time >= {start:d}")
        return where if end is None else where.also(f"time < {end:d}")


@dataclass(frozen=True)
class Selection:
    """The filters that every view takes."""

    where: Where = Where()  # all but the time
    subjects: tuple[str | None, ...] = ()
    start: int | None = None
    end: int | None = None
    last: int | None = None  # seconds, counted back from the latest record

    @classmethod
    def parse(cls, parameters: Parameters) -> "Selection":
        subjects = tuple(None if name == NO_SUBJECT else name for name in parameters.several("subject"))
        where = Where().any_of("subject IS NOT DISTINCT FROM ?", subjects)
        where = where.any_of("source = ?", parameters.several("source"))
        if stars := [_whole("rating", value) for value in parameters.several("rating")]:
            where = where.also(" OR ".join(f"rating >= {star - 0.5} AND rating < {star + 0.5}" for star in stars))
        attributes: dict[str, list[str]] = {}
        for pair in parameters.several("attribute"):
            key, equals, value = pair.partition("=")
            if not equals:
                raise ParameterError("attribute", "must be NAME=VALUE")
            attributes.setdefault(key, []).append(tag(key, value))
        for tags in attributes.values():
            where = where.any_of("contains(tags, ?)", tags)
        start, end = parameters.time("from"), parameters.time("to", day_end=True)
        if start is not None and end is not None and start >= end:
            raise ParameterError("to", "must be later than from")
        last = None
        if (period := parameters.text("period")) not in (None, "all"):
            if (match := _PERIOD.fullmatch(period or "")) is None:
                raise ParameterError("period", "must be all, or hours or days such as 24h or 7d")
            if start is not None or end is not None:
                raise ParameterError("period", "cannot go with from or to")
            last = int(match[1]) * (DAY if match[2] == "d" else 3600)
        return cls(where, subjects, start, end, last)


def _whole(name: str, value: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,9}", value):
        raise ParameterError(name, "must be a whole number")
    return int(value)
