"""What the models found in one sentence, decoded from their answers for its windows."""

from collections.abc import Callable, Sequence
from typing import get_args

import numpy as np
from msgspec import Struct

from opinionstream.analysis.inference import Answer
from opinionstream.analysis.tokens import Token, Tokenizer, Window
from opinionstream.errors import InferenceError
from opinionstream.events import Sentiment

SENTIMENTS: tuple[Sentiment, ...] = get_args(Sentiment)  # in the order of the models' classes
_DIGITS = 3


class Span(Struct, array_like=True, gc=False):
    start: int  # code points from the start of the sentence
    end: int
    sentiment: Sentiment
    confidence: float


class Finding(Struct, array_like=True, gc=False):
    """The unit that is cached. The four numbers are probabilities."""

    negative: float
    neutral: float
    positive: float
    subjective: float
    spans: list[Span]


def decode(
    tokenizer: Tokenizer, sentences: Sequence[str], batches: Sequence[Sequence[Window]], answers: Sequence[Answer]
) -> list[Finding]:
    """One finding for each sentence, from the answer to each batch of windows."""
    findings: dict[int, Finding] = {}
    hits: dict[int, list[tuple[int, int, int, float]]] = {}
    for windows, answer in zip(batches, answers, strict=True):
        if not (np.isfinite(answer.labels).all() and np.isfinite(answer.aspects).all()):
            raise InferenceError("The models gave a value that is not a number.")
        for window, labels in zip(windows, answer.labels.astype(float).round(_DIGITS).tolist(), strict=True):
            finding = Finding(labels[0], labels[1], labels[2], labels[3], [])
            earlier = findings.get(window.sentence)
            findings[window.sentence] = finding if earlier is None else _stronger(earlier, finding)
        rows, positions = answer.aspects[:, :, 0].nonzero()
        values = answer.aspects[rows, positions].astype(float).round(_DIGITS).tolist()
        for row, position, (length, sentiment, confidence) in zip(
            rows.tolist(), positions.tolist(), values, strict=True
        ):
            window = windows[row]
            if (first := position + window.shift) in window.owned:
                hit = (first, first + int(length) - 1, int(sentiment), confidence)
                hits.setdefault(window.sentence, []).append(hit)
    for sentence, found in hits.items():
        findings[sentence].spans = _spans(tokenizer.locator(sentences[sentence]), found)
    return [findings[sentence] for sentence in range(len(sentences))]


def _stronger(one: Finding, other: Finding) -> Finding:
    """An opinion anywhere in a long sentence makes it one, and its least neutral window gives its polarity."""
    finding = one if one.neutral <= other.neutral else other
    finding.subjective = max(one.subjective, other.subjective)
    return finding


def _spans(token_at: Callable[[int], Token], hits: list[tuple[int, int, int, float]]) -> list[Span]:
    """Widen spans of tokens to whole words, and drop any that then overlaps the one before."""
    spans: list[Span] = []
    for first, last, sentiment, confidence in sorted(hits):
        tokens = [token_at(position) for position in range(first, last + 1)]
        if tokens := tokens[tokens[0].is_tag : len(tokens) - tokens[-1].is_tag]:
            start, end = tokens[0].word_start, tokens[-1].word_end
            if start < end and (not spans or spans[-1].end <= start):
                spans.append(Span(start, end, SENTIMENTS[sentiment], confidence))
    return spans
