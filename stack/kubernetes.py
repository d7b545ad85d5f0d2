"""A real Kubernetes control plane. It checks, stores and rolls out objects; with no node, no pod runs."""

import contextlib
import secrets
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from stack import programs
from stack.certificates import Certificates
from stack.errors import StackError
from stack.server import HOST, Server, free_port, responds

VERSION = "1.34.3"


def program(name: str) -> Path:
    return programs.conda(f"kubernetes-server={VERSION}", f"kubernetes-client={VERSION}") / name


@contextlib.contextmanager
def control_plane() -> Iterator["ApiServer"]:
    with _Etcd() as etcd, ApiServer(etcd) as api, _Controllers(api):
        yield api


class _Etcd(Server):
    def answers(self) -> bool:
        return responds(f"http://{self.address}/health")

    def _prepare(self) -> Sequence[str | Path]:
        peer = f"http://{HOST}:{free_port()}"
        return [
            programs.conda("etcd=3.4.16") / "etcd",
            *(f"--{flag}-client-urls=http://{self.address}" for flag in ("listen", "advertise")),
            *(f"--{flag}-peer-urls={peer}" for flag in ("listen", "initial-advertise")),
            f"--initial-cluster=default={peer}",
        ]


class ApiServer(Server):
    def __init__(self, etcd: Server) -> None:
        super().__init__()
        self._etcd = etcd
        self._certificates = Certificates(self.folder / "tls")
        self.kubeconfig = self.folder / "kubeconfig"

    def kubectl(self, *arguments: str | Path, given: str = "") -> str:
        """Run kubectl against this server alone, with warnings as errors, and return its standard output."""
        own = (f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}", "--warnings-as-errors")
        done = subprocess.run([program("kubectl"), *own, *arguments], input=given, capture_output=True, text=True)
        if done.returncode:
            raise StackError(done.stderr)
        return done.stdout

    def answers(self) -> bool:
        try:
            return self.kubectl("get", "--raw=/readyz") == "ok"
        except StackError:
            return False

    def _prepare(self) -> Sequence[str | Path]:
        token, key = secrets.token_hex(16), self._certificates.server_key
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        self.kubeconfig.write_text(
            "apiVersion: v1\nkind: Config\ncurrent-context: local\n"
            "contexts: [{name: local, context: {cluster: local, user: admin}}]\n"
            f"users: [{{name: admin, user: {{token: '{token}'}}}}]\n"
            f"clusters: [{{name: local, cluster: {{server: 'https://{self.address}', "
            f"certificate-authority: '{self._certificates.ca}'}}}}]\n"
        )
        return [
            program("kube-apiserver"),
            f"--etcd-servers=http://{self._etcd.address}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            "--endpoint-reconciler-type=none",  # any other refuses a loopback address
            f"--secure-port={self.port}",
            f"--tls-cert-file={self._certificates.server_cert}",
            f"--tls-private-key-file={key}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=local",
            f"--service-account-key-file={self._certificates.server_cert}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]


class _Controllers(Server):
    """Turn Deployments and Jobs into pods, which Pod Security then admits or refuses."""

    def __init__(self, api: ApiServer) -> None:
        super().__init__()
        self._api = api

    def answers(self) -> bool:
        return bool(self._api.kubectl("get", "serviceaccounts", "--output=name"))

    def _prepare(self) -> Sequence[str | Path]:
        return [
            program("kube-controller-manager"),
            f"--kubeconfig={self._api.kubeconfig}",
            "--controllers=deployment,replicaset,job,serviceaccount",
            "--leader-elect=false",
            "--secure-port=0",
        ]
