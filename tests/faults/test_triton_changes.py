"""A Triton of its own, behind TLS, that is killed, frozen and given new weights while a worker runs."""

import json
import shutil

import msgspec
import pytest

import stack
from opinionstream.analysis.tokens import Tokenizer
from opinionstream_train.export.repository import read_repository, write_repository
from stack.triton import SHIPPED_MODELS
from tests.faults.rig import Rig, command, message, new_reviews, review, wait_until
from tests.faults.scenarios import down, hung
from tests.trends.sites import Process

MODELS = ("encoder", "aifi", "ntn")
PRAISE = "The screen is great."


@pytest.fixture(scope="module")
def own_triton(tmp_path_factory):
    models = shutil.copytree(SHIPPED_MODELS, tmp_path_factory.mktemp("served") / "models")
    with stack.Triton(models=models, control="explicit", secured=True, threads=1) as server:
        yield server


@pytest.fixture
def rig(kafka, own_triton):
    with Rig(kafka, own_triton) as rig:
        yield rig


@pytest.fixture
def network(own_triton):
    """The shipped network, for a test to change and export to the server."""
    yield read_repository(SHIPPED_MODELS)
    shutil.copytree(SHIPPED_MODELS, own_triton.models, dirs_exist_ok=True, copy_function=shutil.copyfile)
    own_triton.load(*MODELS)


def wait_for_obstacle(worker, words):
    wait_until(lambda: words in worker.get("/readyz")[1])


def test_a_killed_or_frozen_triton_is_waited_for_in_the_group(rig):
    worker = rig.create().start_worker("--session-seconds", 3).wait_ready()
    for number, fault in enumerate((down, hung)):
        committed = rig.committed()
        with fault(rig.triton):
            rig.feed(new_reviews(range(50 * number, 50 * number + 50)))
            worker.wait_for_outage("inference")
            assert (worker.get("/readyz")[0], worker.get("/healthz")[0], rig.committed()) == (503, 200, committed)
        rig.wait_done()
        worker.wait_ready()
    assert (rig.verify().repeats, rig.read(rig.dead_letters)) == (0, [])
    assert worker.metric("opinionstream_assignments_total") == 1


def test_each_event_and_cache_entry_names_the_weights_that_gave_it(rig, redis, network):
    network.ntn.polarity.bias.data[0] += 1000  # the new weights find every sentence certainly negative
    write_repository(network, rig.triton.models)
    redis.client().flushall()
    worker = rig.create(partitions=1).start_worker("--redis", redis.url)

    def feed(start):  # a cached sentence among new ones
        rig.feed([review(f"r{start}", PRAISE), *new_reviews(range(start, start + 20))])

    feed(0)
    rig.wait_done()
    before = rig.committed()
    rig.triton.load("ntn")
    feed(100)
    wait_for_obstacle(worker, "different exports")
    assert sum(rig.committed().values()) <= before[0] + 1  # at most the cached sentence
    rig.triton.load("encoder", "aifi")
    feed(200)
    old, new = rig.finish().models

    def is_new(sentence):
        return (sentence["polarity"], sentence["polarity_confidence"]) == ("negative", 1.0)

    events = [json.loads(event.value) for event in rig.read(f"{rig.name}.subjectivity")]
    praised = {(event["model"], is_new(event["sentences"][0])) for event in events if event["text"] == PRAISE}
    assert praised == {(old, False), (new, True)}
    assert all(is_new(event["sentences"][0]) for event in events if event["model"] == new)
    with redis.client() as client:
        negative = {
            model: [msgspec.msgpack.decode(value[4:])[0] for value in client.mget(client.keys(f"*:{model}:*"))]
            for model in (old, new)
        }
    assert (len(negative[old]), min(negative[old]) < 0.5, negative[new]) == (21, True, [1.0] * 41)


def test_a_worker_holds_back_from_weights_that_need_another_tokenizer(rig, network):
    worker = rig.create().start_worker().wait_ready()
    definition = json.loads(network.tokenizer.definition)
    words = definition["model"]["vocab"]
    words["great"], words["terrible"] = words["terrible"], words["great"]
    network.tokenizer = Tokenizer(json.dumps(definition))
    write_repository(network, rig.triton.models)
    rig.triton.load(*MODELS)
    rig.feed([review("r1", PRAISE)])
    wait_for_obstacle(worker, "--models")
    worker.stop()
    assert (rig.committed(), rig.events()) == ({}, [])
    rig.start_worker("--models", rig.triton.models)
    assert rig.finish().inputs == 1


def test_every_command_verifies_tritons_certificate(rig):
    rig.create().feed([message("r1", {"id": "r1", "zzz": PRAISE}, "dead-letter")])
    rig.start_worker()
    rig.finish()
    triton, trust = ("--triton", rig.triton.address), ("--triton-ca", rig.triton.certificates.ca)
    kafka = "--brokers", rig.kafka.address, "--output-prefix", rig.name, "--text-field", "zzz"
    commands = [("analyze", "-"), ("check", "--topics", rig.topic, *kafka), ("dead-letters", "--replay", *kafka)]
    for start in [*commands, ("run", *kafka)]:
        refused = command(*start, *triton, "--triton-tls", stdin='{"text": "Fine."}')
        assert refused.returncode == 1
        [line] = refused.stderr.splitlines() or refused.stdout.splitlines()[-1:]
        assert "--triton-ca" in line
    for start in commands:
        assert command(*start, *triton, *trust, stdin='{"text": "Fine."}').returncode == 0
    assert "--triton-tls" in command("analyze", "-", *triton, stdin='{"text": "Fine."}').stderr


def test_the_dashboard_analyses_a_file_with_a_secured_triton_and_redis(own_triton, tmp_path):
    (tmp_path / "reviews.jsonl").write_text(json.dumps({"id": "r1", "text": PRAISE}))
    with stack.Redis(secured=True) as redis, redis.client() as client:
        (tmp_path / "password").write_text(redis.password)
        options = ["--redis", redis.url, "--redis-password-file", "password", "--redis-ca", redis.certificates.ca]
        options += ["--triton", own_triton.address, "--triton-ca", own_triton.certificates.ca]
        with Process(tmp_path, "reviews.jsonl", *options) as dashboard:
            wait_until(lambda: dashboard.summary()["state"] == "done")
            assert (dashboard.summary()["records"], len(client.keys())) == (1, 1)
