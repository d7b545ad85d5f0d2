"""How well events agree with labels, in per cent."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from opinionstream.analysis.findings import SENTIMENTS
from opinionstream.events import EventPair
from opinionstream_train.data.examples import Example, label

Judged = Sequence[tuple[Example, EventPair]]
Scores = dict[str, dict[str, float]]  # by set, then by measure

HEADLINE = ("pair F1", "polarity F1", "subjectivity accuracy")


class Bet(NamedTuple):
    confidence: float
    right: bool


def score(judged: Judged) -> dict[str, float]:
    """Each measure for which the examples have labels."""
    scores = {}
    if with_aspects := [pair for pair in judged if pair[0].mentions is not None]:
        scores["pair F1"] = _f1(*_pairs(with_aspects, by_text=False))
        # The AIFI paper's way: only sentences that have an aspect, and terms matched by their text.
        paper = [pair for pair in with_aspects if any(label(m.sentiment) for m in pair[0].mentions or ())]
        scores["pair F1, paper's way"] = _f1(*_pairs(paper, by_text=True))
    if polar := [(label(e.polarity), events[1].polarity) for e, events in judged if e.polarity]:
        scores["polarity F1"] = float(np.mean(_f1_by_class(polar)))
        scores["polarity accuracy"] = 100 * float(np.mean([truth == found for truth, found in polar]))
    if known := [(e.subjective, events[1].subjectivity) for e, events in judged if e.subjective is not None]:
        right = [found == ("subjective" if truth > 0.5 else "objective") for truth, found in known]
        scores["subjectivity accuracy"] = 100 * float(np.mean(right))
    return scores | {f"{task} ECE": calibration_error(made) for task, made in bets(judged).items() if made}


def headline(scores: Sequence[dict[str, float]]) -> float:
    """One figure for several sets, by which checkpoints are compared."""
    return float(np.mean([each[name] for each in scores for name in HEADLINE if name in each]))


def bets(judged: Judged) -> dict[str, list[Bet]]:
    """Each confidence that a label can check. An aspect's is about its sentiment, so its span must be right."""
    made: dict[str, list[Bet]] = {"aspect": [], "polarity": [], "subjectivity": []}
    for example, (aspects, subjectivity) in judged:
        truths = {(m.start, m.end): label(m.sentiment) for m in example.mentions or ()}
        for aspect in aspects.aspects:
            if truth := truths.get((aspect.start, aspect.end)):
                made["aspect"].append(Bet(aspect.confidence, aspect.sentiment == truth))
        for only in subjectivity.sentences if len(subjectivity.sentences) == 1 else ():
            if example.polarity:
                made["polarity"].append(Bet(only.polarity_confidence, only.polarity == label(example.polarity)))
            if example.subjective is not None:
                right = (only.subjectivity == "subjective") == (example.subjective > 0.5)
                made["subjectivity"].append(Bet(only.subjectivity_confidence, right))
    return made


def calibration_error(made: Sequence[Bet]) -> float:
    """The expected gap between confidence and accuracy, over ten bins of equal width."""
    confidence, right = np.array(made).T
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    return 100 * float(np.abs(gaps).sum()) / len(made)


def _pairs(judged: Judged, *, by_text: bool) -> tuple[Counter[Hashable], Counter[Hashable]]:
    def key(row: int, text: str, start: int, end: int) -> Hashable:
        return (row, re.sub(r"\b(?:an?|the)\b|\W", "", text[start:end].lower())) if by_text else (row, start, end)

    truths: Counter[Hashable] = Counter()
    found: Counter[Hashable] = Counter()
    for row, (example, (event, _)) in enumerate(judged):
        labelled = ((m, label(m.sentiment)) for m in example.mentions or ())
        truths.update((key(row, example.text, m.start, m.end), truth) for m, truth in labelled if truth)
        found.update((key(row, example.text, a.start, a.end), a.sentiment) for a in event.aspects)
    return truths, found


def _f1(truths: Counter[Hashable], found: Counter[Hashable]) -> float:
    return 200 * (truths & found).total() / max(1, truths.total() + found.total())


def _f1_by_class(pairs: Sequence[tuple[str | None, str | None]]) -> list[float]:
    truths, found = (Counter(side) for side in zip(*pairs, strict=True))
    return [200 * pairs.count((name, name)) / (truths[name] + found[name]) for name in SENTIMENTS if truths[name]]
