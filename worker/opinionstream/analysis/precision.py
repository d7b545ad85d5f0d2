"""What this machine offers the models: its cores and its fastest number format."""

import math
import os
from pathlib import Path


def fastest_precision() -> str:
    import torch

    if torch.cuda.is_available():
        return "fp16"
    return "int8" if torch.cpu._is_avx2_supported() and torch.backends.mkldnn.is_available() else "fp32"


def allowed_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The cores that this process may use, a container's CPU limit included."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if quota_file.exists():
        quota, period = quota_file.read_text().split()
        if quota != "max":
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
