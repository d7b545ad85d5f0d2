"""Events made from marked-up text, so that no test here depends on what the models say.

`[battery-]` is a negative aspect, `[screen+]` a positive and `[box=]` a neutral one. ` | ` parts sentences. A sentence
takes the polarity of its first aspect or of a leading `-` or `+`, and without either it is a statement of fact.
"""

import itertools
import re
import time
from datetime import UTC, datetime, timedelta

from opinionstream.events import Aspect, AspectEvent, DeletedEvent, Sentence, SubjectivityEvent
from opinionstream.records.record import Origin

MARCH = datetime(2024, 3, 4, tzinfo=UTC)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)

_SIGNS = {"-": "negative", "+": "positive", "=": "neutral"}
_ASPECT = re.compile(r"\[([^\]]+)([-+=])\]")
_numbers = itertools.count(1)


def pair(marked, record_id=None, *, offset=None, partition=0, time=MARCH, **fields):
    text, aspects, sentences = "", [], []
    for number, piece in enumerate(filter(None, marked.split(" | "))):
        text += " " * bool(text)
        start, signs = len(text), [piece[0]] if piece[0] in "-+" else []
        parts = _ASPECT.split(piece[len(signs) :])
        text += parts[0]
        for term, sign, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            aspects.append(Aspect(term, term.lower(), len(text), len(text) + len(term), number, _SIGNS[sign], 0.9))
            text += term + rest
            signs.append(sign)
        polarity = _SIGNS[signs[0]] if signs else "neutral"
        sentences.append(Sentence(start, len(text), "subjective" if signs else "objective", 0.9, polarity, 0.9))
    envelope = {
        "id": "unused",
        "record_id": record_id or f"r{next(_numbers)}",
        "source": "reviews",
        "subject": "Acme",
        "mentioned": [],
        "time": time,
        "time_source": "record" if time else None,
        "rating": None,
        "repost_of": None,
        "attributes": {},
        "origin": Origin(line=1) if offset is None else Origin(partition, offset),
        "model": "first",
        "text": text,
        **fields,
    }
    polarity = next((sentence.polarity for sentence in sentences if sentence.polarity != "neutral"), "neutral")
    return [
        AspectEvent(**envelope, aspects=aspects),
        SubjectivityEvent(**envelope, subjectivity="subjective", polarity=polarity, sentences=sentences),
    ]


def several(count, marked, **fields):
    return [event for _ in range(count) for event in pair(marked, **fields)]


def deletion(record_id, offset, *, partition=0, source="reviews"):
    event = DeletedEvent(id="unused", record_id=record_id, source=source, time=None, origin=Origin(partition, offset))
    return [event, event]


def surge(at, *, hours=2, subject="Acme", text="The [delivery-] was awful"):
    """Two days of 4 complaints an hour, then 40 an hour from `at`."""
    usual = [several(4, "Slow [delivery-]", time=at - back * HOUR, subject=subject) for back in range(48, 0, -1)]
    rise = [several(40, text, time=at + hour * HOUR, subject=subject) for hour in range(hours)]
    return [event for events in (*usual, *rise) for event in events]


def this_hour():
    return datetime.now(UTC).replace(minute=0, second=0, microsecond=0)


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
    return result
