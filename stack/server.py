"""What the local servers share: a port, a data folder, and a process that never outlives its parent."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from stack.errors import StackError

HOST = "127.0.0.1"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # a user's proxy cannot reach loopback
_START_SECONDS = 240
_STOP_SECONDS = 30

# Waits on a pipe from the parent. A line means "stand down"; the end of the pipe means that the parent died.
# Its arguments are the process group, the data folder and, if there is any, how the names of the litter begin.
_WATCHDOG = 'read -r line || { kill -s KILL -- "-$1"; rm -rf -- "$2"; [ -z "$3" ] || rm -f -- "$3"*; }'

_handed_out: set[int] = set()


def free_port() -> int:
    """A port below the range of outgoing connections, so that none takes it while its server is stopped."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        if port not in _handed_out and _is_free(port):
            _handed_out.add(port)
            return port


def responds(url: str) -> bool:
    """Whether a GET succeeds."""
    try:
        DIRECT.open(url, timeout=5).close()
    except OSError:
        return False
    return True


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


class Server(ABC):
    """`stop()` keeps the port and the data for the next `start()`. `close()`, or leaving `with`, deletes the data."""

    def __init__(self, port: int | None = None) -> None:
        self.name = type(self).__name__
        self.port = port or free_port()
        self._temporary = tempfile.TemporaryDirectory(prefix=f"opinionstream-{self.name.lower()}-")
        self.folder = Path(self._temporary.name)
        self.log = self.folder / "server.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def _prepare(self) -> Sequence[str | Path]:
        """Fetch the program, write its settings, and give its command line."""

    @abstractmethod
    def answers(self) -> bool:
        """Whether the server is ready for clients now."""

    def _environment(self) -> Mapping[str, str]:
        return {}

    def _litter(self) -> Path | None:
        """How the paths begin of the files that a killed server leaves outside `folder`."""
        return None

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        """The server's own process, for SIGSTOP and the like. It leads a group that holds its children."""
        if self._process is None:
            raise StackError(f"{self.name} is not running.")
        return self._process.pid

    def start(self, *, wait: bool = True) -> Self:
        """Start the server, unless it runs already."""
        if not self.running:
            self.kill()
            if not _is_free(self.port):
                raise StackError(f"{self.name} cannot start: another program listens on {self.address}.")
            self._launch(self._prepare())
        if wait:
            self.wait()
        return self

    def wait(self) -> None:
        """Return once the server answers."""
        deadline = time.monotonic() + _START_SECONDS
        while not self.answers():
            if not self.running or time.monotonic() > deadline:
                fault = f"did not answer in {_START_SECONDS} s" if self.running else "stopped"
                self.kill()
                raise StackError(f"{self.name} {fault}. The end of its log:\n{self.log_tail()}")
            time.sleep(0.1)

    def stop(self) -> None:
        """Shut down in good order."""
        if self._process is not None and self.running:
            self._signal_group(signal.SIGCONT)
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
        self.kill()

    def kill(self) -> None:
        """Crash: SIGKILL for the server and its children."""
        if self._process is None or self._watchdog is None:
            return
        self._signal_group(signal.SIGKILL)
        self._process.wait()
        self._watchdog.communicate(b"\n")
        self._process = self._watchdog = None
        if litter := self._litter():
            for file in litter.parent.glob(f"{litter.name}*"):
                file.unlink(missing_ok=True)

    def restart(self) -> None:
        self.stop()
        self.start()

    def close(self) -> None:
        self.kill()
        self._temporary.cleanup()

    def log_tail(self) -> str:
        return self.log.read_text(errors="replace")[-4000:]

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _launch(self, command: Sequence[str | Path]) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**os.environ, **self._environment()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "watchdog", str(self.pid), self.folder, self._litter() or ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of the Ctrl-C or the kill that ends the parent's group
        )

    def _signal_group(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(self.pid, number)
