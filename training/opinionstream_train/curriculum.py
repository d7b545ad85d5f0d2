"""The order in which a run sees its examples. It follows from the seed alone, so a resumed run goes on alike."""

import math
import random
from collections.abc import Sequence

from opinionstream_train.data.examples import Example
from opinionstream_train.data.variation import swap_term
from opinionstream_train.recipe import Portion


def arrange(sets: Sequence[tuple[Sequence[Example], Portion]], seed: int) -> list[Example]:
    """Each set is spread evenly over the run, one whole pass after another."""
    rng = random.Random(seed)
    timed = []
    for examples, portion in sets:
        terms = [e.text[m.start : m.end] for e in examples for m in e.mentions or () if m.weight > 0.8]
        terms = sorted(set(terms))  # so that rare terms are drawn as often as common ones
        for number in range(math.ceil(portion.passes)):
            for example in examples:
                if (when := (number + rng.random()) / portion.passes) < 1:
                    timed.append((when, swap_term(example, terms, rng) if rng.random() < portion.swap else example))
    return [example for _, example in sorted(timed, key=lambda pair: pair[0])]
