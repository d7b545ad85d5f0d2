import json
import time

import pytest

from benchmarks.trends_alerts import STREAMS, caught, false_alarms
from opinionstream.trends import outbox, webhook
from opinionstream.trends.store import Batch, Position
from tests.trends.made import DAY, HOUR, MARCH, deletion, pair, several, surge, this_hour


def raised(site, now=None):
    now = int(now.timestamp() if now else time.time())
    outbox.raise_alerts(site.store, now, to_post=True)
    with site.store.snapshot() as db:
        return outbox.waiting_alerts(db, site.store, "published", now)


def test_a_tripling_is_caught_in_two_windows_with_under_one_false_alarm_a_week():
    assert caught(STREAMS[0], 2, at_the_time=True) > 0.99
    assert false_alarms(STREAMS[0], 8) < 1


@pytest.mark.parametrize("stream", STREAMS, ids=lambda stream: stream.name)
def test_an_empty_stores_first_week_has_under_one_false_alarm_too(stream):
    assert false_alarms(stream, 20, from_empty=True) < 1


def test_a_tripling_is_caught_on_a_stores_third_day():
    assert caught(STREAMS[0], 2, at_the_time=True, history=48) > 0.9


def test_a_backfilled_incident_is_listed_but_pages_nobody(site):
    site.add(surge(MARCH))
    (incident,) = site.get("alerts")["alerts"]
    assert (incident["subject"], incident["theme"], incident["negative"]) == ("Acme", "delivery", 80)
    assert (incident["from"], incident["to"]) == ("2024-03-04T00:00:00Z", "2024-03-04T02:00:00Z")
    assert incident["examples"][0]["text"] == "The delivery was awful"
    assert (incident["ongoing"], raised(site)) == (False, [])
    assert [site.get("alerts", source=source)["total"] for source in ("reviews", "tweets")] == [1, 0]


def test_an_incident_alerts_once_however_long_it_lasts_and_a_later_one_alerts_again(site):
    site.add(surge(MARCH, hours=1))
    for hour in range(1, 24):
        site.add(several(40 if hour < 9 or hour == 23 else 4, "[delivery-]", time=MARCH + hour * HOUR))
        alerts = raised(site, MARCH + hour * HOUR)
    assert [alert.window_start for alert in alerts] == [MARCH, MARCH + 23 * HOUR]


def test_a_rise_too_slow_for_hours_is_found_in_days_and_alerts_once(site):
    def day(number, complaints):
        start = MARCH + number * DAY
        bad = [event for hour in range(complaints) for event in pair("[battery-]", time=start + 2 * hour * HOUR)]
        return bad + several(5, "[screen+]", time=start)

    site.add([event for number in range(-10, 0) for event in day(number, number % 2)])
    for number in range(3):
        site.add(day(number, 11))
        alerts = raised(site, MARCH + number * DAY + 23 * HOUR)
    assert [(alert.theme, alert.window_start) for alert in alerts] == [("battery", MARCH)]
    assert [incident["negative"] for incident in site.get("alerts")["alerts"]] == [33]


def test_an_incidents_count_and_chart_include_its_lulls_and_equal_its_texts(site):
    site.add(surge(MARCH - 2 * HOUR, hours=1) + several(4, "[delivery-]", time=MARCH - HOUR))
    site.add(several(40, "[delivery-]", time=MARCH + HOUR))
    (incident,) = site.get("alerts")["alerts"]
    period = {edge: incident[edge] for edge in ("from", "to")}
    assert incident["negative"] == site.get("texts", theme="delivery", sentiment="negative", **period)["total"] == 84
    assert [step["negative"] for step in incident["history"]][-9:-4] == [4, 40, 4, 0, 40]


def test_a_feed_that_starts_after_a_few_stray_records_is_no_incident(site):
    site.add(pair("Stray", time=MARCH - 6 * DAY) + several(40, "[delivery-]") + several(40, "[price-]"))
    assert site.get("alerts")["alerts"] == []


def test_complaints_with_no_named_aspect_can_alert(site):
    site.add(surge(this_hour(), hours=1, text="-Nothing happens"))
    assert [alert.theme for alert in raised(site)] == ["no named aspect"]


def test_a_rise_spread_thinly_over_subjects_is_one_alert_for_all(site):
    site.add(surge(MARCH, hours=0) + [event for n in range(40) for event in pair("[delivery-]", subject=f"P{n}")])
    assert [(alert.scope, alert.subject) for alert in raised(site, MARCH)] == [("all", None)]


@pytest.mark.parametrize(("complaints", "alerts"), [(30, []), (200, ["all"])])
def test_a_new_subjects_feed_alerts_only_if_it_complains_more_than_the_others(site, complaints, alerts):
    usual = [pair("Fine" if n % 10 else "[delivery-]", time=MARCH - n // 10 * HOUR) for n in range(490)]
    joined = [pair("[delivery-]" if n < complaints else "Fine", subject="New") for n in range(300)]
    site.add([event for both in usual + joined for event in both])
    assert [alert.scope for alert in raised(site, MARCH)] == alerts


def test_reposts_and_the_first_hours_of_a_stream_are_no_incident(site):
    site.add(surge(MARCH, hours=0) + several(100, "[delivery-]", repost_of="viral"))
    site.add(
        [
            event
            for hour in range(3)
            for event in several(30, "[price-]", subject="New", time=MARCH + 20 * DAY + hour * HOUR)
        ]
    )
    assert site.get("alerts")["alerts"] == []


def test_a_changed_window_is_published_again_under_the_same_id(store):
    def publish(events):
        store.add(Batch(events, [Position("t", 0, 0, 0)]))
        with store.snapshot() as db:
            version, (trend,) = outbox.changed_trends(db, 3600)
        outbox.strike_trends(store, version)
        return trend

    trends = [
        publish(pair("[screen-]", "1", offset=1)),
        publish(pair("[screen+]", "2", offset=2, time=MARCH + HOUR / 2)),
        publish(deletion("1", 3) + deletion("2", 4)),
    ]
    assert [(trend.records, trend.net) for trend in trends] == [(1, -1), (2, 0), (0, None)]
    assert len({(trend.id, trend.window_start, trend.window_end) for trend in trends}) == 1


def test_a_webhook_message_cannot_ping_or_link_and_fits_slacks_limits(site):
    attack = "<!channel> <https://evil.example|click> "
    site.add(surge(MARCH, subject=attack, text=f"[delivery-] {attack}{'&' * 5000}"))
    message = webhook.message(raised(site, MARCH)[0], "https://trends.example/")
    *words, link = (block["text"] for block in message["blocks"])
    assert "<" not in json.dumps([message["text"], words])
    assert [text["type"] for text in words] == ["plain_text"] * 4
    assert all(len(text["text"]) <= 3000 for text in words)
    assert link["text"].startswith("<https://trends.example/texts?theme=delivery&amp;")
    assert link["text"].count("<") == link["text"].count("|") == 1
