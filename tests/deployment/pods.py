"""Runs the container of a rendered Deployment or Job as a local process, in place of a kubelet."""

import json
import os
import re
import socket
import subprocess
import urllib.request

import stack
from stack.server import DIRECT, HOST
from tests.deployment.manifests import of_kind, templates


class Container:
    """Mixed into a `stack.Server`. The command and the environment are the manifest's, but for these changes:

    - its ports become free ones on loopback, and its volumes become folders;
    - each key of `local`, such as a Service's address, becomes that key's value.
    """

    def read(self, overlay, name, ports, secrets, local):
        self.spec = templates(overlay)[name]["spec"]
        (self.container,) = self.spec["containers"]
        self.ports = {port["name"]: ports[port["name"]] for port in self.container.get("ports", [])}
        self._overlay, self._secrets = overlay, secrets
        self._local = {
            "0.0.0.0": HOST,
            **{str(port["containerPort"]): str(ports[port["name"]]) for port in self.container.get("ports", [])},
            **{mount["mountPath"]: self._volume(mount["name"]) for mount in self.container.get("volumeMounts", [])},
            **local,
        }

    def localize(self, text):
        words = "|".join(map(re.escape, sorted(self._local, key=len, reverse=True)))
        return re.sub(words, lambda match: str(self._local[match[0]]), text)

    def command(self, entry_point=()):
        words = [*self.container.get("command", entry_point), *self.container.get("args", [])]
        return [self.localize(word) for word in words]

    def variables(self):
        maps = of_kind(self._overlay, "ConfigMap")
        variables = {}
        for source in self.container.get("envFrom", []):
            match source:
                case {"configMapRef": {"name": name}}:
                    variables |= maps[name]["data"]
                case {"secretRef": {"name": name, "optional": True}}:
                    variables |= self._secrets.get(name, {})
                case _:
                    raise NotImplementedError(source)
        for entry in self.container.get("env", []):
            match entry:
                case {"value": value}:
                    pass
                case {"valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}:
                    value = self._secrets[secret][key]
                case {"valueFrom": {"resourceFieldRef": {"resource": "requests.cpu"}}}:
                    cores = self.container["resources"]["requests"]["cpu"]
                    value = str(-(-int(cores[:-1]) // 1000)) if cores.endswith("m") else cores
                case _:
                    raise NotImplementedError(entry)
            variables[entry["name"]] = value
        return variables

    def probe(self, kind):
        probe = self.container[f"{kind}Probe"]
        try:
            if "tcpSocket" in probe:
                socket.create_connection((HOST, self.ports[probe["tcpSocket"]["port"]]), 10).close()
            else:
                url = f"http://{HOST}:{self.ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
                # A kubelet calls by the pod's address, and has no token.
                DIRECT.open(urllib.request.Request(url, headers={"Host": "pod.invalid"}), timeout=10).close()
        except OSError:
            return False
        return True

    def probes(self):
        return {key: self.probe(key.removesuffix("Probe")) for key in self.container if key.endswith("Probe")}

    def _volume(self, name):
        (folder := self.folder / "volumes" / name).mkdir(parents=True)
        (volume,) = (each for each in self.spec["volumes"] if each["name"] == name)
        if secret := volume.get("secret"):
            data = self._secrets[secret["secretName"]]
            for item in secret.get("items", [{"key": key, "path": key} for key in data]):
                (folder / item["path"]).write_text(data[item["key"]])
        return folder


class Pod(Container, stack.Server):
    """`programs` stands for the image: the folder that has its `opinionstream` or `redis-server`."""

    def __init__(self, overlay, name, programs, secrets, local=None, variables=None):
        super().__init__()
        self.name, self._programs, self._variables = name, programs, variables or {}
        self.read(overlay, name, dict.fromkeys(("http", "metrics", "redis"), self.port), secrets, local or {})

    def answers(self):
        return self.probe("readiness")

    def execute(self, *command):
        """As `kubectl exec` does."""
        variables = {**os.environ, **self._environment()}
        return subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)

    def exit_status(self, seconds):
        return self._process.wait(seconds)

    def terminate(self):
        self._process.terminate()
        return self.exit_status(self.spec["terminationGracePeriodSeconds"])

    def _prepare(self):
        return self.command(entry_point=["opinionstream"])

    def _environment(self):
        variables = {name: self.localize(value) for name, value in self.variables().items()}
        return {**variables, **self._variables, "PATH": f"{self._programs}{os.pathsep}{os.environ['PATH']}"}


class TritonPod(Container, stack.Triton):
    """Leaves the files as NVIDIA's back end does. `models` stands for the image's /models."""

    def __init__(self, overlay, models):
        super().__init__(precision=None, threads=1)
        ports = {"grpc": self.port, "http": self.http_port, "metrics": self.metrics_port}
        self.read(overlay, "triton", ports, {}, {"/models": models})

    def _prepare(self):
        program, *arguments = self.command()
        assert program == "tritonserver"
        return [*self._program(), *arguments, *(f"--{name}-port={port}" for name, port in self.ports.items())]


def summary(trends, token):
    request = urllib.request.Request(
        f"http://{trends.address}/api/summary", headers={"Authorization": f"Bearer {token}"}
    )
    with DIRECT.open(request) as answer:
        return json.load(answer)
