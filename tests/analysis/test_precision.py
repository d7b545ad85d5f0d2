import os

import pytest

from opinionstream.analysis.precision import allowed_cores


@pytest.mark.parametrize(("quota", "limit"), [("max 100000", 10**6), ("50000 100000", 1), ("150000 100000", 2)])
def test_a_containers_limit_bounds_the_cores(tmp_path, quota, limit):
    (tmp_path / "cpu.max").write_text(quota)
    assert allowed_cores(tmp_path / "cpu.max") == min(limit, len(os.sched_getaffinity(0)))
