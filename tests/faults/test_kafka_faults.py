"""The broker restarts or refuses, and its topics hold more than plain messages."""

import asyncio

import grpc
import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from tests.faults import verifier
from tests.faults.rig import Rig, message, review, wait_until


def test_workers_resume_by_themselves_after_the_broker_is_killed(kafka, triton, rig):
    with Rig(kafka, triton) as exact:
        workers = [rig.create().start_worker(), exact.create().start_worker("--exactly-once")]
        for each, worker in zip((rig, exact), workers, strict=True):
            worker.wait_ready()
            each.feed(each.mixed(3000))
        kafka.kill()
        try:
            for worker in workers:
                worker.wait_for_outage("kafka")
                assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
        finally:
            kafka.start()
        for each in (rig, exact):
            each.feed(each.mixed(500))
        assert rig.finish().inputs == 3500
        account = exact.finish()
        assert (account.inputs, account.repeats) == (3500, 0)
        for worker in workers:
            worker.wait_ready()


@pytest.mark.parametrize("options", [(), ("--exactly-once",)])
def test_nothing_is_committed_while_the_broker_refuses_a_write(rig, options):
    worker = rig.create().start_worker(*options).wait_ready()
    rig.configure(rig.aspects, max_message_bytes=100)
    rig.feed(review(f"r{number}", "The screen is great.") for number in range(200))
    wait_until(lambda: "max.message.bytes" in worker.get("/readyz")[1])
    assert rig.committed() == {}
    rig.configure(rig.aspects)
    account = rig.finish()
    assert account.inputs == 200
    assert account.repeats == 0 or not options


def test_every_codec_is_read_and_aborted_messages_are_not(rig):
    rig.create(partitions=1)
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        rig.feed(rig.mixed(50), compression_type=codec)

    async def transact():
        async with AIOKafkaProducer(bootstrap_servers=rig.kafka.address, transactional_id=rig.name) as producer:
            for end in (producer.abort_transaction, producer.commit_transaction, producer.abort_transaction):
                await producer.begin_transaction()
                for each in rig.mixed(20):
                    await producer.send(rig.topic, **each)
                await end()

    asyncio.run(transact())
    rig.start_worker()
    account = rig.finish()  # so the offset has also passed the aborted messages at the end
    assert (account.inputs, account.repeats) == (220, 0)


def test_a_compacted_topic_is_read_across_its_gaps(rig):
    rig.create(partitions=1, cleanup_policy="compact", segment_ms=100, min_cleanable_dirty_ratio=0.01)
    for hour in range(3):  # each rolls a segment, as the broker goes by the messages' own times
        rig.feed(review(f"r{n % 40}", "The price is fine.") | {"timestamp_ms": hour * 3_600_000} for n in range(200))
    wait_until(lambda: len(rig.read(rig.topic)) == 240, pause=0.3)
    rig.start_worker()
    account = rig.finish()
    assert (account.inputs, account.repeats) == (240, 0)


def test_a_backlog_that_retention_takes_during_an_outage_is_reported(rig, proxy):
    worker = rig.create(partitions=1).start_worker("--triton", proxy.address).wait_ready()
    proxy.fault = lambda tokens: (grpc.StatusCode.UNAVAILABLE, "Socket closed")
    rig.feed(review(f"r{number}", "The price is fine.") for number in range(10))
    rig.admin(lambda admin: admin.delete_records({TopicPartition(rig.topic, 0): RecordsToDelete(4)}))
    wait_until(lambda: f"Kafka deleted {rig.topic}[0] from offset 0 to 4" in worker.log)
    proxy.fault = lambda tokens: None
    rig.wait_done()
    assert {event["origin"]["offset"] for event in rig.events()} >= set(range(4, 10))


def test_a_header_name_that_cannot_be_unpacked_stops_the_worker_at_its_place(rig, monkeypatch):
    class Latin1(str):
        def encode(self, _encoding):
            return super().encode("latin-1")

    for module in ("producer", "message_accumulator"):  # the compiled builder takes only a plain str
        monkeypatch.setattr(f"aiokafka.producer.{module}.DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy)
    rig.create(partitions=1).feed([review("r1", "Fine."), review("r2", "Fine.", "events", (Latin1("café"), b""))])
    assert f"offset 1 of {rig.topic}[0] has a header" in rig.start_worker().last_words()
    assert rig.committed() == {}


def test_the_verifier_notices_loss_and_false_dead_letters(rig):
    rig.create().feed([review("r1", "Fine."), review("r2", "Fine.", "nothing"), message("r3", b"{", "nothing")])
    worker = rig.start_worker()
    rig.wait_done()
    worker.stop()
    rig.feed([review("late", "Fine.")])
    faults = asyncio.run(verifier.verify(rig.kafka.address, rig.topic, rig.name)).faults
    assert [sum(word in fault for fault in faults) for word in ("lost", "should give", "wrong dead")] == [2, 2, 1]
