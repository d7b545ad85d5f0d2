import base64
import csv
import io
import json
from datetime import UTC, datetime

import pytest

from opinionstream.errors import SettingsError
from opinionstream.trends import texts
from opinionstream.trends.settings import DashboardSettings
from opinionstream.trends.web import TABLES
from tests.trends.made import DAY, HOUR, MARCH, pair, several
from tests.trends.sites import Site

TOKEN = "a-long-enough-token"
HOSTILE = "=1+1'); DROP TABLE records; -- {} ? %_ \x00"


@pytest.fixture(scope="module")
def shop():
    late = MARCH + 14 * DAY - HOUR
    events = [
        *several(60, "Great [screen+]", rating=5, attributes={"country": "DE", "tags": ["a", "b"]}),
        *several(5, "Poor [battery-]", rating=2, attributes={"country": "FR"}),
        *several(40, "Poor [battery life-]", rating=1, time=late, attributes={"country": "DE"}),
        *several(10, "Good [batteries+]", time=late, subject="Globex", source="tweets"),
        *several(3, "Bought in May", time=None, subject=None),
        *several(2, "", skipped="empty"),
    ]
    with Site(events) as site:
        yield site


def table(site, view, **query):
    return list(csv.DictReader(io.StringIO(site.fetch(f"api/{view}.csv", **query).read().decode("utf-8-sig"))))


def test_the_summary_counts_all_that_is_stored(shop):
    summary = shop.get("summary")
    assert (summary["records"], summary["mentions"]) == (120, 115)


def test_an_old_file_opens_on_its_own_period_and_says_what_is_left_out(shop):
    overview = shop.get("overview")
    assert overview["period"]["from"] == "2024-03-04T00:00:00Z"
    assert overview["coverage"] == {"skipped": 2, "reposts": 0, "undated": 3}
    assert overview["totals"]["records"] == 118
    assert overview["totals"]["opinion_share"] == 115 / 118
    assert sum(step["records"] for step in overview["timeline"]) == 115
    assert shop.get("overview", period="7d")["totals"]["records"] == 50
    assert shop.texts(show="undated", period="7d") == ["Bought in May"] * 3
    assert shop.texts(show="skipped") == ["", ""]


def test_a_theme_has_its_net_sentiment_interval_change_and_effect_on_the_rating(shop):
    battery = shop.themes()["battery"]
    assert (battery["records"], battery["net"], battery["uncertain"]) == (55, (10 - 45) / 55, False)
    assert (battery["net_low"], battery["net_high"]) == pytest.approx((-0.819, -0.409), abs=0.001)
    assert (battery["records_before"], battery["records_now"]) == (5, 50)
    assert (battery["net_change"], battery["net_change_significant"]) == (pytest.approx(0.4), False)
    assert battery["rating_effect"] == pytest.approx(50 / 45 - 5)
    assert shop.themes(subject="Globex")["battery"]["uncertain"]


def test_the_overview_names_the_worst_theme_whose_it_is_and_what_moved(shop):
    overview = shop.get("overview", period="7d")
    assert overview["worst_subject"] == {"theme": "battery", "subject": "Acme", "negative": 40}
    (mover,) = (mover for mover in overview["movers"] if mover["significant"])
    assert (mover["theme"], mover["sentiment"], mover["count_before"], mover["count"]) == ("battery", "negative", 5, 40)


@pytest.mark.parametrize(
    ("query", "records"),
    [
        ({"subject": ["Globex", "(none)"]}, 13),
        ({"source": "tweets"}, 10),
        ({"rating": [1, 2]}, 45),
        ({"attribute": ["country=DE", "country=FR"]}, 105),
        ({"attribute": ["country=DE", "tags=b"]}, 60),
        ({"attribute": "country=D"}, 0),
        ({"to": "2024-03-04"}, 65),
        ({"from": "2024-03-18T00:00+01:00"}, 50),
        ({"from": "2030-01-01"}, 0),
    ],
)
def test_every_view_applies_a_filter_alike(shop, query, records):
    assert shop.get("overview", **query)["totals"]["records"] == records
    assert shop.get("themes", **query)["records"] == records
    assert shop.get("texts", **query)["total"] == records
    assert sum(subject["records"] for subject in shop.get("comparison", **query)["subjects"]) == records


def test_each_number_equals_the_count_of_the_texts_behind_it(shop):
    cells = shop.get("comparison")["cells"]
    assert len(cells) == 3
    for cell in cells:
        for sentiment in ("negative", "positive"):
            behind = shop.get("texts", theme=cell["theme"], subject=cell["subject"], sentiment=sentiment)
            assert behind["total"] == cell[sentiment]
    battery = shop.get("theme", theme="battery")
    assert {term["term"]: term["records"] for term in battery["terms"]} == {
        term: shop.get("texts", theme="battery", term=term)["total"]
        for term in ("battery", "batteries", "battery life")
    }
    for step in battery["timeline"]:
        assert (
            shop.get("texts", theme="battery", **{edge: step[edge] for edge in ("from", "to")})["total"]
            == step["records"]
        )


@pytest.mark.parametrize(("query", "total"), [({}, 118), ({"order": "arrival"}, 118), ({"q": 'POOR "ery l"'}, 40)])
def test_paging_gives_each_text_once_across_the_slices_of_a_search(shop, monkeypatch, query, total):
    monkeypatch.setattr(texts, "SEARCH_SLICE", 50)
    ids, cursor = [], ""
    while cursor is not None:
        page = shop.get("texts", limit=29, cursor=cursor, **query)
        ids += [text["record_id"] for text in page["texts"]]
        cursor = page["next"]
    assert len(ids) == len(set(ids)) == len(table(shop, "texts", **query)) == total


def test_a_theme_has_its_page_when_records_have_no_subject_and_no_time(site):
    site.add(several(2, "[screen-]", subject=None, time=None) + pair("Fine", subject=None, time=None))
    (row,) = site.get("theme", theme="screen")["subjects"]
    assert (row["subject"], row["negative"], row["negative_share"]) == (None, 2, 2 / 3)


def test_with_no_time_the_overview_ranks_the_themes_that_cost_the_most_stars(site):
    for count, text, rating in (30, "[screen+]", 5), (10, "[price-]", 2), (5, "[hinge-]", 1):
        site.add(several(count, text, rating=rating, time=None))
    assert [row["theme"] for row in site.get("overview")["costliest"]] == ["price", "hinge"]


def test_a_rolling_figure_equals_the_texts_of_its_span(shop):
    overview = shop.get("overview")
    assert overview["rolling_steps"] > 1
    for step in overview["rolling"][1], overview["rolling"][-1]:
        assert step["records"] == shop.get("texts", **{edge: step[edge] for edge in ("from", "to")})["total"] > 0


def test_a_period_before_that_the_data_barely_reaches_is_marked(shop):
    assert [shop.get("overview", period=period)["period"]["compared"]["partial"] for period in ("7d", "12d")] == [
        False,
        True,
    ]


def test_every_table_exports_and_every_view_answers_on_an_empty_store(shop, site):
    for view, names in TABLES.items():
        query = {"theme": "battery"} if view == "theme" else {}
        assert site.get(view, period="7d", **query)["period"]["from"] is None
        for name in names:
            assert len(table(shop, view, table=name, **query)) == len(shop.get(view, **query)[name])
    assert table(shop, "themes")[1]["net"] == "-0.6364"


def test_absurd_dates_count_as_no_time_and_leave_the_charts_on_the_real_period(site):
    times = [datetime(year, 12, 31, tzinfo=UTC) for year in (1, 1970, 2099, 9999)]
    site.add([event for time in (*times, MARCH) for event in pair("[screen-]", time=time)])
    overview = site.get("overview")
    assert (overview["period"]["from"][:10], overview["period"]["to"][:10]) == ("2024-03-04", "2024-03-04")
    assert (overview["totals"]["records"], overview["coverage"]["undated"]) == (5, 4)


def test_a_clock_that_runs_ahead_does_not_move_a_recent_period(site):
    site.add(pair("real") + pair("ahead", time=datetime.now(UTC) + 30 * DAY))
    assert site.texts(period="7d") == ["real"]


def test_a_recent_period_is_the_same_under_every_filter(site):
    site.add(pair("[screen-]") + pair("[screen-]", time=MARCH + 6 * DAY) + pair("Undated", time=None, subject="None"))
    site.add(pair("[screen+]", time=MARCH + 10 * DAY, subject="Globex"))
    (cell,) = (cell for cell in site.get("comparison", period="7d")["cells"] if cell["subject"] == "Acme")
    assert cell["records"] == site.get("texts", period="7d", subject="Acme", theme="screen")["total"] == 1
    assert site.texts(period="7d", subject="None") == []


@pytest.mark.parametrize("time", [MARCH, None])
@pytest.mark.parametrize(
    "query", [{}, {"period": "1h"}, {"to": "2024-03-04"}, {"from": "1000-01-01", "to": "8999-12-31"}]
)
def test_every_view_answers_on_one_record(site, time, query):
    site.add(pair("[screen-]", time=time))
    for view in TABLES:
        assert site.get(view, **query, theme="screen" * (view == "theme"))["coverage"]["undated"] == (time is None)
    assert site.get("overview", **query)["totals"]["records"] == (time is not None or not query)


def test_users_text_stays_text_in_sql_and_csv(site):
    site.add([*pair(HOSTILE, subject=HOSTILE, source=HOSTILE, attributes={"k": HOSTILE}), *pair("other")])
    assert site.texts(subject=HOSTILE, source=HOSTILE, attribute=f"k={HOSTILE}", q='"%_"') == [HOSTILE]
    assert site.get("theme", theme=HOSTILE)["totals"]["records"] == 0
    (row,) = table(site, "texts", subject=HOSTILE)
    assert row["text"] == row["subject"] == "'" + HOSTILE


@pytest.mark.parametrize(
    ("view", "name", "value"),
    [
        ("overview", "from", "yesterday"),
        ("overview", "to", "9999-12-31"),
        ("overview", "period", "0d"),
        ("overview", "subjet", "Acme"),
        ("themes", "limit", "-1"),
        ("themes", "rating", "five"),
        ("themes.csv", "table", "records"),
        ("comparison", "attribute", "country"),
        ("theme", "theme", ""),
        ("texts", "sentiment", "angry"),
        ("texts", "cursor", "1 OR 1"),
        ("texts.csv", "q", "a " * 11),
        ("alerts", "order", ["newest", "largest"]),
    ],
)
def test_a_bad_parameter_gets_a_400_that_names_it(shop, view, name, value):
    response = shop.fetch(f"api/{view}", **{name: value})
    assert (response.status, json.load(response)["parameter"]) == (400, name)


def test_a_foreign_host_or_site_is_refused(shop):
    statuses = [shop.fetch("api/summary", {"Host": host}).status for host in ("localhost:1", "[::1]:1", "evil.example")]
    assert statuses == [200, 200, 403]
    assert shop.fetch("api/backup", {"Sec-Fetch-Site": "cross-site"}).status == 403


def test_all_but_the_probes_need_the_token():
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    with Site(token=TOKEN, allow_host=("trends.example",)) as site:
        for path in ("", "static/app.js", "api/summary", "api/backup", "api/texts.csv"):
            assert site.fetch(path).status == 401
            assert site.fetch(path, {"Authorization": "Bearer wrong"}).status == 401
            assert site.fetch(path, {"Authorization": f"Bearer {TOKEN}"}).status == 200
        assert site.fetch("", {"Authorization": f"Basic {basic}", "Host": "trends.example:443"}).status == 200
        assert site.fetch("", {"Authorization": "Basic é"}).status == 401
        assert [site.fetch(probe, {"Host": "pod.example"}).status for probe in ("healthz", "readyz")] == [200, 200]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": ""}, "needs a token"),
        ({"token": "short"}, "at least 12"),
        ({"window_minutes": 7}, "must divide a day"),
        ({"webhook": "hooks.example/secret"}, "--webhook must be an address"),
    ],
)
def test_unsafe_or_wrong_settings_are_refused(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        DashboardSettings(**settings)


def test_a_token_is_read_without_its_line_break_and_a_file_that_is_not_utf_8_is_refused(tmp_path):
    assert DashboardSettings(token=TOKEN + "\n").token == TOKEN
    (tmp_path / "token").write_text(TOKEN, encoding="utf-16")
    with pytest.raises(SettingsError, match=r"--token-file .* as UTF-8"):
        DashboardSettings(token_file=tmp_path / "token")
