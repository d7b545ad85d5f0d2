"""Files and standard input to outcomes."""

import io
import pickle
import re
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import IO, Any

from opinionstream.errors import InputError
from opinionstream.records.binary_files import parquet_rows, workbook_rows
from opinionstream.records.date_orders import DateColumn
from opinionstream.records.json_rows import json_values
from opinionstream.records.limits import Refusal
from opinionstream.records.mapping import Mapper
from opinionstream.records.payloads import parse
from opinionstream.records.record import Deletion, Origin, Outcome
from opinionstream.records.settings import ReadSettings
from opinionstream.records.sources import Source, check, lines
from opinionstream.records.tables import Delimited, records

Row = tuple[int, Any]  # the line, and a decoded value or the Refusal of it

_BINARY_READERS = {b"PK\x03\x04": workbook_rows, b"PAR1": parquet_rows}
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file: save it as xlsx or CSV",
    b"Obj\x01": "an Avro file: convert it to JSON Lines or Parquet",
    b"%PDF-": "a PDF: save its texts as plain text or CSV",
    b"```": "inside a Markdown fence: remove its first and last line",
    b"<?xml": "XML: convert it to JSON Lines or CSV",
    b"<html": "a web page: open it in a spreadsheet, and save it as xlsx or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz: unpack it, or use gzip",
    b"BZh9": "compressed with bzip2: unpack it, or use gzip",
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_ARRAY = re.compile(r'\s*+\[\s*+(?:[{"]|\]?\s*+$)')
_INDENTED = re.compile(r'\s*+\{(?:[^\r\n]*+(?<!\})[\r\n]++[ \t]++["{]|[ \t]*+[\r\n]++")')
_X_ARCHIVE = re.compile(r"window\.YTD\.[\w.]++ = ")  # tweets.js is a JSON array after this
_JSON = re.compile(r'\s*+\{\s*+["}]')


def read_file(
    path: Path | str, settings: ReadSettings, progress: Callable[[int], object] | None = None
) -> Iterator[Outcome]:
    """One outcome for each row of a file, or of standard input for `-`. `progress` gets the size of each read.

    Raises InputError if the file as a whole, or the rest of it, cannot be read.
    """
    source = Source(path, settings.encoding)
    with closing(_Ranks()) as ranks:
        mapper = Mapper(settings, ranks.next_rank)
        try:
            rows = _rows(source, settings, mapper, progress)
            for line, value in _with_date_order(rows, source, settings, mapper):
                yield _outcome(value, mapper, source.name, Origin(line=line))
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"cannot read {source.name}: {getattr(error, 'strerror', None) or error}") from error
        except UnicodeError as error:
            raise InputError(f"cannot decode {source.name}: name its encoding with --encoding") from error


def _outcome(value: Any, mapper: Mapper, source: str, origin: Origin) -> Outcome:
    try:
        if isinstance(value, Refusal):
            return value.at(source, origin)
        outcome = mapper.read(value, source, origin)
        if isinstance(outcome, Deletion) and not outcome.record_id:
            raise Refusal("no-id", "the deletion has no id: check --id-field", "--id-field")
    except Refusal as refusal:
        return refusal.at(source, origin)
    return outcome


def _rows(
    source: Source, settings: ReadSettings, mapper: Mapper, progress: Callable[[int], object] | None = None
) -> Iterator[Row]:
    """The content tells the format. The name only settles what the content leaves open."""
    with source.open(progress) as stream:
        magic = stream.peek()[:8]
        for start, what in _NOT_READ.items():
            if magic.startswith(start):
                raise InputError(f"{source.name} is {what}")
        if read_binary := _BINARY_READERS.get(magic[:4]):
            with _seekable(stream, source) as file:
                yield from read_binary(file, settings, source.name)
            return
        head, text = source.text(stream)
        if head.count("\0") > len(head) // 8 + 2:
            raise source.not_text()
        if source.suffix == ".json" and head.startswith(("//", "/*", "#")):
            raise InputError(f"{source.name} starts with a comment, which JSON does not allow: remove it")
        if script := _X_ARCHIVE.match(head):
            head = head.removeprefix(text.read(script.end()))
        is_json = _JSON.match(head) or source.suffix in (".json", *_LINES_SUFFIXES)
        if _INDENTED.match(head) or (_ARRAY.match(head) and (source.suffix not in _LINES_SUFFIXES or "{" in head[:9])):
            yield from _parsed(json_values(text, source.name), mapper, parse)
        elif not is_json and (table := Delimited.find(head, settings)) and _is_table(table, source):
            rows = table.rows(lines(text), source.name)
            yield from records(table.header, rows, settings, source.name, is_pipe=not source.can_reopen)
        else:
            is_prose = source.suffix == ".txt" and not is_json
            yield from _parsed(lines(text), mapper, str.strip if is_prose else parse)


def _is_table(table: Delimited, source: Source) -> bool:
    return table.is_evident or source.suffix in _TABLE_SUFFIXES


def _seekable(stream: io.BufferedReader, source: Source) -> IO[bytes]:
    """Both binary formats keep their index at the end, so a pipe or a gzipped file is copied first."""
    if source.can_reopen and isinstance(stream.raw, io.RawIOBase):
        return stream
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    shutil.copyfileobj(stream, copy)
    return copy


def _parsed(texts: Iterator[tuple[int, str]], mapper: Mapper, decode: Callable[[str], Any]) -> Iterator[Row]:
    for line, text in texts:
        if text.isspace():
            continue
        try:
            value = decode(check(text))
        except Refusal as refusal:
            value = refusal
        page = mapper.layouts.page(value)
        if page is None or not all(type(item) is dict for item in page):
            yield line, value
        else:
            yield from ((line, item) for item in page)


def _with_date_order(rows: Iterator[Row], source: Source, settings: ReadSettings, mapper: Mapper) -> Iterator[Row]:
    """Passes rows on, and sets the mapper's date order before the first date that depends on it."""
    column = DateColumn(source.name)
    for row in rows:
        if mapper.date_order is None and mapper.numeric_date(row[1]):
            if not source.can_reopen:
                yield from _held_until_decided(chain([row], rows), column, mapper)
                return
            for line, value in _rows(source, settings, mapper):
                if date := mapper.numeric_date(value):
                    column.add(line, date)
            mapper.date_order = column.order()
            if mapper.date_order is None:
                raise column.undecided()
        yield row


def _held_until_decided(rows: Iterator[Row], column: DateColumn, mapper: Mapper) -> Iterator[Row]:
    """A pipe can be read once and may never end, so its first telling dates decide. Rows before them wait on disk."""
    with tempfile.TemporaryFile() as held:
        count = 0
        while mapper.date_order is None:
            if (row := next(rows, None)) is None:
                raise column.undecided()
            pickle.dump(row, held)
            count += 1
            if date := mapper.numeric_date(row[1]):
                column.add(row[0], date)
                mapper.date_order = column.order()
        held.seek(0)
        yield from (pickle.load(held) for _ in range(count))
    for line, value in rows:
        if column.fits_year_first and (date := mapper.numeric_date(value)):
            column.add(line, date)
        yield line, value
    if column.fits_year_first and column.order() is None:  # the whole column casts doubt on its first dates
        raise column.undecided()


class _Ranks:
    """How many identical rows came before. SQLite's nameless database spills to disk, so memory stays flat."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE seen (content BLOB PRIMARY KEY, repeats INTEGER) WITHOUT ROWID")

    def next_rank(self, content: bytes, _origin: Origin) -> int:
        if self._database.execute("INSERT OR IGNORE INTO seen VALUES (?, 0)", (content,)).rowcount:
            return 0
        self._database.execute("UPDATE seen SET repeats = repeats + 1 WHERE content = ?", (content,))
        return int(self._database.execute("SELECT repeats FROM seen WHERE content = ?", (content,)).fetchone()[0])

    def close(self) -> None:
        self._database.close()
