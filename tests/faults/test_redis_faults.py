"""Whatever happens to Redis is a miss."""

import pytest

from tests.faults.rig import TEXTS, review
from tests.faults.scenarios import REDIS_FAULTS


@pytest.fixture
def redis(redis):
    with redis.client() as client:
        client.flushall()
    return redis


@pytest.mark.parametrize("fault", REDIS_FAULTS)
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
