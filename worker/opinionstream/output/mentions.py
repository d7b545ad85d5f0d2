"""Events as a table for analysts: one row for each mention of an aspect."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from opinionstream.events import encode
from opinionstream.output.batches import Result

COLUMNS: dict[str, type] = {
    "record_id": str,
    "source": str,
    "line": int,
    "time": datetime,
    "subject": str,
    "rating": float,
    "repost_of": str,
    "term": str,
    "lemma": str,
    "sentiment": str,
    "confidence": float,
    "sentence": str,
    "sentence_subjectivity": str,
    "record_polarity": str,
    "start": int,
    "end": int,
    "text": str,
}

CELL_CHARACTERS = 32_767  # a spreadsheet's limit, in UTF-16 units. It also bounds what a long text's rows repeat.


def columns(keep: Sequence[str]) -> dict[str, type]:
    return COLUMNS | {f"attributes.{path}": str for path in keep}


def rows(results: Iterable[Result], keep: Sequence[str]) -> Iterator[list[Any]]:
    for result in results:
        if not isinstance(result, tuple) or not result[0].aspects:
            continue
        event, opinions = result
        record = [event.record_id, event.source, event.origin.line, event.time, event.subject, event.rating]
        kept = [_cell(event.attributes.get(path)) for path in dict.fromkeys(keep)]
        text = _cell(event.text)
        sentences = [_cell(event.text[sentence.start : sentence.end]) for sentence in opinions.sentences]
        for aspect in event.aspects:
            mention = [_cell(aspect.term), _cell(aspect.lemma), aspect.sentiment, aspect.confidence]
            sentence = [sentences[aspect.sentence], opinions.sentences[aspect.sentence].subjectivity]
            whole = [opinions.polarity, aspect.start, aspect.end, text]
            yield [*record, event.repost_of, *mention, *sentence, *whole, *kept]


def _cell(value: Any) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else encode(value).decode()
    if len(text) > CELL_CHARACTERS // 2 and len(units := text.encode("utf-16-le")) >= 2 * CELL_CHARACTERS:
        return units[: 2 * (CELL_CHARACTERS - 2)].decode("utf-16-le", "ignore") + "…"
    return text
