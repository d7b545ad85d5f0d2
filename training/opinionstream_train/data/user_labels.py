"""Users' own labels: our events as they corrected them, or SemEval XML. docs/finetuning.md gives the format."""

import zlib
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct

from opinionstream.analysis.findings import SENTIMENTS
from opinionstream.errors import InputError
from opinionstream.records.json_rows import json_values
from opinionstream.records.limits import Refusal
from opinionstream.records.sources import Source, check
from opinionstream_train.data.examples import CERTAIN, Example, merge_mentions
from opinionstream_train.data.labels import LabelError, choice, locate
from opinionstream_train.data.semeval import semeval_xml

Texts = dict[str, list[Example]]


class _Aspect(Struct):
    sentiment: str
    term: str | None = None
    start: int | None = None
    end: int | None = None


class _Sentence(Struct):
    start: int
    end: int
    subjectivity: str | None = None
    polarity: str | None = None


class _Event(Struct):
    type: str | None = None
    text: str | None = None
    skipped: str | None = None
    aspects: list[_Aspect] | None = None
    sentences: list[_Sentence] | None = None
    subjectivity: str | None = None
    polarity: str | None = None


def read_labels(path: Path) -> list[Example]:
    return [example for examples in read_by_text(path).values() for example in examples]


def read_by_text(path: Path) -> Texts:
    """For each text, an example with its aspects, and one for each sentence that has labels."""
    source = Source(path, None)
    try:
        with source.open() as stream:
            head, text = source.text(stream)
            if head.lstrip().startswith("<"):
                texts = {example.text: [example] for example in semeval_xml(text.read())}
                if not any(example.mentions for [example] in texts.values()):
                    raise InputError(f"{path} marks no aspect: it has no `aspectTerm`, and no `Opinion` with a target.")
            else:
                texts = _from_events(json_values(text, source.name))
    except LabelError as error:
        raise InputError(f"{path}, {error}.") from error
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if not texts:
        raise InputError(f"{path} holds no labels. It must hold events as JSON Lines, or SemEval XML.")
    return texts


def _from_events(values: Iterable[tuple[int, str]]) -> Texts:
    """Where a text comes twice with labels of one kind, the later ones count, so that corrections can be appended."""
    aspects: Texts = {}
    sentences: Texts = {}
    for line, value in values:
        try:
            if not value.startswith("{"):
                raise ValueError("this is neither an event as a JSON object nor SemEval XML")
            event = msgspec.json.decode(check(value), type=_Event, strict=False)
            if event.skipped or event.type in ("deleted", "dead-letter"):
                continue
            if event.text is None:
                raise ValueError("the event has no `text`")
            labelled = _sentence_examples(event.text, event)
            if event.aspects is None and not labelled:
                raise ValueError("the event has no labels: `aspects` (which may be empty), `sentences` or `polarity`")
            if event.aspects is not None:
                aspects[event.text] = [_aspect_example(event.text, event.aspects)]
            if labelled:
                sentences[event.text] = labelled
        except (ValueError, msgspec.DecodeError, RecursionError, Refusal) as error:
            raise LabelError(line, error) from error
    return {text: [*aspects.get(text, ()), *sentences.get(text, ())] for text in aspects | sentences}


def _aspect_example(text: str, aspects: list[_Aspect]) -> Example:
    sentiments: dict[tuple[int, int], set[str]] = {}
    for aspect in aspects:
        span = locate(text, aspect.term, aspect.start, aspect.end)
        sentiments.setdefault(span, set()).add(choice(aspect.sentiment, CERTAIN, "sentiment"))
    for one, other in pairwise(sorted(sentiments)):
        if other[0] < one[1]:
            raise ValueError(f"the aspects {text[slice(*one)]!r} and {text[slice(*other)]!r} overlap")
    return Example(text, merge_mentions(sentiments))


def _sentence_examples(text: str, event: _Event) -> list[Example]:
    """The labels of the whole text count only where no sentences are given."""
    examples = []
    for sentence in event.sentences or [_Sentence(0, len(text), event.subjectivity, event.polarity)]:
        polarity, kind = sentence.polarity, sentence.subjectivity
        if polarity or kind:
            shares = CERTAIN[choice(polarity, SENTIMENTS, "polarity")] if polarity else None
            subjective = (
                float(choice(kind, ("objective", "subjective"), "subjectivity") == "subjective") if kind else None
            )
            examples.append(
                Example(text[slice(*locate(text, None, sentence.start, sentence.end))], None, shares, subjective)
            )
    return examples
