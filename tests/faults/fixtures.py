"""Shared by the tests of the stream and the fault suite."""

import pytest

from tests.faults.proxy import FaultyTriton
from tests.faults.rig import Rig


@pytest.fixture
def rig(kafka, triton):
    with Rig(kafka, triton) as rig:
        yield rig


@pytest.fixture
def proxy(triton):
    with FaultyTriton(triton) as proxy:
        yield proxy
