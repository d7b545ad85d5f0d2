import json

import pytest

from opinionstream.records.files import read_file
from opinionstream.records.messages import MessageReader
from opinionstream.records.record import Origin
from opinionstream.records.settings import ReadSettings


@pytest.fixture(scope="session")
def read():
    """Reads one message: bytes as they are, anything else as JSON. Other keywords are settings."""

    def read(value, *, key=None, headers=(), offset=0, timestamp_ms=None, **settings):
        data = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
        origin = Origin(partition=0, offset=offset)
        reader = MessageReader(ReadSettings(**settings))
        return reader.read(data, key=key, headers=headers, source="topic", origin=origin, timestamp_ms=timestamp_ms)

    return read


@pytest.fixture
def read_saved(tmp_path):
    """Saves a file and reads all of it. Keywords are settings."""

    def read_saved(name, content, **settings):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_file(path, ReadSettings(**settings)))

    return read_saved
