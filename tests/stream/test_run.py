"""`opinionstream run` when nothing fails."""

import json
import random
import socket
import time
from pathlib import Path

import pytest
from aiokafka.partitioner import DefaultPartitioner

from stack import free_port
from tests.faults.rig import Rig, command, message, review, wait_until

TRACE = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
PRIVATE = "Zanzibar"
BROKEN = message(
    "broken", f'{{"text": "{PRIVATE}\xff'.encode("latin-1"), "dead-letter", ("raw", b"\xff"), ("nil", None)
)
LONG_AGO = 1_600_000_000_000


@pytest.fixture(scope="module")
def worked(kafka, triton):
    """One worker that has worked off a little of everything."""
    with Rig(kafka, triton) as rig:
        rig.create().feed(
            [
                review("traced", f"The {PRIVATE} screen is great.", "events", TRACE, ("author", b"someone")),
                review("old", "The price is fine.") | {"timestamp_ms": LONG_AGO},
                review("empty", ""),
                message("gone", None, "deleted"),
                message(None, b"\r\n", "nothing"),
                BROKEN,
                *(review(f"r{number}", "The price is fine.") for number in range(20)),
            ]
        )
        rig.started_ms = time.time() * 1000
        rig.worker = rig.start_worker("--retention-days", 3, "--log-level", "debug")
        rig.wait_done()
        wait_until(lambda: rig.worker.metric("opinionstream_records_total") == 26)
        yield rig


def by_key(rig, topic):
    return {each.key: each for each in rig.read(topic)}


def test_each_message_is_accounted_for_once(worked):
    account = worked.verify()
    assert (account.inputs, account.repeats) == (26, 0)


def test_events_go_to_the_partition_that_kafkas_default_partitioner_picks(worked):
    events = worked.read(worked.aspects)
    assert {event.partition for event in events} == {0, 1}
    assert all(event.partition == DefaultPartitioner()(event.key, [0, 1], []) for event in events)


def test_only_the_trace_headers_pass_from_input_to_events(worked):
    for topic in (worked.aspects, f"{worked.name}.subjectivity"):
        assert by_key(worked, topic)[b"traced"].headers == (TRACE,)


def test_an_event_keeps_the_inputs_time_but_is_stamped_with_the_present(worked):
    event = by_key(worked, worked.aspects)[b"old"]
    assert event.timestamp >= worked.started_ms
    assert json.loads(event.value).items() >= {"time": "2020-09-13T12:26:40Z", "time_source": "kafka"}.items()


def test_a_dead_letter_is_the_message_byte_for_byte_with_its_cause(worked):
    [letter] = worked.read(worked.dead_letters)
    assert (letter.key, letter.value, list(letter.headers[:3])) == (BROKEN["key"], BROKEN["value"], BROKEN["headers"])
    assert b"UTF-8" in dict(letter.headers)["dead-letter.reason"]


def test_new_topics_get_the_stated_retention(worked):
    assert worked.own_settings(worked.dead_letters)["retention.ms"] == str(3 * 86_400_000)


def test_metrics_count_what_was_published(worked):
    metric = worked.worker.metric
    counts = {"analyzed": 22, "skipped": 1, "deleted": 1, "passed_over": 1, "dead_letter": 1}
    assert {name: metric("opinionstream_records_total", outcome=name) for name in counts} == counts
    events = [event for event in worked.events() if event["type"] != "deleted"]
    assert metric("opinionstream_labels_total", task="aspect") == sum(len(event["aspects"]) for event in events)
    assert metric("opinionstream_labels_total", task="polarity") == 22
    assert metric("opinionstream_model_info", model=events[0]["model"]) == 1
    assert metric("opinionstream_sentences_total") == 22
    for stage in ("read", "analyze", "encode", "produce", "commit"):
        assert metric("opinionstream_stage_seconds_count", stage=stage) >= 1
    wait_until(lambda: metric("opinionstream_consumer_lag", None) == 0)


def test_logs_are_json_and_neither_they_nor_metrics_hold_users_text(worked):
    lines = [json.loads(line) for line in worked.worker.log.splitlines()]
    assert all(line.keys() >= {"time", "level", "message"} for line in lines)
    assert any("dead letter" in line["message"] for line in lines)
    assert PRIVATE not in worked.worker.log + worked.worker.get("/metrics")[1]


def test_a_worker_on_triton_does_not_load_torch(worked):
    assert "libtorch" not in Path(f"/proc/{worked.worker.process.pid}/maps").read_text()


def test_without_triton_the_models_run_in_the_worker(rig):
    rig.create().feed([review("r1", "The screen is great.")])
    rig.start_worker("--triton", "", "--threads", 1)
    rig.finish()
    assert [(aspect["term"], aspect["sentiment"]) for aspect in rig.events()[0]["aspects"]] == [("screen", "positive")]


def test_workers_share_a_machine_with_the_default_port_and_wait_for_a_missing_topic(rig):
    workers = [
        rig.start_worker("--topics", f"{rig.topic},{rig.name}-other", env={"OPINIONSTREAM_PORT": ""}) for _ in "ab"
    ]
    for worker in workers:
        wait_until(lambda worker=worker: "Ready" in worker.log)
    assert "does not exist yet" in "".join(worker.log for worker in workers)
    ports = {line["endpoints"] for w in workers for line in map(json.loads, w.log.splitlines()) if "endpoints" in line}
    assert len(ports) == 2
    rig.create().feed(rig.mixed(50))
    assert rig.finish().inputs == 50


def test_events_too_large_for_the_broker_make_their_record_a_dead_letter(rig):
    def sized(record_id, padding, expect):
        return message(record_id, {"id": record_id, "text": "The price is fine.", "note": padding}, expect)

    rig.create(rig.aspects, max_message_bytes=5000)
    noise = random.Random(0).randbytes(8000).hex()
    rig.create(partitions=1).feed([sized("noise", noise, "dead-letter"), sized("shrinks", "a" * 16_000, "events")])
    rig.feed(rig.mixed(200))
    rig.start_worker("--keep", "note")
    assert rig.finish().repeats == 0
    assert dict(by_key(rig, rig.dead_letters)[b"noise"].headers)["dead-letter.code"] == b"too-large"


def test_a_new_group_starts_from_a_time_and_a_restart_goes_on(rig):
    def at(day, count):
        return [
            review(f"r{n}", "The price is fine.") | {"timestamp_ms": LONG_AGO + day * 86_400_000} for n in range(count)
        ]

    rig.create(retention_ms=-1).feed(at(0, 30))
    since = rig.ends()
    rig.feed(at(2, 1))  # so two partitions have nothing that new
    for _ in range(2):
        worker = rig.start_worker("--from", "2020-09-14")
        worker.wait_ready()
        rig.wait_done()
        worker.stop()
    account = rig.verify(since=since)
    assert (account.inputs, account.repeats) == (1, 0)
    assert "use a new --group" in worker.log


@pytest.mark.parametrize("option", ["--brokers", "--triton"])
def test_a_server_that_is_away_at_the_start_is_named_in_one_line(rig, option):
    address = f"127.0.0.1:{free_port()}"
    result = command("run", *rig.options(), option, address)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert address in line
    assert option in line


def test_a_port_that_was_asked_for_and_is_taken_is_an_error(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("run", *rig.options(), "--port", taken.getsockname()[1])
    assert result.returncode == 1
    assert "--port" in result.stderr


def test_reading_its_own_output_is_refused(rig):
    result = command("run", *rig.options(), env={"OPINIONSTREAM_TOPICS": f"reviews, {rig.dead_letters}"})
    assert result.returncode == 1
    assert "own output" in result.stderr
