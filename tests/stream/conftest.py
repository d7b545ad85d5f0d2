from tests.faults.fixtures import proxy, rig  # noqa: F401
