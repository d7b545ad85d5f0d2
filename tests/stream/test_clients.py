"""Kafka's and Triton's clients, against servers that only misbehave."""

import asyncio
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.conn import AIOKafkaConnection
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import calc_crc32c

from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.analysis.triton import TritonInference
from opinionstream.errors import UnavailableError
from opinionstream.stream.connection import explained
from opinionstream.stream.producer import Limits, _close, open_producer
from opinionstream.stream.settings import KafkaSettings
from opinionstream.stream.topics import open_admin


@pytest.fixture
def silent():
    """A server that takes connections and reads nothing."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


async def test_a_producer_that_closes_drops_what_a_hung_broker_has_not_taken(silent):
    producer, connection = AIOKafkaProducer(), AIOKafkaConnection(*silent.getsockname())
    connection._do_version_lookup = lambda: asyncio.sleep(0)
    _, writer = await connection.connect()
    producer.client._conns[0, 0] = connection
    writer.write(bytes(2**25))
    assert writer.transport.get_write_buffer_size()
    await _close(producer)
    assert (writer.transport.get_write_buffer_size(), connection.connected()) == (0, False)


@pytest.mark.parametrize("open_client", [open_admin, lambda kafka: open_producer(kafka, Limits(kafka, ["events"]))])
async def test_a_silent_broker_is_given_up_at_our_limit(silent, open_client, monkeypatch):
    monkeypatch.setattr("opinionstream.stream.settings._REQUEST_MS", 50)
    kafka = KafkaSettings(f"127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(UnavailableError, match="KafkaConnectionError"), explained():
        await asyncio.wait_for(open_client(kafka).__aenter__(), 30)  # aiokafka's own limit is 40 s


def test_a_transaction_marker_that_compaction_has_emptied_is_passed():
    body = struct.pack(">hiqqqhii", 0x30, 0, -1, 0, 7, 0, -1, 0)  # transactional and control, with no records
    batch = struct.pack(">qiibI", 5, len(body) + 9, 0, 2, calc_crc32c(body)) + body
    records = PartitionRecords(TopicPartition("t", 0), MemoryRecords(batch), [], 5, None, None, True, READ_COMMITTED)
    assert (list(records), records.next_fetch_offset) == ([], 6)


async def test_a_new_channel_to_triton_has_a_connection_of_its_own():
    peers = set()

    def refuse(_request, context):
        peers.add(context.peer())
        context.abort(grpc.StatusCode.UNAVAILABLE, "Not now")

    handlers = {"ModelInfer": grpc.unary_unary_rpc_method_handler(refuse)}
    service = grpc.method_handlers_generic_handler("inference.GRPCInferenceService", handlers)
    server = grpc.server(ThreadPoolExecutor(1), [service])
    settings = AnalysisSettings(triton=f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    channels = TritonInference(settings), TritonInference(settings)
    try:
        for channel in channels:
            with pytest.raises(UnavailableError, match="Not now"):
                await channel.infer(np.zeros((1, 8), np.int32))
    finally:
        for channel in channels:
            await channel.close()
        server.stop(0)
    assert len(peers) == 2
