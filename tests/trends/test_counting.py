from hypothesis import given, settings
from hypothesis import strategies as st

from opinionstream.events import DeletedEvent
from opinionstream.records.record import Origin
from opinionstream.trends.store import Batch, Store
from opinionstream.trends.themes import Themes
from tests.trends.made import DAY, HOUR, MARCH, deletion, pair, several


def add(store, *batches):
    for events in batches:
        store.add(Batch(events))


def rows(store, query):
    with store.snapshot() as db:
        return sorted(db.execute(query).fetchall())


def texts(store):
    return [text for (text,) in rows(store, "SELECT text FROM records")]


def votes(store):
    return rows(store, "SELECT theme, sign FROM votes")


def test_a_record_that_comes_again_is_one_row_with_its_latest_analysis(store):
    add(store, pair("The [screen+] and the box", "1"), pair("The [screen+] and the box", "1"))
    add(store, pair("The [screen-] and the [box=]", "1", source="later.csv", subject="Other", model="second"))
    assert (store.summary.records, store.summary.mentions) == (1, 2)
    assert rows(store, "SELECT subject, model FROM records") == [("Other", "second")]
    assert votes(store) == [("box", 0), ("screen", -1)]


def test_a_records_two_events_meet_in_either_order(store):
    first, second = (pair("Nice [screen+] | -Two hours on hold") for _ in range(2))
    add(store, [first[0], second[1]], [second[0]], [first[1]])
    assert votes(store) == [("screen", 1), ("screen", 1), ("service", -1), ("service", -1)]


def test_the_later_origin_of_an_edit_wins_whichever_arrives_first(store):
    add(store, pair("edited", "1", offset=7), pair("original", "1", offset=3))
    add(store, pair("original", "2", offset=4), pair("edited", "2", offset=8))
    assert texts(store) == ["edited", "edited"]


def test_an_edit_in_another_partition_is_not_undone_by_a_redelivery(store):
    original = pair("original", "1", offset=90)
    add(store, original, pair("edited", "1", offset=2, partition=1), original)
    assert texts(store) == ["edited"]


def test_the_same_id_is_another_record_in_another_source_subject_time_or_file(store):
    add(store, pair("a", "1", offset=1), pair("b", "1", offset=2, source="tweets"))
    add(store, pair("c", "1", offset=3, subject="Other"), pair("d", "1", offset=4, time=MARCH + HOUR))
    add(store, pair("e", "1", source="export.csv"), pair("f", "1", source="export.csv"))
    assert texts(store) == list("abcdef")


def test_two_undated_exports_numbered_from_1_and_sent_to_one_topic_are_both_kept(store):
    add(store, pair("a", "1", offset=1, time=None), pair("b", "1", offset=2, time=None))
    add(store, pair("original", "r1", offset=3, time=None), pair("c", "r1", offset=4, time=None))
    add(store, *(pair(text, "2", offset=n, time_source="kafka") for n, text in ((5, "original"), (6, "d"))))
    assert texts(store) == list("abcd")


def test_a_delete_notice_in_another_file_removes_a_post_but_not_a_numbered_row(store):
    ids = ["1764500000000000001", "1764500000000000002", "3"]
    notices = [DeletedEvent(id="", record_id=key, source="day2", time=None, origin=Origin(line=1)) for key in ids]
    add(store, pair("gone", ids[0]), pair("kept", ids[2]), notices, pair("gone too", ids[1]))
    assert texts(store) == ["kept"]


def test_a_skipped_repost_does_not_stand_in_for_its_original(store):
    add(store, pair("", repost_of="o", skipped="empty"), several(2, "[screen-]", repost_of="o", time=MARCH + HOUR))
    assert votes(store) == [("screen", -1)]


def test_kafkas_timestamp_is_no_part_of_a_records_identity_and_a_repeat_keeps_the_first(store):
    add(store, *(pair("same", "1", offset=n, time=MARCH + n * DAY, time_source="kafka") for n in (0, 1)))
    assert rows(store, "SELECT time FROM records") == [(MARCH.timestamp(),)]


def test_a_deleted_record_stays_deleted_until_it_is_written_again(store):
    record = pair("Bad [screen-]", "1", offset=1)
    add(store, record, pair("kept", "1", offset=1, source="tweets"), deletion("1", 2), record)
    assert (texts(store), votes(store), store.summary.mentions) == (["kept"], [], 0)
    add(store, pair("Bad [screen-]", "1", offset=3), deletion("1", 2))
    assert votes(store) == [("screen", -1)]


def test_a_delete_notice_may_come_before_its_record_in_another_partition(store):
    add(store, deletion("1", 5, partition=2), pair("gone", "1", offset=9))
    assert texts(store) == []


def test_a_record_has_one_vote_for_each_theme(store):
    add(store, pair("[battery-] | [batteries-] | [battery life+] | [screen+] | [display-]"))
    assert votes(store) == [("battery", -1), ("screen", 0)]
    assert store.summary.mentions == 5


def test_an_original_counts_once_whether_or_not_it_is_stored(store):
    counted = "SELECT record_id FROM votes JOIN records USING (seq)"
    add(store, several(3, "[screen-]", repost_of="o", time=MARCH + DAY))
    add(store, pair("[screen-]", "early", offset=1, repost_of="o", time=MARCH + HOUR))
    assert rows(store, counted) == [("early",)]
    add(store, pair("[screen-]", "o", offset=2))
    assert rows(store, counted) == [("o",)]
    add(store, deletion("o", 3))
    assert rows(store, counted) == [("early",)]
    add(store, deletion("early", 4))
    assert (len(votes(store)), store.summary.records) == (1, 3)


TEXTS = ["[price+]", "[screen-] | -On hold", None]  # None deletes


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(TEXTS)), min_size=3, max_size=8), st.randoms())
def test_any_interleaving_with_redelivery_equals_a_recount(messages, random):
    pairs = [pair(text, key, offset=n) if text else deletion(key, n) for n, (key, text) in enumerate(messages)]
    rewound = random.randrange(len(pairs))
    topics = [[both[side] for both in pairs + pairs[rewound:]] for side in (0, 1)]
    batches = [[]]
    while left := [topic for topic in topics if topic]:
        batches[-1].append(random.choice(left).pop(0))
        if random.random() < 0.3:
            batches.append([])
    expected = {TEXTS[0]: [("price", 1)], TEXTS[1]: [("screen", -1), ("service", -1)], None: []}
    with Store(None, Themes()) as store:
        add(store, *batches)
        assert votes(store) == sorted(vote for text in dict(messages).values() for vote in expected[text])
        assert store.summary.records == sum(map(bool, dict(messages).values()))
