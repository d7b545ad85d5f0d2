"""A record's two events, from the findings of its sentences."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from msgspec import UNSET

from opinionstream.analysis.findings import Finding
from opinionstream.analysis.lemmas import lemma
from opinionstream.events import (
    Aspect,
    AspectEvent,
    EventPair,
    Sentence,
    Sentiment,
    SkipReason,
    Subjectivity,
    SubjectivityEvent,
    event_ids,
)
from opinionstream.records.record import Record


def assemble(
    record: Record,
    model: str,
    bounds: Sequence[tuple[int, int]],
    findings: Sequence[Finding],
    skipped: SkipReason | None,
) -> EventPair:
    text = record.text
    aspects: list[Aspect] = []
    sentences: list[Sentence] = []
    subjectivity: Subjectivity | None = None if skipped else "objective"
    leaning: float | None = None  # positive less negative, over the sentences that are not neutral
    for number, ((start, end), finding) in enumerate(zip(bounds, findings, strict=True)):
        for span in finding.spans:
            first, last = start + span.start, start + span.end
            while last < end and unicodedata.category(text[last]) == "Mn":  # the tokenizer drops a final accent
                last += 1
            term = text[first:last]
            aspects.append(Aspect(term, lemma(term), first, last, number, span.sentiment, span.confidence))
        polarity, confidence = _polarity(finding)
        if polarity != "neutral":
            leaning = (leaning or 0.0) + finding.positive - finding.negative
        if finding.subjective >= 0.5:
            subjectivity = "subjective"
            sentences.append(Sentence(start, end, "subjective", finding.subjective, polarity, confidence))
        else:
            sentences.append(Sentence(start, end, "objective", round(1 - finding.subjective, 3), polarity, confidence))

    overall: Sentiment = "neutral" if leaning is None else "positive" if leaning > 0 else "negative"
    envelope: dict[str, Any] = {
        "record_id": record.record_id,
        "source": record.source,
        "subject": record.subject,
        "mentioned": record.mentioned,
        "time": record.time,
        "time_source": record.time_source,
        "rating": record.rating,
        "repost_of": record.repost_of,
        "attributes": record.attributes,
        "origin": record.origin,
        "model": model,
        "text": text,
        "skipped": skipped or UNSET,
    }
    aspect_id, subjectivity_id = event_ids(record, model)
    return AspectEvent(id=aspect_id, aspects=aspects, **envelope), SubjectivityEvent(
        id=subjectivity_id,
        subjectivity=subjectivity,
        polarity=None if skipped else overall,
        sentences=sentences,
        **envelope,
    )


def _polarity(finding: Finding) -> tuple[Sentiment, float]:
    if finding.neutral >= finding.positive and finding.neutral >= finding.negative:
        return "neutral", finding.neutral
    return ("positive", finding.positive) if finding.positive > finding.negative else ("negative", finding.negative)
