"""A real Triton server, from NVIDIA's PyTriton wheel."""

import ctypes.util
import os
import platform
import shutil
import sys
import sysconfig
import urllib.error
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from opinionstream.analysis.precision import allowed_cores
from stack import programs
from stack.certificates import Certificates
from stack.errors import StackError
from stack.server import DIRECT, HOST, Server, free_port, responds

WHEEL = "nvidia-pytriton==0.7.0"  # holds Triton 2.51
SHIPPED_MODELS = Path(__file__).parent.parent / "model_repo"

_OLDEST_GLIBC = (2, 35)
_NEWEST_PYTHON = (3, 13)
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_WITHOUT_TRITON = "`python -m stack kafka redis` starts the rest, and without --triton the models run in-process."


class Triton(Server):
    """Serves a model repository by gRPC on `address`; `http_address` and `metrics_address` are the other two ports.

    - `precision`: "fastest", or a name such as "int8", calls `prepare` on each module that has it. None leaves the
      files as they are, as NVIDIA's back end does.
    - `control`: with "explicit" the server picks up changed files on `load()`.
    - `secured`: gRPC asks for TLS. Trust `certificates.ca`.
    - `threads`: torch's threads in each model. By default half the cores, since the three models work side by side.
    """

    def __init__(
        self,
        port: int | None = None,
        *,
        models: Path = SHIPPED_MODELS,
        precision: str | None = "fastest",
        control: Literal["none", "explicit"] = "none",
        secured: bool = False,
        threads: int | None = None,
    ) -> None:
        super().__init__(port)
        self.models = models.resolve()
        self.precision = precision
        self.control = control
        self.secured = secured
        self.threads = threads or max(1, allowed_cores() // 2)
        self.certificates = Certificates(self.folder / "tls")
        self.http_port, self.metrics_port = free_port(), free_port()
        self.http_address, self.metrics_address = f"{HOST}:{self.http_port}", f"{HOST}:{self.metrics_port}"

    def load(self, *names: str) -> None:
        """Read these models from disk again, in this order. Needs `control="explicit"`."""
        for name in names:
            try:
                DIRECT.open(f"http://{self.http_address}/v2/repository/models/{name}/load", data=b"").close()
            except urllib.error.HTTPError as error:
                raise StackError(f"Triton could not load {name}: {error.read().decode()}") from error

    def answers(self) -> bool:
        return responds(f"http://{self.http_address}/v2/health/ready")

    def _prepare(self) -> Sequence[str | Path]:
        flags: dict[str, object] = {
            "model-repository": self.models,
            "model-control-mode": self.control,
            "grpc-port": self.port,
            "http-port": self.http_port,
            "metrics-port": self.metrics_port,
            "http-thread-count": 2,
            "exit-timeout-secs": 5,
        }
        if self.control == "explicit":
            flags["load-model"] = "*"
        if self.secured:
            flags["grpc-use-ssl"] = "true"
            flags["grpc-server-cert"] = self.certificates.server_cert
            flags["grpc-server-key"] = self.certificates.server_key
        return [*self._program(), *(f"--{name}={value}" for name, value in flags.items())]

    def _program(self) -> list[str | Path]:
        """The server with the stand-in back end, on loopback."""
        home = _fetch() / "pytriton" / "tritonserver"
        backends = self.folder / "backends"
        if not backends.exists():
            (backends / "pytorch").mkdir(parents=True)
            (backends / "python").symlink_to(home / "backends" / "python")
            shutil.copy(Path(__file__).with_name("torchscript_backend.py"), backends / "pytorch" / "model.py")
        return [
            home / "bin" / "tritonserver",
            f"--backend-directory={backends}",
            f"--backend-config=python,shm-region-prefix-name={self.folder.name}",
            f"--backend-config=pytorch,shm-region-prefix-name={self.folder.name}",
            "--disable-auto-complete-config",  # it would import torch once more for each model
            *(f"--{service}-address={HOST}" for service in ("grpc", "http", "metrics")),
        ]

    def _environment(self) -> Mapping[str, str]:
        def first_in(variable: str, folder: str) -> str:
            return os.pathsep.join(filter(None, (folder, os.environ.get(variable))))

        return {
            # Each model runs in a process that embeds Python, and takes the packages of the first python3 on PATH.
            "PATH": first_in("PATH", sysconfig.get_path("scripts")),
            "LD_LIBRARY_PATH": first_in("LD_LIBRARY_PATH", sysconfig.get_config_var("LIBDIR")),
            # Those processes take turns, so the threads of an idle one must sleep and not spin.
            "OMP_WAIT_POLICY": "PASSIVE",
            "GOMP_SPINCOUNT": "0",
            "KMP_BLOCKTIME": "0",
            "OPENBLAS_NUM_THREADS": "1",
            "STACK_PRECISION": self.precision or "",
            "OMP_NUM_THREADS": str(self.threads),
        }

    def _litter(self) -> Path:
        return Path("/dev/shm") / self.folder.name


def obstacle() -> str | None:
    """Why this machine cannot run the wheel's server, if it cannot."""
    library, version = platform.libc_ver()
    if (platform.system(), platform.machine()) not in (("Linux", "x86_64"), ("Linux", "aarch64")):
        return f"NVIDIA builds it for Linux on x86-64 and Arm, and this is {platform.system()} on {platform.machine()}"
    if library != "glibc" or tuple(map(int, version.split(".")[:2])) < _OLDEST_GLIBC:
        return f"it needs glibc 2.35 or later, and this system has {f'{library} {version}'.strip() or 'no glibc'}"
    if sys.version_info[:2] > _NEWEST_PYTHON:
        return f"it needs Python 3.13 or older, and this is {_PYTHON}. Delete .venv, then `make PYTHON=python3.13 ...`"
    shared = Path(sysconfig.get_config_var("LIBDIR"), f"libpython{_PYTHON}.so.1.0")
    if not shared.exists() and not ctypes.util.find_library(f"python{_PYTHON}"):
        return f"it needs {shared.name}. On Debian, install libpython{_PYTHON}"
    return None


def _fetch() -> Path:
    if reason := obstacle():
        raise StackError(f"Triton cannot run here: {reason}. {_WITHOUT_TRITON}")

    def build(folder: Path) -> None:
        programs.call_uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", folder, WHEEL)
        home = folder / "pytriton" / "tritonserver"
        stub = shutil.copy(
            home / "python_backend_stubs" / _PYTHON / "triton_python_backend_stub", home / "backends" / "python"
        )
        for program in (Path(stub), home / "bin" / "tritonserver"):
            program.chmod(0o755)

    return programs.cached("triton", (WHEEL, _PYTHON), build)
