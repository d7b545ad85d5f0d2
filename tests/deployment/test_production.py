"""The production overlay's containers, run from their manifests, with a real Prometheus watching."""

import asyncio
import itertools
import json
import math
import re
import time
import uuid
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from redis import AuthenticationError, Redis

import stack
from opinionstream_train.export.repository import read_repository, write_repository
from stack.prometheus import Prometheus
from stack.server import DIRECT
from tests.deployment.manifests import K8S, ROOT, of_kind, write_rules
from tests.deployment.pods import Pod, TritonPod, summary
from tests.deployment.waiting import eventually

OVERLAY = "overlays/production"
PASSWORDS = {"dashboard": "a-token-for-production", "redis": "a \"password\" with $HOME, \\ and 'quotes'"}

_numbers = itertools.count()


def with_other_weights(shipped, folder):
    """What fine-tuning does, less the training: read a repository, change its weights, and write another."""
    network = read_repository(shipped)
    next(network.aifi.parameters()).data.mul_(1.01)
    write_repository(network, folder)
    return folder


@pytest.fixture(scope="module")
def system(kafka, worker_image, tmp_path_factory):
    (shipped,) = worker_image.parent.glob("lib/*/site-packages/opinionstream/model_repo")
    name, ca = uuid.uuid4().hex, kafka.certificates.ca.read_text()
    secrets = {"passwords": PASSWORDS, "kafka": {"username": kafka.USER, "password": kafka.password, "ca.crt": ca}}
    own_names = {f"OPINIONSTREAM_{setting}": name for setting in ("TOPICS", "GROUP", "OUTPUT_PREFIX")}
    with ExitStack() as running:

        def own(server):
            return running.enter_context(closing(server))

        triton = own(TritonPod(OVERLAY, shipped)).start(wait=False)
        tuned = own(TritonPod(OVERLAY, with_other_weights(shipped, tmp_path_factory.mktemp("tuned"))))
        redis = own(Pod(OVERLAY, "redis", stack.redis.program().parent, secrets)).start()
        local = {
            "kafka.example.com:9093": kafka.sasl_address,
            "redis:6379": redis.address,
            "triton:8001": f"ipv4:{triton.address},{tuned.address}",  # as a headless Service resolves
        }
        worker, trends = (
            own(Pod(OVERLAY, pod, worker_image, secrets, local, own_names)) for pod in ("worker", "trends")
        )
        jobs = {"opinionstream-worker": [worker.address], "opinionstream-triton": [triton.metrics_address]}
        rules = write_rules(tmp_path_factory.mktemp("rules"))
        prometheus = own(Prometheus(jobs, {"namespace": "opinionstream"}, rules)).start()
        asyncio.run(produce(kafka, name, [review()]))
        triton.wait()
        worker.start()
        trends.start()
        yield SimpleNamespace(
            topic=name, triton=triton, tuned=tuned, redis=redis, worker=worker, trends=trends, prometheus=prometheus
        )


def review():
    """One that no cache holds."""
    number = next(_numbers)
    return json.dumps(
        {"id": number, "text": f"The screen of unit {number} is bright but its battery is poor."}
    ).encode()


async def produce(kafka, topic, values):
    async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
        for value in values:
            await producer.send_and_wait(topic, value)


async def model_of_next_event(kafka, topic):
    value = review()
    await produce(kafka, topic, [value])
    async with AIOKafkaConsumer(
        f"{topic}.aspect-sentiment", bootstrap_servers=kafka.address, auto_offset_reset="earliest"
    ) as consumer:
        async for message in consumer:
            if message.key.decode() == str(json.loads(value)["id"]):
                return json.loads(message.value)["model"]
    return None


def test_every_probe_answers_and_a_record_reaches_the_dashboard(system):
    for pod in (system.triton, system.redis, system.worker, system.trends):
        assert set(pod.probes().values()) == {True}, pod.log_tail()
    eventually(lambda: summary(system.trends, PASSWORDS["dashboard"])["mentions"], system.worker.log_tail)


def test_check_passes_inside_a_worker(system):
    done = system.worker.execute("opinionstream", "check")
    assert done.returncode == 0, done.stdout + done.stderr
    assert {"kafka", "triton", "redis"} <= set(re.findall(r"^ok +(\w+):", done.stdout, re.MULTILINE))


def test_redis_has_its_password_but_not_on_its_command_line(system):
    eventually(Redis("127.0.0.1", system.redis.port, password=PASSWORDS["redis"]).dbsize)
    with pytest.raises(AuthenticationError):
        Redis("127.0.0.1", system.redis.port).dbsize()
    assert not any(PASSWORDS["redis"] in word for word in system.redis.command())


def test_every_query_of_grafana_and_keda_gives_numbers(system, kafka):
    dashboard = json.loads((K8S / "monitoring" / "grafana.json").read_text())
    queries = {
        target["expr"].replace("$namespace", "opinionstream").replace("$__rate_interval", "5m")
        for panel in dashboard["panels"]
        for target in panel["targets"]
    }
    queries.add(of_kind(OVERLAY, "ScaledObject")["triton"]["spec"]["triggers"][0]["metadata"]["query"])

    def all_answered():
        asyncio.run(produce(kafka, system.topic, [review(), b'{"cut off', review()]))
        time.sleep(1)
        queries.difference_update([each for each in queries if any(map(math.isfinite, system.prometheus.values(each)))])
        return not queries

    eventually(all_answered, lambda: str(queries), seconds=90)
    assert system.prometheus.get("label/namespace/values") == ["opinionstream"]
    series = json.dumps(system.prometheus.get("series", **{"match[]": '{job="opinionstream-worker"}'}))
    assert "negative" in series
    assert not re.search("screen|battery|cut off", series)


def test_the_manual_lists_the_metrics_that_the_worker_has(system):
    with DIRECT.open(f"http://{system.worker.address}/metrics") as answer:
        served = re.findall(r"^# TYPE (opinionstream_\w+)", answer.read().decode(), re.MULTILINE)
    listed = re.findall(r"^\| `(opinionstream_\w+)`", (ROOT / "docs" / "deployment.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(served)


def test_the_alerts_read_metrics_that_the_worker_has(system):
    def missing():
        return used - set(system.prometheus.get("label/__name__/values"))

    (group,) = system.prometheus.get("rules")["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"opinionstream_\w+", rule["query"])}
    assert len(used) > 5
    eventually(lambda: not missing(), missing, seconds=60)
    assert [rule["name"] for rule in group["rules"] if rule["health"] == "err"] == []


async def test_tuned_weights_roll_out_and_back_under_a_running_worker(system, kafka):
    async def wait_for_model(is_wanted):
        async with asyncio.timeout(120):
            while not is_wanted(model := await model_of_next_event(kafka, system.topic)):
                pass
        return model

    worker = system.worker.pid
    shipped = await model_of_next_event(kafka, system.topic)
    system.tuned.start()
    tuned = await wait_for_model(lambda model: model != shipped)
    await wait_for_model(lambda model: model == shipped)  # requests spread over both replicas
    system.triton.stop()
    assert [await model_of_next_event(kafka, system.topic) for _ in range(3)] == [tuned] * 3
    system.triton.start()
    system.tuned.kill()  # a replica may also go without notice
    assert [await model_of_next_event(kafka, system.topic) for _ in range(3)] == [shipped] * 3
    assert system.worker.running
    assert system.worker.pid == worker


def test_without_triton_a_worker_is_alive_but_not_ready_and_stops_within_its_grace_period(system, kafka):
    system.triton.kill()
    eventually(lambda: not system.worker.probe("readiness"))
    assert system.worker.probe("liveness")
    for pod in (system.worker, system.trends):
        assert pod.terminate() == 0, pod.log_tail()
    logs = system.worker.log.read_text() + system.trends.log.read_text()
    assert not any(secret in logs for secret in (*PASSWORDS.values(), kafka.password))
    assert all("level" in json.loads(line) for line in system.worker.log.read_text().splitlines())
