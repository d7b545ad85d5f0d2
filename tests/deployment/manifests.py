"""The objects in k8s/, as Kustomize renders them."""

import functools
from pathlib import Path

import yaml

from stack import kubernetes, programs

ROOT = Path(__file__).parents[2]
K8S = ROOT / "k8s"
OVERLAYS = ["base", *sorted(f"overlays/{folder.name}" for folder in (K8S / "overlays").iterdir())]


@functools.cache
def render(overlay):
    return list(yaml.safe_load_all(programs.call(kubernetes.program("kubectl"), "kustomize", K8S / overlay)))


def of_kind(overlay, *kinds):
    return {each["metadata"]["name"]: each for each in render(overlay) if each["kind"] in kinds}


def templates(overlay):
    """The pod template of each Deployment and Job, by name."""
    return {name: each["spec"]["template"] for name, each in of_kind(overlay, "Deployment", "Job").items()}


def write_rules(folder):
    """The alerts as a plain rule file."""
    file = folder / "rules.yaml"
    file.write_text(yaml.safe_dump(of_kind("monitoring", "PrometheusRule")["opinionstream"]["spec"]))
    return file
