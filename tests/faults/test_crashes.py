"""Workers die, freeze, come and go."""

import signal
import threading

import pytest
from aiokafka.admin import NewPartitions

from tests.faults.rig import TEXTS, review, wait_until
from tests.faults.scenarios import kill_repeatedly, terminate_under_load, work_off_backlog


def test_killed_workers_lose_nothing_and_repeat_only_with_the_same_ids(rig):
    assert kill_repeatedly(rig, 6000, 3).inputs == 6000


def test_killed_workers_repeat_nothing_with_exactly_once(rig):
    account = kill_repeatedly(rig, 6000, 3, "--exactly-once")
    assert (account.inputs, account.repeats) == (6000, 0)


def test_a_worker_frozen_past_its_session_cannot_publish_or_commit(rig, proxy):
    options = "--exactly-once", "--session-seconds", 2
    zombie = rig.create(partitions=1).start_worker(*options, "--triton", proxy.address).wait_ready()
    analysing, frozen = threading.Event(), threading.Event()

    def hold_back_batches(tokens):
        if len(tokens) > 16:  # not the probe
            analysing.set()
            frozen.wait(120)

    proxy.fault = hold_back_batches
    rig.feed(review(f"r{number}", text) for number, text in enumerate(TEXTS))
    assert analysing.wait(120)
    zombie.process.send_signal(signal.SIGSTOP)
    frozen.set()
    rig.start_worker(*options)
    rig.wait_done()
    written = rig.ends(rig.aspects)
    zombie.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "fenced" in zombie.log)
    zombie.wait_ready()
    assert rig.ends(rig.aspects) == written
    rig.feed(rig.mixed(100))
    assert rig.finish().repeats == 0


def test_joins_leaves_and_new_partitions_keep_each_keys_order_without_repeats(rig):
    first = rig.create().start_worker().wait_ready()
    rig.feed(rig.mixed(5000))
    rig.admin(lambda admin: admin.create_partitions({rig.topic: NewPartitions(5)}))
    second = rig.start_worker()
    wait_until(lambda: rig.feed(rig.mixed(500)) or second.get("/readyz")[0] == 200)
    rig.feed_and_interrupt(list(rig.mixed(5000)), first.stop)
    rig.feed(rig.mixed(500))
    assert rig.finish().repeats == 0
    assert len(rig.committed()) == 5


@pytest.mark.parametrize("options", [(), ("--exactly-once",)])
def test_sigterm_under_load_commits_just_what_it_published(rig, options):
    terminate_under_load(rig, list(rig.mixed(30_000)), *options)


def test_sigterm_drops_a_batch_that_is_stuck_in_analysis(rig, proxy):
    worker = rig.create().start_worker("--triton", proxy.address).wait_ready()
    release = threading.Event()
    proxy.fault = lambda tokens: release.wait(120) and None
    rig.feed(review(f"r{number}", text) for number, text in enumerate(TEXTS))
    wait_until(lambda: worker.metric("opinionstream_batch_records_count"))
    try:
        worker.stop()
    finally:
        release.set()
    assert (rig.committed(), rig.events()) == ({}, [])


def test_a_backlog_is_worked_off_in_bounded_memory(rig):
    account, megabytes = work_off_backlog(rig, 40_000)
    assert (account.inputs, account.repeats) == (40_000, 0)
    assert max(megabytes) < 300
