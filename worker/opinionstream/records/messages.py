"""Kafka messages to outcomes, and back for `send`."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Protocol
from uuid import UUID

import msgspec

from opinionstream.records.limits import (
    MAX_MESSAGE_BYTES,
    MAX_NAME_CHARACTERS,
    MAX_TEXT_CHARACTERS,
    Refusal,
    too_large,
)
from opinionstream.records.mapping import Mapper
from opinionstream.records.paths import Shape
from opinionstream.records.payloads import decode_text, parse
from opinionstream.records.record import Deletion, Origin, Outcome, Record
from opinionstream.records.settings import ReadSettings
from opinionstream.records.times import as_time
from opinionstream.records.values import as_id, as_name, as_rating

if TYPE_CHECKING:
    from opinionstream.records.registry import Registry

Headers = Sequence[tuple[str, bytes | None]]

SENT_HEADER = "opinionstream-record"  # the value is a record that `send` has already read
_SCHEMA_HEADERS = {"key": "__key_schema_id", "value": "__value_schema_id"}

_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=4 * MAX_NAME_CHARACTERS)]  # Bluesky's ids have parts


class Message(Protocol):
    """What is needed of aiokafka's ConsumerRecord."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


class _Sent(msgspec.Struct, omit_defaults=True):
    """Also a plain record, for a consumer that does not know the header."""

    id: _Name
    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT_CHARACTERS)]
    subject: _Name | None = None
    mentioned: list[str] = []
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    rating: int | float | None = None
    repost_of: _Name | None = None
    attributes: dict[str, Any] = {}


class MessageReader:
    def __init__(self, settings: ReadSettings) -> None:
        self._mapper = Mapper(settings, lambda _content, origin: origin)
        self._id_field = settings.id_field
        self._registry: Registry | None = None
        if settings.schema_registry:
            from opinionstream.records import registry

            self._registry = registry.Registry(settings)

    async def fetch_schemas(self, messages: Iterable[Message]) -> None:
        """Call with a batch's messages before reading them. Raises UnavailableError or SettingsError."""
        if self._registry:
            frames = (
                _frame(message.value, message.headers, "value")
                if message.value is not None
                else _frame(message.key or b"", message.headers, "key")
                for message in messages
            )
            await self._registry.fetch(frame[0] for frame in frames if frame)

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
        was_sent = bool(headers) and any(name == SENT_HEADER for name, _ in headers)
        try:
            if value is None:
                record_id = decode_text(key) if was_sent and key else self._key_id(key, headers)
                return Deletion(record_id=record_id, source=source, origin=origin)
            if len(value) > MAX_MESSAGE_BYTES:
                raise too_large()
            if was_sent:
                return self._sent_record(parse(value), source, origin)
            outcome = self._mapper.read(self._only_record(self._decode(value, headers, "value")), source, origin)
            if type(outcome) is Record:
                if outcome.time is None and timestamp_ms and (time := as_time(timestamp_ms, None)):
                    outcome.time, outcome.time_source = time, "kafka"
            elif type(outcome) is Deletion and not outcome.record_id:
                outcome.record_id = self._key_id(key, headers)
        except Refusal as refusal:
            return refusal.at(source, origin)
        return outcome

    def _decode(self, data: bytes, headers: Headers, part: str) -> Any:
        if (headers or data[:1] == b"\0") and (frame := _frame(data, headers, part)):
            if self._registry is None:
                reason = "the message is in the schema registry's wire format: give --schema-registry URL"
                raise Refusal("no-registry", reason, "--schema-registry")
            return self._registry.decode(*frame)
        return parse(data)

    def _only_record(self, value: Any) -> Any:
        page = self._mapper.layouts.page(value)
        if page is not None and len(page) > 1:
            raise Refusal("many-records", f"the message holds a list of {len(page):,}: send one record in each message")
        return page[0] if page else value

    def _key_id(self, key: bytes | None, headers: Headers) -> str:
        """The id in the key of a deletion: text, one of Kafka's binary integers, or Debezium's primary key."""
        record_id = None
        if key and key[0] == 0 and (len(key) == 4 or (len(key) == 8 and not any(key[:5]))):  # no schema has id 0
            record_id = str(int.from_bytes(key))
        elif key and (key[0] in b'{"' or _frame(key, headers, "key")):
            value = self._decode(key, headers, "key")
            value = value["payload"] if type(value) is dict and value.keys() == {"schema", "payload"} else value
            if type(value) is dict and len(value) > 1:
                routes = Shape(value).routes([self._id_field or "id"])
                value = {name: value[name] for name, _ in routes}
            if type(value) is dict:
                value = next(iter(value.values()), None)
                if type(value) is str and value.startswith(("{", '"')):  # MongoDB's `_id` is JSON inside a string
                    value = parse(value)
            record_id = as_id(value)
        elif key:
            record_id = as_name(decode_text(key), "key")
        if not record_id:
            raise Refusal("no-id", "the deletion has no id, in its value or its key: check --id-field", "--id-field")
        return record_id

    def _sent_record(self, value: Any, source: str, origin: Origin) -> Record:
        """The field options do not apply again, and an undated record does not take the Kafka timestamp."""
        try:
            sent = msgspec.convert(value, _Sent)
        except msgspec.ValidationError:
            raise Refusal("not-a-record", f"the message has the {SENT_HEADER} header, but not its form") from None
        time = as_time(value.get("time"), None) if sent.time else None
        record = Record(
            record_id=sent.id,
            source=source,
            text=sent.text,
            origin=origin,
            subject=sent.subject,
            mentioned=sent.mentioned,
            time=time,
            time_source="record" if time else None,
            rating=as_rating(sent.rating),
            repost_of=sent.repost_of,
            attributes=sent.attributes,
        )
        self._mapper.name_subjects(record)
        return record


def _frame(data: bytes, headers: Headers, part: str) -> tuple[str, bytes] | None:
    """The schema's name and the payload. The name is in a header or in front, as a 0 and an id or a 1 and a GUID."""
    header = next((value for name, value in headers if name == _SCHEMA_HEADERS[part]), None)
    if header and header[0] == 1 and len(header) == 17:
        return f"guids/{UUID(bytes=header[1:])}", data
    prefix = header or data
    if len(prefix) >= 5 and prefix[0] == 0:
        return f"ids/{int.from_bytes(prefix[1:5], signed=True)}", data if header else data[5:]
    return None


def to_message(outcome: Record | Deletion) -> tuple[bytes, bytes | None, list[tuple[str, bytes]]]:
    """The key, value and headers from which `MessageReader` reads the same record."""
    value = None
    if isinstance(outcome, Record):
        fields = {name: getattr(outcome, name) for name in _Sent.__struct_fields__[1:]}
        value = msgspec.json.encode(_Sent(outcome.record_id, **fields))
    return outcome.record_id.encode(), value, [(SENT_HEADER, b"1")]
