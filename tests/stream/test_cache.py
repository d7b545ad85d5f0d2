"""The cache on a real Redis."""

import asyncio
import time

import pytest

from opinionstream.analysis.cache import MemoryCache, RedisCache
from opinionstream.analysis.findings import Finding, Span
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.errors import SettingsError
from stack import free_port
from tests.faults.rig import TEXTS, review
from tests.faults.scenarios import full, hung

FOUND = {"Great screen.": Finding(0.01, 0.02, 0.97, 0.9, [Span(6, 12, "positive", 0.98)])}


@pytest.fixture
async def cache(redis):
    redis.client().flushall()
    cache = RedisCache(redis.url, AnalysisSettings(cache_seconds=500))
    yield cache
    await cache.close()


async def test_an_entry_belongs_to_one_model_expires_and_holds_no_text(cache, redis):
    await cache.put("one", FOUND)
    assert (await cache.get("one", ["Other.", *FOUND]), await cache.get("two", list(FOUND))) == (FOUND, {})
    with redis.client() as client:
        [key] = client.keys()
        assert 0 < client.ttl(key) <= 500
        assert b"screen" not in key + client.get(key)


async def test_a_busy_event_loop_is_not_taken_for_a_slow_redis(cache):
    asyncio.get_running_loop().call_soon(time.sleep, 0.7)
    await cache.put("one", FOUND)
    assert (await cache.get("one", list(FOUND)), cache.failures) == (FOUND, 0)


@pytest.mark.parametrize("fault", [hung, full])
async def test_a_redis_that_has_failed_is_used_again_once_it_answers(cache, redis, fault, monkeypatch):
    monkeypatch.setattr("opinionstream.analysis.cache._REST", 0.05)
    with fault(redis):
        await cache.put("one", FOUND)
        assert cache.failures == 1
    async with asyncio.timeout(60):
        while await cache.get("one", list(FOUND)) != FOUND:
            await cache.put("one", FOUND)
            await asyncio.sleep(0.01)


async def test_the_documented_permissions_are_needed_and_enough(redis):
    async def round_trip(*commands):
        with redis.client() as client:
            client.execute_command("ACL", "SETUSER", "few", "reset", "on", ">secret", "~opinionstream:*", *commands)
        cache = RedisCache(f"redis://few:secret@{redis.address}", AnalysisSettings())
        try:
            await cache.connect()
            await cache.put("one", FOUND)
            return await cache.get("one", list(FOUND))
        finally:
            await cache.close()

    for granted in (("+mget", "+set"), ("+mget", "+eval"), ("+set", "+eval")):
        with pytest.raises(SettingsError, match="Grant MGET, EVAL and SET"):
            await round_trip(*granted)
    assert await round_trip("+mget", "+eval", "+set") == FOUND


@pytest.mark.parametrize(
    "url", ["host:6379", "redis://me:123/secret@host", "redis://me:1?secret@host", "redis://:secret@host?colour=red"]
)
def test_an_address_that_cannot_work_is_refused_without_quoting_it(url):
    with pytest.raises(SettingsError, match="--redis must look like") as refusal:
        RedisCache(url, AnalysisSettings())
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("query", ["ssl_cert_reqs=none", "ssl_check_hostname=false", "ssl_check_hostname=0"])
def test_an_address_that_turns_verification_off_is_refused(query):
    with pytest.raises(SettingsError, match="always verified"):
        RedisCache(f"rediss://127.0.0.1?{query}", AnalysisSettings())


async def test_the_cache_in_memory_drops_what_was_used_longest_ago():
    cache, [finding] = MemoryCache(entries=2), FOUND.values()
    await cache.put("one", {"a": finding, "b": finding})
    await cache.get("one", ["a"])
    await cache.put("one", {"c": finding})
    assert list(await cache.get("one", ["a", "b", "c"])) == ["a", "c"]


def test_a_second_worker_is_answered_from_what_the_first_cached(rig, redis):
    redis.client().flushall()
    rig.create(partitions=1)
    for hits in (0, len(TEXTS)):
        rig.feed(review(f"r{number}", text) for number, text in enumerate(TEXTS))
        worker = rig.start_worker("--redis", redis.url)
        rig.wait_done()
        assert worker.metric("opinionstream_cache_hits_total") == hits
        worker.stop()
    answers = [(event["id"], str(event["aspects"])) for event in rig.events()]
    assert (len(answers), len(set(answers))) == (2 * len(TEXTS), len(TEXTS))


def test_a_redis_that_is_away_at_the_start_is_named_and_done_without(rig):
    address = f"127.0.0.1:{free_port()}"
    rig.create().feed(rig.mixed(20))
    worker = rig.start_worker("--redis", f"redis://:secret@{address}")
    assert rig.finish().inputs == 20
    assert any(address in line and "--redis" in line for line in worker.log.splitlines())
    assert "secret" not in worker.log
