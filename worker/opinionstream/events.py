"""The events that users consume. docs/events.md describes each field."""

from datetime import datetime
from hashlib import blake2b
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from opinionstream.records.record import Deletion, Origin, Record, TimeSource, Unreadable

SCHEMA = 1

Sentiment = Literal["negative", "neutral", "positive"]
Subjectivity = Literal["objective", "subjective"]
SkipReason = Literal["empty", "language"]


class Aspect(Struct, gc=False):
    """A thing that the text talks about. Offsets count code points: `text[start:end] == term`."""

    term: str
    lemma: str
    start: int
    end: int
    sentence: int
    sentiment: Sentiment
    confidence: float


class Sentence(Struct, gc=False):
    """One sentence of the text: fact or opinion, and its polarity."""

    start: int
    end: int
    subjectivity: Subjectivity
    subjectivity_confidence: float
    polarity: Sentiment
    polarity_confidence: float


class Event(Struct, kw_only=True, tag_field="type"):
    schema: int = SCHEMA


class Envelope(Event, kw_only=True):
    """The fields that a record's two events share."""

    id: str
    record_id: str
    source: str
    subject: str | None
    mentioned: list[str]
    time: datetime | None
    time_source: TimeSource | None
    rating: int | float | None
    repost_of: str | None
    attributes: dict[str, Any]
    origin: Origin
    model: str
    text: str
    skipped: SkipReason | UnsetType = UNSET


class AspectEvent(Envelope, kw_only=True, tag="aspect-sentiment"):
    """What a record talks about, and how its writer feels about each thing."""

    aspects: list[Aspect]


class SubjectivityEvent(Envelope, kw_only=True, tag="subjectivity"):
    """Which of a record's sentences are opinions."""

    subjectivity: Subjectivity | None
    polarity: Sentiment | None
    sentences: list[Sentence]


class DeletedEvent(Event, kw_only=True, tag="deleted"):
    """An earlier record was withdrawn."""

    id: str
    record_id: str
    source: str
    time: datetime | None
    origin: Origin


class DeadLetterEvent(Event, kw_only=True, tag="dead-letter"):
    """Stands in the output of `analyze` where a record could not be read."""

    source: str
    origin: Origin
    code: str
    reason: str


EventPair = tuple[AspectEvent, SubjectivityEvent]

encode = msgspec.json.Encoder().encode
_canonical = msgspec.json.Encoder(order="sorted").encode


def event_ids(record: Record, model: str) -> tuple[str, str]:
    """The ids of a record's aspect and subjectivity events. Where and when Kafka stored it play no part."""
    own_time = record.time if record.time_source == "record" else None
    read = _canonical(
        (
            model,
            record.source,
            record.record_id,
            record.subject,
            record.mentioned,
            own_time,
            record.rating,
            record.repost_of,
            record.attributes,
            record.text,
        )
    )
    return _digest(read, b"aspect-sentiment"), _digest(read, b"subjectivity")


def deleted_event(deletion: Deletion) -> DeletedEvent:
    # The origin is part of the id because a record can be written and deleted more than once.
    event_id = _digest(_canonical((deletion.source, deletion.record_id, deletion.origin)), b"deleted")
    return DeletedEvent(
        id=event_id, record_id=deletion.record_id, source=deletion.source, time=deletion.time, origin=deletion.origin
    )


def dead_letter_event(message: Unreadable) -> DeadLetterEvent:
    return DeadLetterEvent(source=message.source, origin=message.origin, code=message.code, reason=message.reason)


def _digest(content: bytes, event_type: bytes) -> str:
    return blake2b(content, digest_size=16, person=event_type).hexdigest()
