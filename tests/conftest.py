"""Real servers that the whole run shares, each started by the first test that asks for it.

A test that stops or freezes one must leave it answering. Give topics and groups names of their own.
"""

import os

import pytest
from hypothesis import HealthCheck, settings

import stack

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process that a test starts would compile its imports again

settings.register_profile(
    "quick", max_examples=50, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=5000)  # --hypothesis-profile=long
settings.load_profile("quick")


@pytest.fixture(scope="session")
def kafka():
    """`kafka.address` is open to all. The same broker has the secured listeners."""
    with stack.Kafka(secured=True) as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with stack.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def triton():
    with stack.Triton() as server:
        yield server
