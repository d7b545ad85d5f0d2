"""A dead letter is the original message, byte for byte, followed by headers that say why and from where."""

import dataclasses

import msgspec
from aiokafka import ConsumerRecord
from msgspec import Struct

from opinionstream.stream.producer import Limits, Message, route_of

_PREFIX = "dead-letter."
_REASON_CHARACTERS = 500


class Cause(Struct, kw_only=True):
    """Each field is a header, such as `dead-letter.code`."""

    code: str
    reason: str
    topic: str
    partition: int
    offset: int
    timestamp: int
    complete: bool = True  # False: it was too large, so the key and value are only on the source topic


def dead_letter(message: ConsumerRecord, code: str, reason: str, topic: str, limits: Limits) -> Message:
    cause = Cause(
        code=code,
        reason=reason[:_REASON_CHARACTERS],
        topic=message.topic,
        partition=message.partition,
        offset=message.offset,
        timestamp=message.timestamp or -1,
    )
    route = message.partition if message.key is None else route_of(message.key)
    letter = Message(topic, route, message.key, message.value, [*message.headers, *_headers(cause)])
    if limits.allow(letter):
        return letter
    cause.complete = False
    letter = Message(topic, route, None, None, [*message.headers, *_headers(cause)])
    return letter if limits.allow(letter) else Message(topic, route, None, None, _headers(cause))


def open_letter(letter: ConsumerRecord) -> tuple[Cause, ConsumerRecord] | None:
    """The cause and the original message. None if no worker wrote this."""
    count = len(Cause.__struct_fields__)
    fields = {
        name.removeprefix(_PREFIX): (value or b"").decode(errors="replace") for name, value in letter.headers[-count:]
    }
    try:
        cause = msgspec.convert(fields, Cause, strict=False)
    except msgspec.ValidationError:
        return None
    place = {"topic": cause.topic, "partition": cause.partition, "offset": cause.offset, "timestamp": cause.timestamp}
    return cause, dataclasses.replace(letter, **place, headers=letter.headers[:-count])


def _headers(cause: Cause) -> list[tuple[str, bytes | None]]:
    return [
        (_PREFIX + name, value.encode(errors="replace") if isinstance(value, str) else msgspec.json.encode(value))
        for name, value in msgspec.structs.asdict(cause).items()
    ]
