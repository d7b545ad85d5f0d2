"""Triton is away, short of memory, or fails on one record."""

import json
from itertools import cycle

import grpc
import pytest

from stack.triton import SHIPPED_MODELS
from tests.faults.rig import review

FAULTS = {
    "down": (grpc.StatusCode.UNAVAILABLE, "Socket closed"),
    "out of memory": (grpc.StatusCode.INTERNAL, "CUDA out of memory. Tried to allocate 2.00 GiB"),
    "failing on everything": (grpc.StatusCode.INTERNAL, "CUDA error: an illegal memory access was encountered"),
}


def token(word):
    return json.loads((SHIPPED_MODELS / "tokenizer.json").read_bytes())["model"]["vocab"][word]


def test_an_outage_is_waited_out_in_the_group_without_dead_letters(rig, proxy):
    worker = rig.create().start_worker("--triton", proxy.address).wait_ready()
    for name, fault in FAULTS.items():
        committed = rig.committed()
        proxy.fault = lambda tokens, fault=fault: fault
        rig.feed(review(f"r{number}", f"It was {name}.") for number in range(300))
        worker.wait_for_outage("inference")
        assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
        assert rig.committed() == committed
        proxy.fault = lambda tokens: None
        rig.wait_done()
        worker.wait_ready()
    assert rig.verify().repeats == 0
    assert worker.metric("opinionstream_assignments_total") == 1


@pytest.mark.parametrize("cause", ["CUDA out of memory.", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED"])
def test_a_record_is_not_blamed_for_memory_that_suffices_only_for_the_probe(rig, proxy, cause):
    worker = rig.create().start_worker("--triton", proxy.address).wait_ready()
    heavy = token("elephant")
    proxy.fault = lambda tokens: (grpc.StatusCode.INTERNAL, cause) if heavy in tokens else None
    rig.feed([review("r1", "The elephant is heavy.")])
    worker.wait_for_outage("inference")
    proxy.fault = lambda tokens: None
    assert rig.finish().inputs == 1


def test_a_record_is_not_blamed_for_a_broken_replica_that_takes_every_other_request(rig, proxy):
    worker = rig.create().start_worker("--triton", proxy.address).wait_ready()
    turns = cycle([FAULTS["failing on everything"], None])
    proxy.fault = lambda tokens: next(turns)
    rig.feed([review("r1", "The price is fine.")])
    assert rig.finish().inputs == 1
    assert worker.metric("opinionstream_dead_letters_total") == 0


def test_a_record_that_makes_analysis_fail_alone_becomes_a_dead_letter(rig, proxy):
    poison = token("poison")
    proxy.fault = lambda tokens: (grpc.StatusCode.INTERNAL, "index out of range") if poison in tokens else None
    rig.create(partitions=1).feed([*rig.mixed(70), review("bad", "This one is poison.", "dead-letter"), *rig.mixed(70)])
    worker = rig.start_worker("--triton", proxy.address)
    account = rig.finish()
    assert (account.inputs, account.repeats) == (141, 0)
    assert worker.metric("opinionstream_dead_letters_total", reason="analysis") == 1
    assert "poison" not in worker.log


def test_an_idle_worker_ends_when_triton_starts_to_deny_it(rig, proxy):
    worker = rig.create().start_worker("--triton", proxy.address).wait_ready()
    proxy.fault = lambda tokens: (grpc.StatusCode.PERMISSION_DENIED, "Not allowed")
    assert "denies access" in worker.last_words()
