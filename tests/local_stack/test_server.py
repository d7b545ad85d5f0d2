"""Starting and stopping, shown mostly on Redis because it starts at once."""

import ctypes.util
import os
import platform
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis

import stack
from stack import programs
from stack.server import HOST

ROOT = Path(__file__).parents[2]


def test_a_restart_keeps_the_port_the_data_and_the_password_even_of_a_frozen_server():
    with stack.Redis(secured=True) as server:
        server.client().set("key", "kept")
        os.kill(server.pid, signal.SIGSTOP)
        server.restart()
        assert server.client().get("key") == b"kept"
        with pytest.raises(redis.AuthenticationError):
            redis.from_url(server.url, ssl_ca_certs=str(server.certificates.ca)).ping()
    assert not server.answers()
    assert not server.folder.exists()


def test_a_port_in_use_is_named():
    server = stack.Redis()
    with (
        socket.create_server((HOST, server.port)),
        pytest.raises(stack.StackError, match=f"another program listens on {server.address}"),
    ):
        server.__enter__()


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_command_says_ready_and_leaves_nothing_behind(ending, status):
    port = stack.free_port()
    command = [sys.executable, "-m", "stack", "redis", f"--redis-port={port}"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as parent:
        log, last_line = Path(parent.stdout.readline().split("log: ")[1].strip()), parent.stdout.readline()
        answered = stack.Redis(port).answers()
        parent.send_signal(ending)
    assert "ready" in last_line
    assert answered
    assert parent.returncode == status
    deadline = time.monotonic() + 60
    while log.exists() or stack.Redis(port).answers():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_unsupported_platform_is_named(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.raises(stack.StackError, match=r"Triton cannot run here: .*this is Darwin"):
        stack.Triton().__enter__()


def test_a_python_without_its_shared_library_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sysconfig.get_config_vars(), "LIBDIR", str(tmp_path))
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)
    with pytest.raises(stack.StackError, match=r"Triton cannot run here: .*install libpython3"):
        stack.Triton().__enter__()


def test_a_program_is_fetched_once_by_many_callers_and_again_after_a_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    builds = []

    def build(folder):
        builds.append(list(folder.iterdir()))
        (folder / "program").touch()
        time.sleep(0.05)
        if len(builds) == 1:
            raise stack.StackError("cut off")

    with pytest.raises(stack.StackError):
        programs.cached("program", 1, build)
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: programs.cached("program", 1, build), range(4)))
    assert len(folders) == 1
    assert builds == [[], []]
