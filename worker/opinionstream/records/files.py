"""Files and standard input to outcomes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from opinionstream.records.messages import MessageReader
from opinionstream.records.record import Origin, Outcome
from opinionstream.records.settings import ReadSettings


def read_file(path: Path | str, settings: ReadSettings) -> Iterator[Outcome]:
    """One outcome for each row of a file, or of standard input for `-`. Raises InputError if none can be read."""
    reader = MessageReader(settings)
    with sys.stdin.buffer if str(path) == "-" else Path(path).open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield reader.read(line, source=Path(path).name, origin=Origin(line=number))
