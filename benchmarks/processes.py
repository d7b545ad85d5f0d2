"""Runs commands as users would, and reads what they cost from Linux."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

OPINIONSTREAM = Path(sys.executable).with_name("opinionstream")
PEERS = Path(__file__).with_name("peers")


class Cost(NamedTuple):
    cpu: float  # seconds
    wall: float
    megabytes: float  # at the peak
    output: bytes


def cost(*command: object) -> Cost:
    with tempfile.TemporaryFile() as output:
        start, megabytes = time.perf_counter(), 0.0
        process = subprocess.Popen(list(map(str, command)), stdout=output)
        # The peak that wait4 reports can be the parent's, from before the command replaced it.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            megabytes = peak_megabytes(process.pid) or megabytes
            time.sleep(0.01)
        wall, (_, status, usage) = time.perf_counter() - start, ended
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return Cost(usage.ru_utime + usage.ru_stime, wall, megabytes, output.read())


@contextmanager
def started(*command: object) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    """0 for a process that has ended."""
    return sum(int(value.split()[0]) for value in _values(Path(f"/proc/{pid}/status"), "VmHWM")) * 1024 / 1e6


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    flags = [name for name in ("avx2", "avx512_vnni", "amx_int8") if name in " ".join(_values(info, "flags")).split()]
    return (
        f"{next(iter(_values(info, 'model name')), 'CPU')} ({', '.join(flags)}), {len(os.sched_getaffinity(0))} cores"
    )


def _values(path: Path, key: str) -> list[str]:
    return [line.partition(":")[2].strip() for line in path.read_text().splitlines() if line.startswith(key)]
