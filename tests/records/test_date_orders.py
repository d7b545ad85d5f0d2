import io
import sys
from datetime import date, timedelta

import pytest

from opinionstream.errors import InputError
from opinionstream.records.files import read_file
from opinionstream.records.settings import ReadSettings

DAYS = [date(2025, 12, 20) + timedelta(days=3 * number) for number in range(30)]


def column(dates):
    return "date,text\n" + "".join(f"{written},Fine\n" for written in dates)


@pytest.fixture(params=["file", "pipe"])
def read_dates(request, read_saved, monkeypatch):
    def read_dates(dates, **settings):
        if request.param == "file":
            records = read_saved("a.csv", column(dates), **settings)
        else:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(column(dates).encode())))
            records = read_file("-", ReadSettings(**settings))
        return [record.time and record.time.date() for record in records]

    return read_dates


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y"])
def test_a_year_at_the_end_needs_no_option(read_dates, spelling):
    assert read_dates(day.strftime(spelling) for day in DAYS) == DAYS


@pytest.mark.parametrize("dates", [["14/03/26"], ["03/03/26"], ["15/12/25", "15/01/26"], ["14.03.19", "15.07.25"]])
def test_a_few_day_first_dates_need_no_option(read_dates, dates):
    assert [f"{day:%d/%m/%y}" for day in read_dates(dates)] == [written.replace(".", "/") for written in dates]


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d %H:%M"])
@pytest.mark.parametrize("days", [DAYS, DAYS[:2], [date(2010, 10, 5), date(2010, 11, 20)]])
def test_a_year_in_front_is_refused_until_the_option_names_it(read_dates, spelling, days):
    dates = [day.strftime(spelling) for day in days]
    with pytest.raises(InputError, match="--date-order"):
        read_dates(dates)
    assert read_dates(dates, date_order="year-first") == days


@pytest.mark.parametrize("dates", [["26-03-04"], ["24-03-01", "25-03-01", "26-03-01"], ["26/3/14", "26/3/4"]])
def test_the_refusal_names_the_two_digit_year_and_both_orders(read_dates, dates):
    with pytest.raises(InputError, match=r"two digits.*--date-order year-first or --date-order day-first$"):
        read_dates(dates)


def test_dates_that_fit_only_year_first_need_no_option(read_dates):
    assert read_dates(["99-03-04", "98-12-31"]) == [date(1999, 3, 4), date(1998, 12, 31)]


def test_a_month_name_follows_year_first_and_the_same_century(read_dates):
    dates = ["26-Mar-04", "79-Mar-04", "4 Mar 2026"]
    assert read_dates(dates, date_order="year-first") == [date(2026, 3, 4), date(2079, 3, 4), date(2026, 3, 4)]


def test_a_message_with_a_dashed_two_digit_year_needs_the_option(read):
    message = {"text": "Fine", "date": "26-03-04"}
    assert "day-first or year-first" in read(message).reason
    assert read(message, date_order="year-first").time.year == 2026
    assert read(message, date_order="day-first").time.year == 2004
    assert read({"text": "Fine", "date": "26/03/04"}).time.year == 2004
