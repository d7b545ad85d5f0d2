"""Where the public data comes from: a pinned address and checksum for each file."""

import hashlib
import json
import urllib.request
from pathlib import Path

from opinionstream.errors import InputError

_PINS = Path(__file__).with_name("files.json")


class DataFiles:
    """A folder of data files. With `download`, a missing file is fetched into it."""

    def __init__(self, folder: Path, *, download: bool, pins: Path = _PINS) -> None:
        self._folder, self._download = folder, download
        self._pins: dict[str, dict[str, str]] = json.loads(pins.read_bytes())

    def read(self, name: str) -> str:
        path, pin = self._folder / name, self._pins[name]
        fetch = self._download and not path.exists()
        source = pin["url"] if fetch else str(path)
        try:
            if fetch:
                with urllib.request.urlopen(source, timeout=60) as response:
                    content: bytes = response.read()
            else:
                content = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {source} ({error}). --data-dir names a folder that holds {name}.") from error
        if hashlib.sha256(content).hexdigest() != pin["sha256"]:
            raise InputError(f"{source} is not the pinned version of {name}: its checksum differs.")
        if fetch:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(path.name + ".part")
            partial.write_bytes(content)
            partial.replace(path)
        return content.decode()
