"""The demo overlay's containers, which include the CPU overlay's, run from their manifests."""

import json
import subprocess
import sys
import sysconfig
from contextlib import ExitStack, closing

import stack
from stack.server import HOST
from tests.deployment.manifests import ROOT, of_kind
from tests.deployment.pods import Pod, summary
from tests.deployment.waiting import eventually

OVERLAY = "overlays/demo"
SAMPLE = ROOT / "worker" / "opinionstream" / "sample" / "sample.jsonl"
SECRETS = {"passwords": {"dashboard": "a-token-for-the-demo", "redis": "a-password"}}


def broker():
    """With the properties that the apache/kafka image would make of the demo's variables."""
    kafka, controller = stack.Kafka(), f"{HOST}:{stack.free_port()}"
    (variables,) = (each["data"] for name, each in of_kind(OVERLAY, "ConfigMap").items() if name.startswith("broker"))
    for name, value in variables.items():
        if name not in ("KAFKA_HEAP_OPTS", "KAFKA_LOG_DIRS"):
            value = value.replace("kafka:9092", ":9092").replace(":9092", kafka.address)
            kafka.settings[name.removeprefix("KAFKA_").lower().replace("_", ".")] = value.replace(
                "localhost:9093", controller
            )
    return kafka


def test_the_sample_reaches_the_dashboard_and_the_example_consumer(worker_image):
    with ExitStack() as running:
        kafka = running.enter_context(broker())
        redis = running.enter_context(Pod(OVERLAY, "redis", stack.redis.program().parent, SECRETS))
        local = {"kafka:9092": kafka.address, "redis:6379": redis.address, "/opt/sample.jsonl": SAMPLE}
        images = {"sample": worker_image, "worker": sysconfig.get_path("scripts"), "trends": worker_image}
        job, worker, trends = (
            running.enter_context(closing(Pod(OVERLAY, name, image, SECRETS, local))).start(wait=False)
            for name, image in images.items()
        )
        assert job.exit_status(180) == 0, job.log_tail()
        for pod in (worker, trends):
            pod.wait()
            assert all(pod.probes().values())

        records = len(SAMPLE.read_bytes().splitlines())
        eventually(lambda: summary(trends, SECRETS["passwords"]["dashboard"])["records"] == records, worker.log_tail)

        command = [sys.executable, ROOT / "examples" / "consumer.py", kafka.address]
        consumer = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        running.callback(consumer.kill)
        complaint = json.loads(consumer.stdout.readline())
        sample = {str(record["id"]): record for record in map(json.loads, SAMPLE.read_bytes().splitlines())}
        assert sample[complaint["record"]]["subject"] == complaint["subject"]
        assert complaint["about"][:2] in sample[complaint["record"]]["text"].lower()


def test_make_run_shows_findings_and_ends_when_there_is_no_terminal():
    command = ["make", "--old-file=.venv/.installed", "run"]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"{len(SAMPLE.read_bytes().splitlines())} records mention" in done.stdout
    assert ": negative" in done.stdout
    assert len(done.stdout.splitlines()) < 90
