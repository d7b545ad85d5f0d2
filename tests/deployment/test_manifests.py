"""Every overlay on a real API server, and what the objects must say about each other."""

import json
import re
import shutil

import pytest
import yaml

from stack import StackError, kubernetes
from tests.deployment.manifests import K8S, OVERLAYS, ROOT, of_kind, render, templates
from tests.deployment.waiting import eventually

# Their operators install the real definitions. These accept any fields.
CUSTOM_KINDS = {
    "keda.sh/v1alpha1": ["ScaledObject", "TriggerAuthentication"],
    "monitoring.coreos.com/v1": ["PodMonitor", "PrometheusRule"],
}


def definition(api_version, kind):
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def cluster():
    with kubernetes.control_plane() as api:
        definitions = [definition(version, kind) for version, kinds in CUSTOM_KINDS.items() for kind in kinds]
        api.kubectl("apply", "--filename=-", given=yaml.safe_dump_all(definitions))
        api.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd", "--all")
        yield api


def apply_own_overlay(cluster, folder, overlay, namespace, **more):
    """Apply an overlay as a user would adapt it, here into a namespace of its own."""
    shutil.copytree(K8S, folder / "k8s", dirs_exist_ok=True)
    kustomization = {"resources": [f"k8s/{overlay}"], "namespace": namespace, **more}
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))
    cluster.kubectl("apply", "--validate=strict", "--kustomize", folder)


def pods(cluster, namespace, name=None):
    selector = f"--selector=app.kubernetes.io/name{f'={name}' if name else ''}"
    return json.loads(cluster.kubectl("get", "pods", f"--namespace={namespace}", selector, "--output=json"))["items"]


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_an_overlay_applies_without_warnings_and_its_pods_are_admitted(cluster, overlay, tmp_path):
    namespace = overlay.split("/")[-1]
    apply_own_overlay(cluster, tmp_path, overlay, namespace)
    eventually(
        lambda: len(pods(cluster, namespace)) == len(templates(overlay)),
        lambda: cluster.kubectl("get", "events", f"--namespace={namespace}"),
    )
    with pytest.raises(StackError, match='violates PodSecurity "restricted'):
        cluster.kubectl("run", "unrestricted", "--image=none:1", f"--namespace={namespace}")


def test_a_new_triton_tag_rolls_out_and_back_without_a_gap_or_a_restart_of_the_workers(cluster, tmp_path):
    def running():
        return {pod["spec"]["containers"][0]["image"]: pod for pod in pods(cluster, "rollout", "triton")}

    def take_over(image, old=None):
        """Plays the kubelet. The old pod must stay until the new one has been ready a while, and then go."""
        pod = eventually(lambda: running().get(image))["metadata"]["name"]
        assert old is None or old in running()
        for_long = {"type": "Ready", "status": "True", "lastTransitionTime": "2000-01-01T00:00:00Z"}
        ready = json.dumps({"status": {"phase": "Running", "conditions": [for_long]}})
        cluster.kubectl("patch", "pod", pod, "--namespace=rollout", "--subresource=status", f"--patch={ready}")
        eventually(lambda: list(running()) == [image])

    shipped, tuned = templates("base")["triton"]["spec"]["containers"][0]["image"], "opinionstream-triton:tuned"
    apply_own_overlay(cluster, tmp_path, "base", "rollout")
    take_over(shipped)
    apply_own_overlay(
        cluster, tmp_path, "base", "rollout", images=[{"name": "opinionstream-triton", "newTag": "tuned"}]
    )
    take_over(tuned, old=shipped)
    cluster.kubectl("rollout", "undo", "deployment/triton", "--namespace=rollout")
    take_over(shipped, old=tuned)
    worker = cluster.kubectl(
        "get", "deployment/worker", "--namespace=rollout", "--output=jsonpath={.metadata.generation}"
    )
    assert worker == "1"


def test_the_manuals_own_overlay_changes_the_images_and_the_brokers(tmp_path):
    (example,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "deployment.md").read_text(), re.DOTALL)
    (folder := shutil.copytree(K8S, tmp_path / "k8s") / "overlays" / "mine").mkdir()
    (folder / "kustomization.yaml").write_text(example)
    for name in ("worker", "trends"):
        (container,) = templates(folder)[name]["spec"]["containers"]
        settings = of_kind(folder, "ConfigMap")[container["envFrom"][0]["configMapRef"]["name"]]["data"]
        assert container["image"].startswith("registry.example.com/")
        assert settings["OPINIONSTREAM_BROKERS"] == "kafka.streaming:9092"


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_pod_is_pinned_bounded_and_deaf_to_service_variables(overlay):
    for template in templates(overlay).values():
        assert template["spec"]["enableServiceLinks"] is False
        for container in template["spec"]["containers"]:
            assert re.search(r":\d+\.\d+\.\d+", container["image"])
            assert {"cpu", "memory"} <= set(container["resources"]["requests"])
            assert "memory" in container["resources"]["limits"]


def test_only_the_overlays_without_triton_lack_a_gpu():
    needs_gpu = {overlay for overlay in OVERLAYS if "nvidia.com/gpu" in json.dumps(render(overlay))}
    assert needs_gpu == {"base", "overlays/production"}


def test_triton_has_a_headless_service_so_that_requests_spread():
    assert of_kind("base", "Service")["triton"]["spec"]["clusterIP"] == "None"


def test_keda_watches_the_brokers_and_group_of_the_workers():
    overlay = "overlays/production"
    settings = {name: value for each in of_kind(overlay, "ConfigMap").values() for name, value in each["data"].items()}
    trigger = of_kind(overlay, "ScaledObject")["worker"]["spec"]["triggers"][0]["metadata"]
    assert trigger["bootstrapServers"] == settings["OPINIONSTREAM_BROKERS"]
    assert trigger["consumerGroup"] == settings["OPINIONSTREAM_GROUP"]
    assert "replicas" not in of_kind(overlay, "Deployment")["worker"]["spec"]


def selects(selector, labels):
    wanted = {key: [value] for key, value in selector.get("matchLabels", {}).items()}
    wanted |= {expression["key"]: expression["values"] for expression in selector.get("matchExpressions", [])}
    return all(labels.get(key) in values for key, values in wanted.items())


def passes(overlay, direction, pod, peer, port):
    """Whether the policies let `pod` talk with `peer`: another pod, or the name of another namespace."""
    labels = {name: template["metadata"]["labels"] for name, template in templates(overlay).items()}
    if pod not in labels:
        return True

    def is_peer(entry):
        if "podSelector" in entry:
            return peer in labels and selects(entry["podSelector"], labels[peer])
        return selects(entry["namespaceSelector"], {"kubernetes.io/metadata.name": peer})

    def allows(rule):
        peers, ports = rule.get("to", rule.get("from")), rule.get("ports")
        # A network plugin may ignore `endPort`, so this does too.
        return (not peers or any(map(is_peer, peers))) and (not ports or port in [each["port"] for each in ports])

    policies = [each["spec"] for each in of_kind(overlay, "NetworkPolicy").values()]
    own = [spec for spec in policies if direction in spec["policyTypes"] and selects(spec["podSelector"], labels[pod])]
    return not own or any(allows(rule) for spec in own for rule in spec.get(direction.lower(), []))


@pytest.mark.parametrize(
    ("overlay", "client", "server", "port", "expected"),
    [
        ("production", "worker", "triton", 8001, True),
        ("production", "worker", "redis", 6379, True),
        ("production", "worker", "elsewhere", 9093, True),
        ("production", "trends", "elsewhere", 9093, True),
        ("production", "worker", "kube-system", 53, True),
        ("production", "monitoring", "worker", 8080, True),
        ("production", "monitoring", "triton", 8002, True),
        ("production", "monitoring", "triton", 8001, False),
        ("production", "trends", "redis", 6379, False),
        ("production", "elsewhere", "trends", 8050, False),
        ("production", "triton", "elsewhere", 443, False),
        ("demo", "sample", "kafka", 9092, True),
        ("demo", "worker", "kafka", 9092, True),
        ("demo", "trends", "kafka", 9092, True),
        ("demo", "elsewhere", "kafka", 9092, False),
    ],
)
def test_the_network_policies_allow_only_what_is_needed(overlay, client, server, port, expected):
    overlay = f"overlays/{overlay}"
    assert (
        passes(overlay, "Egress", client, server, port) and passes(overlay, "Ingress", server, client, port)
    ) == expected
