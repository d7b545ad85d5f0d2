import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opinionstream.errors import SettingsError
from opinionstream.events import encode
from opinionstream.records import formats
from opinionstream.records.limits import MAX_MESSAGE_BYTES, MAX_NESTING, MAX_TEXT_CHARACTERS
from opinionstream.records.messages import to_message
from opinionstream.records.record import Deletion, Origin, Outcome, Record

WHEN = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
STAMP = 1772600767000


@pytest.mark.parametrize("line", ["Great bag!", '"Great" they said', "[Update] it broke", "10/10 would buy", "NaN"])
def test_a_bare_line_is_a_text(read, line):
    assert read(f"{line}\n".encode()).text == line


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (b'{"text": "Secret wor', "bad-json"),
        (b'et words", "rating": 2}', "bad-json"),
        (b"{'text': 'Secret words'}", "bad-json"),
        (b'[{"text": "Secret words"}', "bad-json"),
        (b"Secret w\xf6rds", "bad-encoding"),
        (b"\x08\x01\x12\x0cSecret words", "not-text"),
        (b"// Secret words", "bad-json"),
        (b"42", "not-a-record"),
        ([{"text": "Secret words"}] * 2, "many-records"),
        ({"text": ["Secret words"]}, "bad-text"),
        (None, "no-id"),
    ],
)
def test_a_bad_message_is_a_dead_letter_that_quotes_no_text(read, value, code):
    outcome = read(value)
    assert outcome.code == code
    assert "words" not in outcome.reason


def test_a_message_without_a_text_lists_its_fields_and_the_option(read):
    outcome = read({"id": 1, "answer": {"words": "Secret", "lang": "en"}})
    assert outcome.option == "--text-field"
    assert outcome.reason.endswith("--text-field from: id, answer.words, answer.lang")


def test_options_map_any_other_shape(read):
    message = {
        "k": 9,
        "Answers": [{"Free Text": "Too loud", "n": "4,5"}],
        "m": {"on": STAMP, "what": "Fan", "cc": "DE"},
    }
    paths = {"text_field": "answers.0.free_text", "id_field": "k", "time_field": "m.on", "subject_field": "m.what"}
    record = read(message, **paths, rating_field="answers.0.n", keep=("m.cc", "absent"))
    assert (record.record_id, record.text, record.time, record.subject) == ("9", "Too loud", WHEN, "Fan")
    assert (record.rating, record.attributes) == (4.5, {"m.cc": "DE"})


@pytest.mark.parametrize("path", ["words", "after.words", "payload.after.words"])
def test_a_path_may_start_inside_or_outside_an_envelope(read, path):
    message = {"schema": {}, "payload": {"op": "c", "after": {"id": 1, "words": "Too loud"}}}
    record = read(message, text_field=path)
    assert (record.record_id, record.text) == ("1", "Too loud")


def test_a_chosen_text_field_has_a_title_only_on_request(read):
    message = {"title": "Desk fan", "words": "Too loud"}
    assert read(message, text_field="words").text == "Too loud"
    assert read(message, text_field="words", title_field="title").text == "Desk fan\nToo loud"


@pytest.mark.parametrize("role", ["time", "rating"])
def test_an_unreadable_value_blames_its_option_only_if_one_chose_it(read, role, caplog):
    message = {"text": "Fine", role: "a while ago"}
    assert getattr(read(message), role) is None
    assert f"--{role}-field" in caplog.text
    assert read(message, **{f"{role}_field": role}).option == f"--{role}-field"


def test_a_misspelt_path_is_pointed_out(read, caplog):
    read({"text": "Fine", "sku": "B1"}, subject_field="skew")
    assert "--subject-field 'skew'. Its fields: text, sku" in caplog.text


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((2**70 + 1, str(2**70 + 1)), ("007", "007"), (701.0, "701"), ("701.0", "701"), ("1.01E+2", "101")),
        *(('="007"', "007"), ("'007", "007"), ("5E17", "5E17")),
    ],
)
def test_an_id_keeps_every_digit(read, written, expected):
    assert read({"id": written, "text": "Fine"}).record_id == expected


@pytest.mark.parametrize("written", [None, "", "5.70E+17", "5,7E+17", "5.7E17", 5.7e17, True, {"a": 1}])
def test_a_missing_or_rounded_id_comes_from_content_and_offset(read, written):
    def record_id(text, offset):
        return read({"id": written, "text": text}, offset=offset).record_id

    assert record_id("Great!", 1) == record_id("Great!", 1)
    assert len({record_id("Great!", 1), record_id("Great!", 2), record_id("Poor!", 1)}) == 3


@pytest.mark.parametrize(
    "written",
    [
        *(STAMP // 1000, STAMP, STAMP * 1000, STAMP * 10**6, f"{STAMP // 1000}.0", 46085.212581018, 20260304050607),
        *("2026/03/04 05:06:07", "2026-03-04 05:06:07 UTC", "4 Mar 2026 5:06:07 am", "March 3, 2026 9:06:07 PM PST"),
        *("2026-03-04 06:06:07 +0100 CET", "2026-03-04T06:06:07+01:00[Europe/Paris]", "2026-03-04 15:06:07 AEST"),
        *("Mar 4, 2026 · 5:06:07 AM UTC", {"seconds": STAMP // 1000, "nanos": 0}),
        *("Wed, 04 Mar 2026 05:06:07 GMT", "Wed Mar 04 2026 06:06:07 GMT+0100 (Central European Standard Time)"),
    ],
)
def test_a_time_is_read_in_any_spelling(read, written):
    record = read({"text": "Fine", "time": written}, timestamp_ms=STAMP * 2)
    assert (record.time, record.time_source) == (WHEN, "record")


@pytest.mark.parametrize(
    "written", [0, -5, 1e300, 10**40, "9999-12-31T23:59:59-12:00", "0001-01-01", "March", "4 March", "10:30", [], True]
)
def test_an_absurd_or_partial_time_gives_way_to_kafkas(read, written):
    record = read({"text": "Fine", "time": written}, timestamp_ms=STAMP)
    assert (record.time, record.time_source) == (WHEN, "kafka")


def test_a_date_that_could_be_swapped_needs_the_option(read):
    message = {"text": "Fine", "date": "04/03/26 5:06:07"}
    assert read(message).option == "--date-order"
    assert read(message, date_order="day-first").time == WHEN
    assert read(message, date_order="month-first").time.month == 4


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *(("4,5", 4.5), ("4/5", 4), ("4.0 out of 5 stars", 4), ("4 - Very good", 4), ("FOUR", 4), ("★★★★☆", 4)),
        *(("n/a", None), ("4-5", None), (4.099999904632568, 4.1), (True, None)),
    ],
)
def test_a_rating_is_a_number_or_nothing(read, written, expected):
    assert read({"text": "Fine", "rating": written}).rating == expected


def test_nan_and_half_an_emoji_do_not_cost_the_record(read):
    record = read(b'{"text": "Fine \\ud83d\\ude00 \\ud83d", "rating": NaN, "x": 1e999}', keep=("x",))
    assert (record.text, record.rating, record.attributes) == ("Fine 😀 \ufffd", None, {"x": None})


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: {"text": "a" * (MAX_TEXT_CHARACTERS + 1)}, "200,000 characters"),
        (lambda: b" " * (MAX_MESSAGE_BYTES + 1), "8,388,608 bytes"),
        (lambda: b"[" * 1_000_000, "100 levels"),
        (lambda: b'{"text": "Fine", "x": ' + b"[" * MAX_NESTING + b"]" * MAX_NESTING + b"}", "100 levels"),
        (lambda: {"text": "Fine", "id": "1" * 1001}, "1,000 characters"),
        (lambda: {"text": "Fine", "x": "a" * 70_000}, "65,536 bytes"),
    ],
)
def test_a_message_past_a_limit_names_it(read, make, limit):
    assert limit in read(make(), keep=("x",)).reason


def test_a_message_at_the_limits_is_read(read):
    nested = json.loads("[" * (MAX_NESTING - 1) + "]" * (MAX_NESTING - 1))
    assert len(read({"text": "[" * MAX_TEXT_CHARACTERS, "x": nested}).text) == MAX_TEXT_CHARACTERS


@pytest.fixture
def subjects(tmp_path):
    path = tmp_path / "subjects.toml"
    path.write_text('"Zephyr Air" = ["@zephyrhelp", "Zephyr"]\nKestrel = "#flykes"\n"Zephyr Lounge" = []')
    return path


@pytest.mark.parametrize(
    ("text", "subject", "mentioned"),
    [
        ("ZEPHYR's seats are tiny", "Zephyr Air", ["Zephyr Air"]),
        (".@friend @ZephyrHelp I'm switching to #FlyKes", "Zephyr Air", ["Zephyr Air", "Kestrel"]),
        ("Kestrel beats #ZephyrAir", None, ["Kestrel", "Zephyr Air"]),
        ("The zephyr lounge is calm", "Zephyr Lounge", ["Zephyr Lounge"]),
        ("Kestrels nest at https://example.com/zephyr, says me@kestrel.example", None, []),
    ],
)
def test_the_subject_is_the_one_addressed_or_the_only_one_named(read, subjects, text, subject, mentioned):
    record = read({"text": text}, subjects=subjects)
    assert (record.subject, record.mentioned) == (subject, mentioned)


def test_a_records_own_subject_comes_before_one_that_it_names(read, subjects):
    record = read({"text": "@kestrel hello", "product": "Bag"}, subjects=subjects)
    assert (record.subject, record.mentioned) == ("Bag", ["Kestrel"])


def test_a_subject_for_the_whole_input_yields_only_to_a_chosen_field(read):
    message = {"text": "Fine", "product": "B1"}
    assert read(message, subject="Bag").subject == "Bag"
    assert read(message, subject="Bag", subject_field="product").subject == "B1"
    assert read(message, subject="Bag").record_id == read(message).record_id


@pytest.mark.parametrize("content", ['A = ["x"]\nB = ["X"]', "A = 1", "A: x"])
def test_a_bad_subjects_file_names_its_option(read, subjects, content):
    subjects.write_text(content)
    with pytest.raises(SettingsError, match="--subjects"):
        read(b"Fine", subjects=subjects)


@pytest.mark.parametrize("time", [None, WHEN])
def test_a_sent_record_arrives_unchanged_whatever_the_workers_field_options(read, time):
    parts = {"record_id": "1.0", "text": " &amp; ", "subject": "Bag", "mentioned": ["Bag"], "rating": 2, "time": time}
    record = Record(**parts, source="a.csv", repost_of="3", attributes={"a": [1]}, time_source=time and "record")
    key, value, headers = to_message(record)
    arrived = read(value, key=key, headers=headers, timestamp_ms=STAMP * 2, text_field="other")
    assert arrived == msgspec.structs.replace(record, source="topic", origin=Origin(partition=0, offset=0))


def test_a_sent_deletion_arrives_with_its_id(read):
    key, value, headers = to_message(Deletion(record_id='"7"', source="a.jsonl"))
    assert read(value, key=key, headers=headers).record_id == '"7"'


_WORDS = " ".join(str(entry) for form in (formats.PLAIN, *formats.FORMATS) for entry in form[1:11])
_NAMES = st.sampled_from(sorted(set(_WORDS.translate(str.maketrans(".&=", "   ")).split())))
_ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=30)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _ANY_TEXT | _NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_NAMES, inner, max_size=6),
    max_leaves=12,
)
_PARTS = ("id", "time", "rating", "subject", "title", "data")
_RECORDS = st.fixed_dictionaries({"text": _ANY_TEXT}, optional=dict.fromkeys(_PARTS, _JSON))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.binary(max_size=40) | _JSON | _RECORDS)
def test_any_message_gives_one_outcome_that_can_be_written_and_sent(read, value):
    outcome = read(value, keep=("data",))
    assert isinstance(outcome, Outcome)
    assert json.loads(encode(outcome))
    if isinstance(outcome, Record):
        key, sent, headers = to_message(outcome)
        assert read(sent, key=key, headers=headers) == outcome
