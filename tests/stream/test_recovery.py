"""`opinionstream dead-letters` and `opinionstream check`."""

import json
import random

import pytest

from stack import free_port
from tests.faults.rig import Rig, command, message, review


@pytest.mark.parametrize("mode", [(), ("--exactly-once",)])
def test_dead_letters_are_listed_then_replayed_as_if_read_right_the_first_time(rig, mode):
    rig.create(rig.dead_letters, partitions=2, max_message_bytes=5000)
    rows = [{"zzz": "The price is fine."}] * 3 + [{"zzz": "Too slow.", "pad": random.Random(0).randbytes(8000).hex()}]
    rig.create(partitions=1).feed([*(message(None, row, "") for row in rows), message("k", b'{"cut', "")])
    worker = rig.start_worker(*mode)
    with Rig(rig.kafka, rig.triton) as right:
        right.topic = rig.topic
        right.start_worker("--text-field", "zzz")
        right.wait_done()
    rig.wait_done()
    worker.stop()

    listed = [json.loads(line) for line in command("dead-letters", *rig.options(), "--json").stdout.splitlines()]
    assert sorted((cause["offset"], cause["complete"]) for cause in listed) == [(n, n != 3) for n in range(5)]
    table = command("dead-letters", *rig.options()).stdout.splitlines()
    assert [line.split()[:3] for line in table] == [["4", "no-text", rig.topic], ["1", "bad-json", rig.topic]]

    for summary in ("Replayed 5: 4 recovered, 1 still dead.\n", "Replayed 1: 0 recovered, 1 still dead.\n"):
        replay = command("dead-letters", *rig.options(), "--replay", "--text-field", "zzz", *mode)
        assert (replay.returncode, replay.stdout) == (1, summary), replay.stderr

    def identities(events):
        return sorted((e["id"], e["record_id"], e["source"], e["origin"]["offset"], e["time"]) for e in events)

    assert len(right.events()) == 4
    assert identities(rig.events()) == identities(right.events())


def test_check_passes_a_sound_set_up_and_changes_nothing(rig, redis):
    rig.create().create(rig.aspects).feed([review("r1", "The price is fine.")])
    result = command("check", *rig.options(), "--topics", rig.topic, "--redis", redis.url, "--exactly-once")
    assert result.returncode == 0, result.stdout
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["ok"] * 8
    assert rig.dead_letters not in rig.admin(lambda admin: admin.list_topics())
    assert (rig.committed(), rig.events()) == ({}, [])


def test_check_goes_on_past_a_failure_and_names_each_option_to_fix(rig):
    rig.create().feed([review("r1", "The price is fine.")])
    away = f"127.0.0.1:{free_port()}"
    wrong = [
        "--text-field",
        "body",
        "--schema-registry",
        f"http://{away}",
        "--redis",
        f"redis://{away}",
        "--triton",
        away,
    ]
    result = command("check", *rig.options(), "--topics", f"{rig.topic},{rig.name}-typo", *wrong)
    failures = [line for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert result.returncode == 1
    assert all(option in line for option, line in zip(wrong[::2], failures, strict=True))
    assert f"note  input {rig.name}-typo" in result.stdout
