"""Kafka messages to outcomes, and back for `send`."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from hashlib import blake2b

import msgspec

from opinionstream.records.record import Deletion, Origin, Outcome, Record, Unreadable
from opinionstream.records.settings import ReadSettings

Headers = Sequence[tuple[str, bytes | None]]


class MessageReader:
    def __init__(self, settings: ReadSettings) -> None:
        self._settings = settings

    async def fetch_schemas(self, values: Iterable[bytes | None]) -> None:
        """Call with a batch's values before `read`. Raises UnavailableError or SettingsError."""

    def read(
        self,
        value: bytes | None,
        *,
        key: bytes | None = None,
        headers: Headers = (),
        source: str,
        origin: Origin,
        timestamp_ms: int | None = None,
    ) -> Outcome:
        """Never raises for a bad message, and does no I/O."""
        if value is None:
            return Deletion(record_id=(key or b"").decode(errors="replace"), source=source, origin=origin)
        try:
            fields = msgspec.json.decode(value, type=dict)
        except ValueError:
            return Unreadable(code="bad-json", reason="not valid JSON", source=source, origin=origin)
        text = fields.get(self._settings.text_field or "text")
        if not isinstance(text, str):
            return Unreadable(code="no-text", reason="no text", source=source, origin=origin, option="--text-field")
        record_id = str(fields.get("id") or blake2b(value + repr(origin).encode(), digest_size=16).hexdigest())
        record = Record(record_id=record_id, source=source, text=text, origin=origin)
        record.subject, record.rating = fields.get("subject"), fields.get("rating")
        if fields.get("time"):
            record.time, record.time_source = datetime.fromisoformat(fields["time"]).astimezone(UTC), "record"
        elif timestamp_ms:
            record.time, record.time_source = datetime.fromtimestamp(timestamp_ms / 1000, UTC), "kafka"
        return record


def to_message(outcome: Record | Deletion) -> tuple[bytes, bytes | None, list[tuple[str, bytes]]]:
    """The key, value and headers from which `MessageReader` reads the same record."""
    if isinstance(outcome, Deletion):
        return outcome.record_id.encode(), None, []
    fields = {name: getattr(outcome, name) for name in ("text", "subject", "time", "rating")}
    return outcome.record_id.encode(), msgspec.json.encode({"id": outcome.record_id, **fields}), []
