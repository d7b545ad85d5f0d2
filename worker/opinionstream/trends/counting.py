"""The rules that keep the counts true: which events are one record, which replace one, and which remove one.

A record's two events come on two topics, so either may run far ahead, and both may be repeated. The outcome of
these rules does not depend on how the two are interleaved.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Struct

from opinionstream.events import Aspect, AspectEvent, DeletedEvent, Sentence, Sentiment, SubjectivityEvent
from opinionstream.records.record import Origin
from opinionstream.trends.settings import DAY

StoredEvent = AspectEvent | SubjectivityEvent | DeletedEvent

_LARGEST_RATING = 1e9
_CALENDAR = (-62_135_596_800 + DAY, 253_402_300_799)  # the years 1 to 9999
_EARLIEST, _FURTHEST_AHEAD = 3652 * DAY, 366 * DAY  # 1980; a time outside these is a placeholder or a wrong clock
_UNIQUE_ID = 15  # characters; a platform's ids are this long, and an export's own numbers are not


class Row(Struct, kw_only=True, gc=False):
    """A row of the `records` table."""

    seq: int = 0  # 0 until stored
    id_hash: int
    slot_hash: int
    fingerprint: int
    repost_hash: int | None
    record_id: str
    source: str
    origin: Origin
    subject: str | None
    mentioned: list[str]
    time: int | None
    time_source: str | None
    stored_at: int
    rating: float | None
    repost_of: str | None
    attributes: dict[str, Any]
    model: str
    text: str
    skipped: str | None
    aspects: list[Aspect] | None = None
    sentences: list[Sentence] | None = None
    polarity: Sentiment | None = None


class Removal(Struct, kw_only=True, gc=False):
    """A row of the `removals` table."""

    id_hash: int
    record_id: str
    source: str
    origin: Origin
    time: int | None
    stored_at: int
    fingerprint: int | None = None


def is_storable(event: StoredEvent) -> bool:
    """Whether its numbers fit the table. The worker's always do, but anything can be written to a topic."""
    if not all(0 <= (place or 0) < 2**63 for place in msgspec.structs.astuple(event.origin)):
        return False
    if isinstance(event, AspectEvent):
        size = len(event.text)
        return all(
            0 <= a.start <= a.end <= size and 0 <= a.sentence <= size and 0 <= a.confidence <= 1 for a in event.aspects
        )
    if isinstance(event, SubjectivityEvent):
        return all(
            0 <= s.start <= s.end <= len(event.text)
            and 0 <= s.subjectivity_confidence <= 1
            and 0 <= s.polarity_confidence <= 1
            for s in event.sentences
        )
    return True


def to_change(event: StoredEvent, now: int) -> Row | Removal:
    moment = event.time.replace(tzinfo=event.time.tzinfo or UTC) if event.time else None
    # One record of 1970 or 2099 would flatten every chart, so it is shown among those without a time.
    time = seconds(moment) if moment and _EARLIEST <= seconds(moment) <= now + _FURTHEST_AHEAD else None
    if isinstance(event, DeletedEvent):
        return Removal(
            id_hash=_hash(event.record_id),
            record_id=event.record_id,
            source=event.source,
            origin=event.origin,
            time=time,
            stored_at=now,
        )
    own_time = f"{seconds(moment)}.{moment.microsecond}" if moment and event.time_source == "record" else ""
    row = Row(
        id_hash=_hash(event.record_id),
        slot_hash=_hash(own_time, event.record_id),
        fingerprint=_hash(own_time, event.record_id, event.text),
        repost_hash=None if event.repost_of in (None, event.record_id) else _hash(event.repost_of or ""),
        record_id=event.record_id,
        source=event.source,
        origin=event.origin,
        subject=event.subject or None,
        mentioned=event.mentioned,
        time=time,
        time_source=event.time_source,
        stored_at=now,
        rating=float(event.rating) if event.rating is not None and abs(event.rating) < _LARGEST_RATING else None,
        repost_of=event.repost_of,
        attributes=event.attributes,
        model=event.model,
        text=event.text,
        skipped=event.skipped or None,
    )
    if isinstance(event, AspectEvent):
        row.aspects = event.aspects
    else:
        row.sentences, row.polarity = event.sentences, event.polarity
    return row


def seconds(moment: datetime) -> int:
    return int(moment.timestamp() // 1)


def moment(time: int) -> datetime:
    """The period before a very long one may begin outside the calendar."""
    return datetime.fromtimestamp(min(max(time, _CALENDAR[0]), _CALENDAR[1]), UTC)


class Ledger:
    """Applies changes to the stored rows that they may touch, and tells what to write."""

    def __init__(self, rows: Iterable[Row], removals: Iterable[Removal]) -> None:
        self._rows: dict[str, dict[int, Row]] = defaultdict(dict)  # by record id, then fingerprint
        self._removals: dict[str, list[Removal]] = defaultdict(list)
        for row in rows:
            self._rows[row.record_id][row.fingerprint] = row
        for removal in removals:
            self._removals[removal.record_id].append(removal)
        self.dropped: list[Row] = []  # stored rows to delete
        self.new_removals: list[Removal] = []

    @property
    def new_rows(self) -> list[Row]:
        return [row for rows in self._rows.values() for row in rows.values() if not row.seq]

    def apply(self, change: Row | Removal) -> None:
        if isinstance(change, Row):
            self._put(change)
            return
        self._remember(change)
        for row in list(self._rows[change.record_id].values()):
            if _removes(change, row):
                self._drop(row)

    def _put(self, row: Row) -> None:
        if any(_removes(removal, row) for removal in self._removals.get(row.record_id, ())):
            return
        rows = self._rows[row.record_id]
        if (same := rows.get(row.fingerprint)) is not None:
            _inherit(row, same)
            self._drop(same)
        for other in [other for other in rows.values() if _are_versions(row, other)]:
            loser = row if _is_earlier(row, other) else other
            self._remember(
                Removal(
                    id_hash=loser.id_hash,
                    record_id=loser.record_id,
                    source=loser.source,
                    origin=loser.origin,
                    time=loser.time,
                    stored_at=row.stored_at,
                    fingerprint=loser.fingerprint,
                )
            )
            if loser is row:
                return
            self._drop(other)
        rows[row.fingerprint] = row

    def _drop(self, row: Row) -> None:
        del self._rows[row.record_id][row.fingerprint]
        if row.seq:
            self.dropped.append(row)

    def _remember(self, removal: Removal) -> None:
        known = self._removals[removal.record_id]
        key = (removal.source, removal.origin, removal.fingerprint)
        if not any((other.source, other.origin, other.fingerprint) == key for other in known):
            known.append(removal)
            self.new_removals.append(removal)


def _inherit(row: Row, same: Row) -> None:
    """Keep what an earlier event of the same record knew."""
    if row.aspects is None:
        row.aspects = same.aspects
    if row.sentences is None:
        row.sentences, row.polarity = same.sentences, same.polarity
    if row.source == same.source and (_distance(row.origin, same.origin) or 0) < 0:
        row.origin = same.origin
    # Sending an undated record again must not move it to today.
    if same.time is not None and (row.time is None or same.time < row.time):
        row.time, row.time_source = same.time, same.time_source
    row.stored_at = same.stored_at


def _are_versions(row: Row, other: Row) -> bool:
    same_slot = (row.source, row.slot_hash, row.subject) == (other.source, other.slot_hash, other.subject)
    return same_slot and _is_editable(row) and _is_editable(other)


def _is_editable(row: Row) -> bool:
    """On a topic, only a file's row that `send` put there has no time at all. Its number may be another file's too."""
    is_numbered_row = row.time_source is None and row.record_id.isdigit() and len(row.record_id) < _UNIQUE_ID
    return row.origin.offset is not None and not is_numbered_row


def _is_earlier(row: Row, other: Row) -> bool:
    """Offsets in two partitions cannot be compared. There Kafka's time decides, else the order of arrival."""
    if (distance := _distance(row.origin, other.origin)) is not None:
        return distance < 0
    return row.time is not None and other.time is not None and row.time < other.time


def _removes(removal: Removal, row: Row) -> bool:
    # A stream saved day by day has a record in one file and its delete notice in another.
    spans_files = row.origin.offset is None and removal.origin.offset is None and len(row.record_id) >= _UNIQUE_ID
    if removal.source != row.source and not spans_files:
        return False
    distance = _distance(row.origin, removal.origin)
    if removal.fingerprint is not None:
        return removal.fingerprint == row.fingerprint and distance is not None and distance <= 0
    if distance is not None and row.origin.offset is not None:
        return distance < 0
    # In another partition, or in a file that may list its newest first, a notice can come before its record.
    if row.time_source == "record" and row.time is not None and removal.time is not None:
        return row.time <= removal.time
    return True


def _distance(origin: Origin, other: Origin) -> int | None:
    """How far `origin` lies after `other`, if they are in one partition."""
    if origin.offset is None or other.offset is None or origin.partition != other.partition:
        return None
    return origin.offset - other.offset


def _hash(*parts: str) -> int:
    """Part of the store's format."""
    return int.from_bytes(blake2b(msgspec.json.encode(parts), digest_size=8).digest(), "big", signed=True)
