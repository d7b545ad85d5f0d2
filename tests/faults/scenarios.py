"""The faults that both the short form and the long form run, at different sizes."""

import os
import signal
import time
from contextlib import contextmanager

from tests.faults.rig import wait_until


def kill_repeatedly(rig, records, kills, *options):
    """Three workers. Two kills in three fall on work in flight, the third on the group as it recovers from the last."""
    options = "--session-seconds", 2, *options
    rig.create(partitions=6)
    workers = [rig.start_worker(*options) for _ in range(3)]

    def replace_one():
        workers.pop(rig.random.randrange(3)).kill()
        workers.append(rig.start_worker(*options))

    for number in range(kills):
        burst = list(rig.mixed(records // kills))
        if number % 3 == 2:
            rig.feed(burst)
            time.sleep(rig.random.uniform(0, 3))
            replace_one()
        else:
            wait_until(lambda: all(worker.metric("opinionstream_assigned_partitions") == 2 for worker in workers))
            rig.feed_and_interrupt(burst, replace_one)
    return rig.finish(600)


def terminate_under_load(rig, messages, *options):
    """Gives the seconds from SIGTERM to the exit, once it has seen that just what was published is committed."""
    rig.create().feed(messages)
    worker = rig.start_worker(*options)
    wait_until(lambda: worker.metric("opinionstream_records_total"), pause=0.02)
    started = time.monotonic()
    worker.stop()
    seconds = time.monotonic() - started
    assert "Leaving without" not in worker.log
    committed = rig.committed()
    assert 0 < sum(committed.values()) < len(messages)
    assert all(event["origin"]["offset"] < committed[event["origin"]["partition"]] for event in rig.events())
    assert rig.verify(below=committed).repeats == 0
    return seconds


def work_off_backlog(rig, records):
    """Gives the account, and the worker's megabytes as it went."""
    rig.create(partitions=6).feed(rig.mixed(records), compression_type="zstd")
    worker = rig.start_worker().wait_ready()
    memory = []

    def sample():
        done = worker.metric("opinionstream_records_total")
        if done >= records / 10:  # past the warm-up
            memory.append(worker.megabytes())
        return done >= records

    wait_until(sample, 3600, pause=0.5)
    return rig.finish(), memory


@contextmanager
def down(server):
    server.kill()
    try:
        yield
    finally:
        server.start()


@contextmanager
def hung(server):
    os.kill(server.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server.pid, signal.SIGCONT)


@contextmanager
def full(redis):
    with redis.client() as client:
        limit = client.config_get("maxmemory")["maxmemory"]
        client.flushall()
        client.config_set("maxmemory", 1)
        try:
            yield
        finally:
            client.config_set("maxmemory", limit)


@contextmanager
def rubbish(redis):
    """Spoils every entry that is there."""
    with redis.client() as client:
        keys = client.keys("opinionstream:*")
        values = client.mget(keys)
        client.mset(dict(zip(keys, values[1:] + values[:1], strict=True)))  # well formed, but another sentence's
        client.mset({keys[0]: b"", keys[1]: b"\x80\x04K\x01.", keys[2]: values[2][:-1]})
        client.delete(keys[3])
        client.lpush(keys[3], "a list")
        try:
            yield
        finally:
            client.flushall()


REDIS_FAULTS = (down, hung, full, rubbish)
