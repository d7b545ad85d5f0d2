"""`opinionstream send`."""

import json
import random
import subprocess

from tests.faults.rig import COMMAND, command, wait_until

ROWS = [
    {"id": "a", "text": "Great screen, but the battery is terrible.", "time": "2026-03-04T05:06:07Z", "rating": 2},
    {"id": "undated", "text": "The price is fine. I bought it in May.", "subject": "Kettle"},
]


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def test_a_file_gives_the_same_events_through_kafka_as_through_analyze(rig, tmp_path):
    file = tmp_path / "reviews.jsonl"
    file.write_text(lines(ROWS))
    sent = command("send", file, "--topic", rig.topic, "--brokers", rig.kafka.address, "--partitions", 1)
    assert (sent.returncode, sent.stderr) == (0, f"Sent 2 records to {rig.topic}.\n")
    rig.start_worker()
    analysed = command("analyze", file, "--triton", rig.triton.address).stdout.splitlines()
    rig.wait_done()
    streamed = [event.value for topic in (rig.aspects, f"{rig.name}.subjectivity") for event in rig.read(topic)]

    def comparable(events):
        elsewhere = dict.fromkeys(("id", "source", "origin"))
        return sorted(json.dumps(json.loads(event) | elsewhere) for event in events)

    assert len(streamed) == 4
    assert comparable(streamed) == comparable(analysed)


def test_rows_that_cannot_be_sent_are_named_and_the_rest_go_on(rig):
    rig.create(max_message_bytes=5000)
    huge = {"id": "huge", "text": random.Random(0).randbytes(8000).hex()}
    stdin = lines(ROWS[:1]) + '{"text": \n' + lines([huge, ROWS[1]])
    result = command("send", "-", "--topic", rig.topic, "--brokers", rig.kafka.address, stdin=stdin)
    assert result.returncode == 1
    assert ["line 2" in result.stderr, "line 3" in result.stderr, "2 left out" in result.stderr] == [True] * 3
    assert sorted(message.key for message in rig.read(rig.topic)) == [b"a", b"undated"]


def test_a_line_on_an_open_pipe_is_sent_at_once(rig):
    arguments = [COMMAND, "send", "-", "--topic", rig.create().topic, "--brokers", rig.kafka.address]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, text=True) as sending:
        sending.stdin.write(lines(ROWS[:1]))
        sending.stdin.flush()
        assert wait_until(lambda: rig.read(rig.topic))[0].key == b"a"
    assert sending.returncode == 0
