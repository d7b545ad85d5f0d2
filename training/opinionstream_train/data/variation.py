"""More examples from the same labels: other emoji, other terms, and sentences run together as people type them."""

import random
from collections.abc import Sequence

from msgspec.structs import replace

from opinionstream_train.data.emoji import NEGATIVE, POSITIVE
from opinionstream_train.data.examples import CERTAIN, Example, Mention, label


def vary(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """One new example for each of a fully labelled set."""
    facts = list(filter(_is_fact, examples))
    varied = []
    for example in examples:
        swapped = "".join(_like(character, rng) for character in example.text)
        if swapped != example.text:
            varied.append(replace(example, text=swapped))
        elif _is_fact(example) and not example.mentions:
            polarity, emoji = rng.choice([("positive", POSITIVE), ("negative", NEGATIVE)])
            text = f"{example.text.rstrip('.')} {rng.choice(emoji) * rng.randint(1, 3)}"
            varied.append(Example(text, (), CERTAIN[polarity], 1.0))
        elif facts and example.polarity and label(example.polarity) != "neutral" and rng.random() < 0.3:
            varied.append(_run_on(rng.choices(facts, k=rng.choice([1, 1, 1, 2, 5])), example, rng))
        else:
            varied.append(replace(example, text=example.text.rstrip(".") or example.text))
    return varied


def blend(examples: Sequence[Example], count: int, rng: random.Random) -> list[Example]:
    """Texts that lie between the given ones, for a teacher to label. They show a student where its boundary runs."""
    texts = [example.text.split() for example in examples]
    blended = []
    for number in range(count):
        one, other = rng.choice(texts), rng.choice(texts)
        if number % 3 == 0:  # the start of one and the end of another
            words = one[: round(len(one) * rng.uniform(0.2, 0.8))] + other[round(len(other) * rng.uniform(0.2, 0.8)) :]
        elif number % 3 == 1:  # a stretch of one
            length = max(1, round(len(one) * rng.uniform(0.3, 0.7)))
            words = one[rng.randint(0, len(one) - length) :][:length]
        else:  # one with some words changed
            words = [rng.choice(rng.choice(texts)) if rng.random() < 0.25 else word for word in one]
        blended.append(Example(" ".join(words)))
    return blended


def swap_term(example: Example, terms: Sequence[str], rng: random.Random) -> Example:
    """Put another term in the place of one aspect, so that context counts for more than a word's record."""
    mentions = example.mentions or ()
    if not (sure := [mention for mention in mentions if mention.weight > 0.8]):
        return example
    old, term = rng.choice(sure), rng.choice(terms)
    shift = len(term) - (old.end - old.start)
    moved = (
        *(mention for mention in mentions if mention.end <= old.start),
        replace(old, end=old.end + shift),
        *(replace(m, start=m.start + shift, end=m.end + shift) for m in mentions if m.start >= old.end),
    )
    return replace(example, text=example.text[: old.start] + term + example.text[old.end :], mentions=moved)


def _is_fact(example: Example) -> bool:
    return example.subjective == 0 and example.polarity == CERTAIN["neutral"] and example.text.isascii()


def _like(character: str, rng: random.Random) -> str:
    return next((rng.choice(emoji) for emoji in (POSITIVE, NEGATIVE) if character in emoji), character)


def _run_on(facts: list[Example], opinion: Example, rng: random.Random) -> Example:
    text = ""
    mentions: list[Mention] = []
    for part in [*facts, opinion] if rng.random() < 0.7 else [opinion, *facts]:
        text += rng.choice([" ", ", ", " and "]) if text else ""
        mentions += [replace(m, start=m.start + len(text), end=m.end + len(text)) for m in part.mentions or ()]
        text += part.text.rstrip(".")
    return replace(opinion, text=text, mentions=tuple(mentions))
