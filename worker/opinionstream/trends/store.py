"""The DuckDB file: its format, its one writer, retention and backup."""

import asyncio
import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

import duckdb
from duckdb import DuckDBPyConnection as Connection
from msgspec import Struct

from opinionstream.errors import OpinionstreamError, SettingsError
from opinionstream.trends import tables, tallies
from opinionstream.trends.counting import Ledger, Removal, Row, StoredEvent, to_change
from opinionstream.trends.settings import DAY
from opinionstream.trends.tables import among
from opinionstream.trends.themes import Themes

FORMAT = 1

T = TypeVar("T")

_log = logging.getLogger(__name__)
_STORAGE_VERSION = "v2.0.0"  # DuckDB's own format, pinned so that an upgrade of the library leaves a way back
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "storage_compatibility_version": _STORAGE_VERSION,
}
_READERS = 4
_EXPIRY_CHUNK = 20_000


class StoreError(OpinionstreamError):
    """A write failed, and none of it was kept."""


class Position(Struct):
    """The last message stored from a partition."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int


class Batch(Struct):
    """What is stored in one transaction."""

    events: Sequence[StoredEvent]
    positions: Sequence[Position] = ()
    unreadable: int = 0  # messages that were no events
    missed_until: int | None = None  # the topics had already lost messages from before this time


class Summary(Struct, frozen=True):
    version: int  # changes whenever a view may have
    records: int
    mentions: int
    unreadable: int
    history_starts: int | None


class Store:
    """Methods that write must run one at a time: from async code, pass them to `writing`."""

    def __init__(self, path: Path | None, themes: Themes, window: int = 3600, retention_days: int | None = None):
        self.path, self.themes, self.window, self.retention_days = path, themes, window, retention_days
        self._db = _connect(path)
        self._root = self._db.cursor()  # readers' cursors come from here, so they never wait for the writer
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(_READERS, "store-reader")
        self.summary = Summary(0, 0, 0, 0, None)
        try:
            self._check_format()
            self._clear_scratch()
            self.regroup(themes)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._writer.shutdown(cancel_futures=True)
        self._root.close()
        self._db.close()

    async def writing(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._writer, work, *arguments)

    async def reading(self, work: Callable[[Connection], T]) -> T:
        def run() -> T:
            with self.snapshot() as db:
                return work(db)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection on which every query sees the same state, whatever is being written."""
        with self._root.cursor() as db:
            db.begin()
            yield db

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            self._db.begin()
            try:
                yield self._db
            except BaseException:
                self._db.rollback()
                raise
            self._db.commit()
        except duckdb.Error as error:
            # Other errors' messages may quote the values that were being written.
            is_disk = isinstance(error, duckdb.OperationalError | duckdb.FatalException)
            cause = str(error).splitlines()[0] if is_disk else type(error).__name__
            raise StoreError(f"Cannot write to the store {self.path or 'in memory'}: {cause}") from error

    def add(self, batch: Batch) -> None:
        """Store events together with the positions that they were read up to."""
        now = int(time.time())
        changes = [to_change(event, now) for event in batch.events]
        if self.retention_days is not None:
            horizon = now - self.retention_days * DAY
            changes = [item for item in changes if isinstance(item, Removal) or (item.time or now) >= horizon]
        with self.transaction() as db:
            ledger = _open_ledger(db, changes)
            for change in changes:
                ledger.apply(change)
            added = ledger.new_rows
            self._replace(db, ledger.dropped, added, publish=bool(batch.positions))
            tables.insert(db, "removals", ledger.new_removals)
            _save_progress(db, batch, self.summary)
        self._count(ledger.dropped, added, batch)

    def expire(self) -> int:
        """Remove some of the records that are past the retention, and return how many."""
        if self.retention_days is None:
            return 0
        horizon = int(time.time()) - self.retention_days * DAY
        with self.transaction() as db:
            old = f"FROM records WHERE coalesce(time, stored_at) < {horizon} LIMIT {_EXPIRY_CHUNK}"
            rows = tables.select(db, Row, old)
            self._replace(db, rows, [], publish=False)
            # A replay can still bring an undated record, so its removal is kept for as long as the store is.
            db.execute(f"DELETE FROM removals WHERE stored_at < {horizon} AND fingerprint IS NOT NULL")
            db.execute(f"DELETE FROM alerts WHERE until < {horizon}; DELETE FROM surges WHERE time < {horizon}")
        if rows:
            self._count(rows, [])
        return len(rows)

    def regroup(self, themes: Themes) -> None:
        """Bring the tallies of all history into line with the themes. Until it ends, the views show the old ones."""
        with self.transaction() as db:
            if _meta(db, "tallies") != (wanted := f"{tallies.LAYOUT}:{themes.fingerprint}"):
                if _meta(db, "tallies"):
                    _log.info("The themes have changed: regrouping the stored records.")
                tallies.rebuild(db, themes)
                _set_meta(db, "tallies", wanted)
            if _meta(db, "window") != str(self.window):
                tallies.rescan(db)
                _set_meta(db, "window", self.window)
            records, mentions = tables.one(db, "SELECT count(*), coalesce(sum(mentions), 0) FROM facts")
            unreadable, starts = _meta(db, "unreadable"), _meta(db, "history_starts")
        self.themes = themes
        version = self.summary.version + 1
        self.summary = Summary(version, records, mentions, int(unreadable or 0), int(starts) if starts else None)

    def touch(self) -> None:
        """Tell the open pages that something other than the records has changed."""
        self._count([], [])

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        """A folder for a backup on its way out. It is beside the store, as /tmp may be too small."""
        return tempfile.TemporaryDirectory(prefix=self._scratch_prefix, dir=self.path.parent if self.path else None)

    def backup(self, target: Path) -> None:
        """Write a consistent copy to a new file. It may run beside the writer, and holds no trace of deleted text."""
        with self._root.cursor() as db:
            (name,) = tables.one(db, "SELECT current_database()")
            path, source = str(target).replace("'", "''"), name.replace('"', '""')
            db.execute(f"""ATTACH '{path}' AS "copy/backup" (STORAGE_VERSION '{_STORAGE_VERSION}')""")
            try:
                db.execute(f'BEGIN; COPY FROM DATABASE "{source}" TO "copy/backup"; COMMIT')
            finally:
                db.close()  # ends the transaction, if the copy failed
                self._root.cursor().execute('DETACH "copy/backup"')

    @property
    def _scratch_prefix(self) -> str:
        return f".{self.path.name if self.path else 'opinionstream'}.backup-"

    def _clear_scratch(self) -> None:
        """A process killed during a backup leaves a copy, from which no deletion would ever remove a text."""
        for folder in self.path.parent.iterdir() if self.path else ():
            if folder.name.startswith(self._scratch_prefix):
                shutil.rmtree(folder, ignore_errors=True)

    def _replace(self, db: Connection, dropped: Sequence[Row], added: Sequence[Row], *, publish: bool) -> None:
        if not dropped and not added:
            return
        last = int(_meta(db, "last_seq") or 0)
        for seq, row in enumerate(added, last + 1):
            row.seq = seq
        _set_meta(db, "last_seq", last := last + len(added) + 1)  # it also numbers the changes, so it always moves
        if dropped:
            db.execute(f"DELETE FROM records WHERE {among('seq', [row.seq for row in dropped])}")
        tables.insert(db, "records", added)
        tallies.update(db, dropped, added, self.themes, last, publish=publish)

    def _count(self, dropped: Sequence[Row], added: Sequence[Row], batch: Batch | None = None) -> None:
        before, batch = self.summary, batch or Batch(())
        self.summary = Summary(
            before.version + 1,
            before.records + len(added) - len(dropped),
            before.mentions + _mentions(added) - _mentions(dropped),
            before.unreadable + batch.unreadable,
            max(before.history_starts or 0, batch.missed_until or 0) or None,
        )

    def _check_format(self) -> None:
        with self.transaction() as db:
            names = db.execute("SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal").fetchall()
            if not names:
                db.execute(Path(__file__).with_name("schema.sql").read_text())
                _set_meta(db, "format", FORMAT)
            elif not {("meta", "key"), ("meta", "value")} <= set(names) or not _meta(db, "format"):
                raise SettingsError(f"--store {self.path} is a database of some other program. Choose another path.")
            elif (found := _meta(db, "format")) != str(FORMAT):
                raise SettingsError(
                    f"--store {self.path} has format {found}, and this version reads format {FORMAT}. "
                    "Use the version that wrote it, or give another path to rebuild from the topics."
                )


def _connect(path: Path | None) -> Connection:
    if path is None:
        return duckdb.connect(":memory:", config={**_CONFIG, "temp_directory": ""})
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and not path.stat().st_size:  # from mktemp, or a kill at the first start
            path.resolve().unlink()
        if path.exists():
            with path.open("rb") as file:
                # DuckDB would open a CSV or JSON file as a database in memory, and all that is stored would be lost.
                if file.read(12)[8:] != b"DUCK":
                    raise SettingsError(f"--store {path} exists and is no store. Choose another path.")
        return duckdb.connect(str(path.resolve()), config=_CONFIG)
    except (OSError, duckdb.Error) as error:
        cause = "another process is using it" if "lock" in str(error).lower().split() else str(error).splitlines()[0]
        raise SettingsError(f"Cannot open --store {path}: {cause}.") from error


def _open_ledger(db: Connection, changes: Sequence[Row | Removal]) -> Ledger:
    """A ledger over the stored rows and removals that the changes may touch."""
    rows = [change for change in changes if isinstance(change, Row)]
    lookups = {
        "fingerprint": {row.fingerprint for row in rows if row.origin.offset is None},
        "slot_hash": {row.slot_hash for row in rows if row.origin.offset is not None},
        "id_hash": {change.id_hash for change in changes if isinstance(change, Removal)},
    }
    seqs = {
        seq
        for column, hashes in lookups.items()
        if hashes
        for (seq,) in db.execute(f"SELECT seq FROM records WHERE {among(column, hashes)}").fetchall()
    }
    ids = among("id_hash", {change.id_hash for change in changes})
    return Ledger(tallies.read_rows(db, seqs), tables.select(db, Removal, f"FROM removals WHERE {ids}"))


def _save_progress(db: Connection, batch: Batch, before: Summary) -> None:
    if batch.positions:
        moved = {(position.topic, position.partition) for position in batch.positions}
        kept = [old for old in tables.select(db, Position, "FROM positions") if (old.topic, old.partition) not in moved]
        db.execute("DELETE FROM positions")
        tables.insert(db, "positions", [*kept, *batch.positions])
    if batch.unreadable:
        _set_meta(db, "unreadable", before.unreadable + batch.unreadable)
    if batch.missed_until:
        _set_meta(db, "history_starts", max(before.history_starts or 0, batch.missed_until))


def _mentions(rows: Sequence[Row]) -> int:
    return sum(len(row.aspects or ()) for row in rows)


def _meta(db: Connection, key: str) -> str | None:
    value: str | None = tables.one(db, "SELECT max(value) FROM meta WHERE key = ?", [key])[0]
    return value


def _set_meta(db: Connection, key: str, value: object) -> None:
    if tables.one(db, "UPDATE meta SET value = ? WHERE key = ?", [str(value), key]) == (0,):
        db.execute("INSERT INTO meta VALUES (?, ?)", [key, str(value)])
