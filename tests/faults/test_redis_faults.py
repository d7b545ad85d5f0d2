"""Whatever happens to Redis is a miss."""

import os
import signal
from contextlib import contextmanager

import pytest

from tests.faults.rig import TEXTS, review


@contextmanager
def down(redis):
    redis.kill()
    yield
    redis.start()


@contextmanager
def hung(redis):
    os.kill(redis.pid, signal.SIGSTOP)
    yield
    os.kill(redis.pid, signal.SIGCONT)


@contextmanager
def full(redis):
    with redis.client() as client:
        client.flushall()
        client.config_set("maxmemory", 1)
        yield
        client.config_set("maxmemory", "1gb")


@contextmanager
def rubbish(redis):
    with redis.client() as client:
        keys = client.keys("opinionstream:*")
        assert len(keys) == len(TEXTS)
        values = client.mget(keys)
        client.mset(dict(zip(keys, values[1:] + values[:1], strict=True)))  # well formed, but another sentence's
        client.mset({keys[0]: b"", keys[1]: b"\x80\x04cos\nsystem\n.", keys[2]: values[2][:-1]})
        client.delete(keys[3])
        client.lpush(keys[3], "a list")
        yield
        client.flushall()


@pytest.fixture
def redis(redis):
    with redis.client() as client:
        client.flushall()
    yield redis
    if redis.running:
        os.kill(redis.pid, signal.SIGCONT)
    with redis.start().client() as client:
        client.config_set("maxmemory", "1gb")


@pytest.mark.parametrize("fault", [down, hung, full, rubbish])
def test_answers_are_the_same_and_the_worker_stays_ready(rig, redis, fault):
    reviews = [review(f"r{number}", text) for number, text in enumerate(TEXTS)]
    rig.create(partitions=1).feed(reviews)
    worker = rig.start_worker("--redis", redis.url)
    rig.wait_done()
    with fault(redis):
        rig.feed(reviews)
        rig.finish()
        assert worker.get("/readyz")[0] == 200
    assert worker.metric("opinionstream_cache_hits_total") == 0
    findings = [(event["record_id"], event["id"], event["aspects"]) for event in rig.events()]
    first_answers = {record_id: rest for record_id, *rest in reversed(findings)}
    assert len(findings) == 2 * len(TEXTS)
    assert all(rest == first_answers[record_id] for record_id, *rest in findings)
