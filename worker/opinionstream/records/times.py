"""Times as platforms and spreadsheets write them. A time without a zone is UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any

from opinionstream.records.date_orders import NumericDate, full_year
from opinionstream.records.settings import YEAR_FIRST
from opinionstream.records.values import unwrap

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# No review is dated outside these. The span is narrow enough for a number's size to tell its unit.
_EARLIEST, _LATEST = datetime(1980, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
# Kafka Connect and Debezium write a date as days since 1970. These are 2000 to 2039; to a spreadsheet, 1929 to 1969.
_CONNECT_DAYS = range(10957, 25567)
_LONGEST = 80  # characters

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_LEADING_YEAR = re.compile(r"\d{4}[-/. ]")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_TWEET = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_MONTHS = {name.title(): f"{number:02}" for number, name in enumerate(_MONTH_NAME.pattern.split("|"), 1)}
# dateutil reads "GMT+1" as POSIX does, with the sign reversed. Browsers and people mean +01:00.
# Browsers, Go and Java add the zone's name after its offset. Amazon's pages put words before the date, and X's a dot.
_NO_PART = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|[(\[].*[)\]]$|(?<=[+-]\d{4}) [A-Z]{3,5}$|^Reviewed (?:in .* )?on |·")
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
_ZONES |= {"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def as_time(value: Any, order: str | None) -> datetime | None:
    """None for anything that is not a whole, plausible date. Refuses a date whose order is in doubt."""
    value = unwrap(value)
    try:
        if type(value) is str:
            time = _from_text(value.strip(), order) if len(value) <= _LONGEST else None
        elif type(value) is dict:  # Protobuf's and Firestore's Timestamp
            time = as_time(value.get("seconds", value.get("_seconds")), order)
        else:
            time = _from_number(value) if type(value) in (int, float) else None
        if time is None:
            return None
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return time if _EARLIEST <= time < _LATEST else None


def _from_number(number: float) -> datetime | None:
    if type(number) is int and number in _CONNECT_DAYS:
        return _EPOCH + timedelta(days=number)
    if number < 1e5:  # a spreadsheet's count of days
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    if number < 1e8 or 1e13 < number < 1e14:  # 20260304, 20260304050607
        return datetime.fromisoformat(f"{int(number)}"[:8] + "T" + (f"{int(number)}"[8:] or "00"))
    for per_second in (1, 10**3, 10**6, 10**9):
        if number < per_second * 1e10:
            return _EPOCH + timedelta(microseconds=number * 10**6 // per_second)
    return None


def _from_text(text: str, order: str | None) -> datetime | None:
    if text[4:5] == "-":
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if tweet := _TWEET.fullmatch(text):
        return datetime.fromisoformat(f"{tweet[5]}-{_MONTHS.get(tweet[1])}-{tweet[2]}T{tweet[3]}{tweet[4]}")
    if _NUMBER.fullmatch(text):
        return _from_number(int(text) if text.isdecimal() else float(text.replace(",", ".")))
    if date := NumericDate.find(text):
        if not (day := date.day(order)):
            return None
        text = "{}-{:02}-{:02}".format(*day) + date.rest
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _from_words(text, order == YEAR_FIRST) if _LEADING_YEAR.match(text) or _MONTH_NAME.search(text) else None


@lru_cache(maxsize=1024)
def _from_words(text: str, year_first: bool) -> datetime | None:
    from dateutil.parser import parse, parserinfo

    class Calendar(parserinfo):
        def convertyear(self, year: int, century_specified: bool = False) -> int:  # dateutil's goes by today's date
            return year if century_specified or year > 99 else full_year(year)

    # Two defaults show whether the text gave the year, month and day, or dateutil filled them in.
    one, other = (
        parse(_NO_PART.sub("", text), Calendar(yearfirst=year_first), default=default, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    return one if one == other else None


def _zone(name: str | None, seconds: int | None) -> tzinfo:
    if seconds is None and name is not None and name not in _ZONES:
        raise ValueError("unknown time zone")
    return timezone(timedelta(seconds=3600 * _ZONES[name or "UTC"] if seconds is None else seconds))
