"""The size of batches, and the guard against a wrong option."""

import secrets
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition

from opinionstream.errors import SettingsError
from opinionstream.records.messages import MessageReader
from opinionstream.records.record import Record, Unreadable
from opinionstream.records.settings import ReadSettings
from opinionstream.stream.consumer import open_consumer
from opinionstream.stream.health import Health
from opinionstream.stream.intake import Intake, TextBudget, UnreadableGuard, read_message
from opinionstream.stream.settings import KafkaSettings, TopicSettings
from opinionstream.stream.topics import ensure_topics

ON_REVIEWS = SimpleNamespace(topic="reviews")
GOOD = ON_REVIEWS, Record(record_id="1", source="reviews", text="Fine.")
NO_TEXT = ON_REVIEWS, Unreadable(code="no-text", reason="no text", source="reviews", option="--text-field")
NOT_JSON = ON_REVIEWS, Unreadable(code="bad-json", reason="not JSON", source="reviews")


def settle(budget, characters_per_second):
    for _ in range(10):
        budget.observe(budget.characters, budget.characters / characters_per_second)
    return budget.characters


def test_a_batch_holds_two_seconds_of_text_as_the_rate_changes():
    budget = TextBudget()
    assert [settle(budget, rate) for rate in (50_000, 3000, 80_000)] == pytest.approx([100_000, 6000, 160_000], abs=2)


def test_a_batch_stays_bounded_at_any_rate():
    assert (settle(TextBudget(), 1), settle(TextBudget(), 1e12)) == (2000, 250_000)


def test_lone_records_do_not_move_the_budget():
    budget = TextBudget()
    before = budget.characters
    budget.observe(20, 0.05)
    budget.observe(500, 0.0001)
    assert budget.characters == before


async def test_a_backlog_comes_in_order_and_its_partition_is_paused_only_at_its_end(kafka):
    settings, partition = KafkaSettings(kafka.address), TopicPartition(f"backlog-{secrets.token_hex(4)}", 0)
    await ensure_topics(settings, [partition.topic], TopicSettings())
    async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
        for _ in range(25):
            await producer.send(partition.topic, b"a" * 1600, partition=0)
    async with open_consumer(settings, None) as consumer:
        consumer.assign([partition])
        intake = Intake(
            consumer, {partition: 0}, MessageReader(ReadSettings()), TextBudget(), UnreadableGuard(0), Health()
        )
        batches = []
        for _ in range(3):
            batches.append(await intake.next_batch())
            assert consumer.paused() == (set() if batches[-1].backlog else {partition})
    assert [(batch.offsets[partition], batch.backlog) for batch in batches] == [(10, True), (20, True), (25, False)]
    assert [message.offset for batch in batches for message, _ in batch.entries] == list(range(25))


def test_a_topic_that_has_given_a_record_gets_a_longer_run_before_the_worker_stops():
    with pytest.raises(SettingsError, match="--text-field"):
        UnreadableGuard(1000).check([NO_TEXT] * 20)
    guard = UnreadableGuard(1000)
    guard.check([GOOD, *[NO_TEXT] * 999])
    with pytest.raises(SettingsError, match="1000 messages in a row on reviews"):
        guard.check([NO_TEXT])


def test_a_fault_in_reading_one_message_makes_it_unreadable_and_quotes_no_text():
    def read(value, **_):
        raise KeyError(value)

    message = SimpleNamespace(topic="reviews", partition=1, offset=7, timestamp=0, key=None, value=b"Mine", headers=())
    outcome = read_message(SimpleNamespace(read=read), message)
    assert (outcome.reason, outcome.origin.offset) == ("Analysis failed with KeyError.", 7)


def test_a_good_topic_does_not_hide_an_unreadable_one():
    with pytest.raises(SettingsError, match="on reviews"):
        UnreadableGuard(1000).check([NO_TEXT, (SimpleNamespace(topic="tweets"), GOOD[1])] * 20)


def test_only_messages_that_an_option_would_explain_count():
    guard = UnreadableGuard(1000)
    guard.check([NOT_JSON] * 5000 + [NO_TEXT] * 19)
    UnreadableGuard(0).check([NO_TEXT] * 5000)
    with pytest.raises(SettingsError, match="20 messages"):
        guard.check([NO_TEXT])
