"""A file or standard input as a stream of bytes or of lines, with gzip undone."""

import codecs
import gzip
import io
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import IO, Any, cast

from opinionstream.errors import InputError
from opinionstream.records.limits import MAX_MESSAGE_BYTES, Refusal, too_large
from opinionstream.records.payloads import SURROGATE

HEAD_BYTES = 256 * 1024
_JSON = re.compile(rb'\s*+(?:\{|\[\s*+[{"])')  # its standard says UTF-8
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_MARK = "opinionstream.mark"

_log = logging.getLogger(__name__)
# `surrogateescape` gives up on half an emoji in UTF-16, which would cost the rest of the file.
codecs.register_error(_MARK, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


class _Counted(io.RawIOBase):
    def __init__(self, raw: Any, count: Callable[[int], object] | None) -> None:
        self._raw, self._count = raw, count

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self._raw.seekable())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._raw.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        size: int = self._raw.readinto(buffer)
        if self._count:
            self._count(size)
        return size


class Source:
    def __init__(self, path: Path | str, encoding: str | None) -> None:
        self._path = None if str(path) == "-" else Path(path)
        self._encoding = encoding
        # Bytes of a file's name that are not UTF-8 could not be written into an event.
        self.name = SURROGATE.sub("\ufffd", self._path.name) if self._path else "stdin"
        self.suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        self.can_reopen = self._path is not None and self._path.is_file()

    @contextmanager
    def open(self, count: Callable[[int], object] | None = None) -> Iterator[io.BufferedReader]:
        with ExitStack() as stack:
            if self._path:
                raw: Any = stack.enter_context(self._path.open("rb", buffering=0))
            else:  # Python aborts at exit if a thread still waits inside sys.stdin's own buffer
                raw = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
            stream = io.BufferedReader(cast(Any, _Counted(raw, count)), HEAD_BYTES)
            if stream.peek().startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(cast(Any, gzip.GzipFile(fileobj=stream)), HEAD_BYTES)
            yield stream

    def text(self, stream: io.BufferedReader) -> tuple[str, IO[str]]:
        """What has arrived so far, and all of the text. A byte that cannot be decoded becomes a surrogate."""
        head = stream.peek()
        self._encoding = self._encoding or ("utf-8" if _JSON.match(head) else self._detect(head))
        text = io.TextIOWrapper(stream, self._encoding, _MARK, newline="")
        return head.decode(self._encoding, "ignore"), text

    def _detect(self, head: bytes) -> str:
        """From the first line that is not ASCII, so that a damaged byte further down costs only its own row."""
        import chardet

        with self.open() if self.can_reopen else io.BytesIO(head) as file:
            line = next(filterfalse(bytes.isascii, iter(partial(file.readline, HEAD_BYTES), b"")), b"")
        found = chardet.detect(line, max_bytes=HEAD_BYTES, include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise self.not_text()
        if found == "Windows-1252":
            _log.warning("%s is not UTF-8, and is read as %s. --encoding names another.", self.name, found)
        return found

    def not_text(self) -> InputError:
        return InputError(f"{self.name} is binary, or text in an encoding that --encoding must name")


def lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    """Numbered lines. One past the limit is cut there, for `check` to refuse."""
    for number, line in enumerate(iter(partial(text.readline, MAX_MESSAGE_BYTES + 1), ""), 1):
        yield number, line.removeprefix("\ufeff")  # files that were joined keep their byte-order marks
        while len(line) > MAX_MESSAGE_BYTES and not line.endswith(("\n", "\r")):
            line = text.readline(MAX_MESSAGE_BYTES + 1)


def check(text: str) -> str:
    """Refuses a line or a row that is too large or was not decoded."""
    if len(text) > MAX_MESSAGE_BYTES:
        raise too_large("row, or the JSON value with all that it holds,")
    if not text.isascii() and SURROGATE.search(text):
        raise Refusal("bad-encoding", "the row is not in the file's encoding: name it with --encoding", "--encoding")
    return text
