"""Input at and past the limits, in a process whose memory and CPU time are capped."""

import gzip
import json
import subprocess
import sys

import pytest

from opinionstream.records.limits import MAX_MESSAGE_BYTES, MAX_TEXT_CHARACTERS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

_UNDER_CAPS = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[2]) << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from opinionstream.analysis.language import is_foreign
from opinionstream.records.files import read_file
from opinionstream.records.record import Record
from opinionstream.records.settings import ReadSettings
for outcome in read_file(sys.argv[1], ReadSettings(subjects=Path("subjects.toml"))):
    if isinstance(outcome, Record):
        is_foreign(outcome.text)
    print(getattr(outcome, "code", "record"))
"""


@pytest.fixture
def read_capped(tmp_path):
    def read_capped(name, content, megabytes=250):
        (tmp_path / name).write_bytes(content)
        (tmp_path / "subjects.toml").write_text('Acme = ["a b"]')
        command = [sys.executable, "-c", _UNDER_CAPS, name, str(megabytes)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout.split()

    return read_capped


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("a.jsonl.gz", b'{"text": "', b'"}\n{"text": "b"}'), ("a.csv.gz", b'id,text\n1,"', b'"\n2,b')],
    ids=["jsonl", "csv"],
)
def test_a_row_larger_than_memory_is_refused_and_the_next_is_read(read_capped, name, before, after):
    content = gzip.compress(before) + gzip.compress(b"a" * 2**20) * 260 + gzip.compress(after)
    assert read_capped(name, content) == ["too-large", "record"]


def test_the_longest_text_of_one_repeated_unit_takes_no_quadratic_time(read_capped):
    units = ["a", "a.", "@a", "a@", "www.", "<a x=", "[[ASIN:a ", "&", " ", "😍", "漢", "\u0301\u0316", "\u0f73"]
    texts = [(unit * MAX_TEXT_CHARACTERS)[:MAX_TEXT_CHARACTERS] for unit in units]
    content = "\n".join(json.dumps({"asin": "B1", "overall": 1, "text": text}) for text in texts)
    assert read_capped("a.jsonl", content.encode()) == ["record"] * len(units)


def test_the_largest_messages_of_the_smallest_parts_fit_in_memory(read_capped):
    size = MAX_MESSAGE_BYTES - 100
    lines = [b'{"text": "a", "x": [' + b"{}," * (size // 3) + b"NaN]}", b"[" * size, b'{"id": ' + b"1" * size + b"}"]
    assert read_capped("a.jsonl", b"\n".join(lines), megabytes=750) == ["record", "too-deep", "bad-json"]
