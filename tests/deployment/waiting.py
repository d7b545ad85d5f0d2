import time


def eventually(check, describe=str, seconds=180):
    """Poll until `check()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.2)
    return result
