"""A text with whatever labels it has. People's labels and teachers' take the same shape."""

import re
from collections.abc import Iterable
from hashlib import blake2b
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from opinionstream.analysis.findings import SENTIMENTS
from opinionstream.analysis.sentences import split_sentences
from opinionstream.events import Sentiment

Shares = tuple[float, float, float]  # probability of negative, neutral, positive
Task = Literal["mentions", "polarity", "subjective"]

TASKS: tuple[Task, ...] = get_args(Task)
CERTAIN: dict[str, Shares] = {
    "negative": (1.0, 0.0, 0.0),
    "neutral": (0.0, 1.0, 0.0),
    "positive": (0.0, 0.0, 1.0),
    "conflict": (0.5, 0.0, 0.5),  # its span is learnt; no answer for it counts as right
}


class Mention(Struct, frozen=True, array_like=True):
    start: int
    end: int
    sentiment: Shares
    weight: float = 1.0  # how likely it is that this span is an aspect


class Example(Struct, frozen=True, array_like=True):
    """`None` means that the label is unknown, and that its loss is masked."""

    text: str
    mentions: tuple[Mention, ...] | None = None
    polarity: Shares | None = None
    subjective: float | None = None


def label(shares: Shares) -> Sentiment | None:
    """The class that holds most of the probability, if one does."""
    return next((name for name, share in zip(SENTIMENTS, shares, strict=True) if share > 0.5), None)


def lacking(example: Example, tasks: Iterable[Task]) -> list[Task]:
    return [task for task in tasks if getattr(example, task) is None]


def fill(example: Example, other: Example, tasks: Iterable[Task] = TASKS) -> Example:
    """The example, with the other's labels for these tasks where it has none."""
    return replace(example, **{task: getattr(other, task) for task in lacking(example, tasks)})


def merge_mentions(sentiments: dict[tuple[int, int], set[str]]) -> tuple[Mention, ...]:
    """From the sentiments that each span was given. More than one is a conflict."""
    return tuple(
        Mention(start, end, CERTAIN[next(iter(names)) if len(names) == 1 else "conflict"])
        for (start, end), names in sorted(sentiments.items())
    )


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", text.lower())


def bucket(text: str) -> int:
    """A stable number below 100, by which sets are split. The same text falls alike in every set."""
    return int.from_bytes(blake2b(text_key(text).encode(), digest_size=4).digest()) % 100


def excerpt(example: Example, start: int, end: int) -> Example:
    """A part of the text with its aspects. They are unknown if one is cut in two, which must not be learnt as none."""
    touched = [m for m in example.mentions or () if m.start < end and start < m.end]
    known = example.mentions is not None and all(start <= m.start and m.end <= end for m in touched)
    moved = tuple(replace(m, start=m.start - start, end=m.end - start) for m in touched)
    return Example(example.text[start:end], moved if known else None)


def by_sentence(examples: Iterable[Example]) -> list[Example]:
    """Split texts as the worker does. Labels of a whole text do not carry over to its parts."""
    sentences = []
    for example in examples:
        parts = [excerpt(example, start, end) for start, end in split_sentences(example.text)]
        sentences += [replace(example, text=parts[0].text, mentions=parts[0].mentions)] if len(parts) == 1 else parts
    return sentences
