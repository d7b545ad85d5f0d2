"""The Dockerfile and the Compose file, as far as they can be checked without a Docker engine."""

import json
import re
import sys
import sysconfig
from pathlib import Path

import click
import pytest

from opinionstream.cli.main import main
from stack import programs
from tests.deployment.manifests import OVERLAYS, ROOT, templates

DOCKERFILE = (ROOT / "Dockerfile").read_text()
TARGETS = re.findall(r"^FROM .* AS (\S+)$", DOCKERFILE, re.MULTILINE)
PYTORCH_OF_TRITON = {"25.12": "2.10"}


def test_hadolint_finds_nothing():
    hadolint = Path(sysconfig.get_path("scripts"), "hadolint")
    assert programs.call(hadolint, "--failure-threshold=style", ROOT / "Dockerfile") == ""


def test_what_the_dockerfile_copies_exists_and_is_not_ignored():
    kept = re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copies = [
        line.split()[1:-1] for line in DOCKERFILE.splitlines() if line.startswith("COPY") and "--from" not in line
    ]
    sources = [Path(word) for words in copies for word in words if not word.startswith("--")]
    assert sources
    assert [source for source in sources if not (ROOT / source).exists() or source.parts[0] not in kept] == []


def test_the_manifests_use_the_dockerfiles_targets_at_this_version():
    version = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)[1]
    images = {pod["spec"]["containers"][0]["image"] for overlay in OVERLAYS for pod in templates(overlay).values()}
    ours = {image.split("/")[-1] for image in images if "opinionstream" in image}
    assert ours == {f"opinionstream-{target}:{version}" for target in {"worker", "embedded", "triton"} & set(TARGETS)}


def test_the_pytorch_of_tritons_image_reads_the_models_and_gives_the_same_answers():
    version = PYTORCH_OF_TRITON[re.search(r"tritonserver:([\d.]+)", DOCKERFILE)[1]]
    older = programs.conda(f"pytorch=={version}.0[build=cpu_generic*]", "python=3.11") / "python"
    script = Path(__file__).with_name("run_graphs.py")
    theirs, ours = (
        json.loads(programs.call(python, "-IW", "ignore", script, ROOT / "model_repo").splitlines()[-1])
        for python in (older, sys.executable)
    )
    assert theirs["torch"].startswith(f"{version}.")
    assert theirs["outputs"] == pytest.approx(ours["outputs"], abs=1e-3)


def test_compose_accepts_its_file_and_opinionstream_accepts_the_commands_in_it():
    compose = programs.conda("docker-compose=5.5.1") / "docker-compose"
    config = programs.call(
        *(compose, "--file", ROOT / "compose.yaml", "config", "--format=json"), env={"OPINIONSTREAM_TOKEN": "x" * 12}
    )
    services = json.loads(config)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    ours = [service for service in services if "build" in service]
    assert len(ours) == 3
    for service in ours:
        assert service["build"]["target"] in TARGETS
        name, *arguments = (__file__ if word == "/opt/sample.jsonl" else word for word in service["command"])
        assert (
            main.get_command(click.Context(main), name).make_context(name, arguments).params["brokers"] == "kafka:9092"
        )
