"""Counts, and what can be said from them: net sentiment, intervals and changes."""

from collections.abc import Iterable
from math import sqrt
from typing import Any, NamedTuple

SMALL_SAMPLE = 30  # records; a figure that rests on fewer is shown as uncertain

_Z95 = 1.96
_Z_MOVED = 3.0  # a ranking compares hundreds of themes, so one in twenty would move by chance at 1.96
_FEWEST_RATED = 5
_FEWEST_MOVED = 10

Figures = dict[str, Any]


class Tally(NamedTuple):
    records: int = 0
    positive: int = 0
    negative: int = 0
    rated: int = 0
    stars: float = 0

    @property
    def net(self) -> float | None:
        return (self.positive - self.negative) / self.records if self.records else None

    @property
    def rating(self) -> float | None:
        return self.stars / self.rated if self.rated else None

    @classmethod
    def of_all(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    def figures(self) -> Figures:
        centre, variance = self.smoothed_net()
        margin = _Z95 * sqrt(variance)
        net = self.net or 0
        return {
            "records": self.records,
            "positive": self.positive,
            "neutral": self.records - self.positive - self.negative,
            "negative": self.negative,
            "net": self.net,
            "net_low": max(-1, min(net, centre - margin)) if self.records else None,
            "net_high": min(1, max(net, centre + margin)) if self.records else None,
            "uncertain": self.records < SMALL_SAMPLE,
        }

    def smoothed_net(self) -> tuple[float, float]:
        """Its mean and variance after adding one vote each way (Bonett and Price), which holds for small counts."""
        size = self.records + 2
        centre = (self.positive - self.negative) / size
        return centre, ((self.positive + self.negative + 2) / size - centre**2) / size


def net_change(now: Tally, before: Tally) -> Figures:
    if now.net is None or before.net is None:
        return {"net_change": None, "net_change_significant": False}
    (first, first_variance), (second, second_variance) = now.smoothed_net(), before.smoothed_net()
    significant = abs(first - second) > _Z95 * sqrt(first_variance + second_variance)
    return {"net_change": now.net - before.net, "net_change_significant": significant}


def rating_effect(theme: Tally, everything: Tally, variance: float) -> Figures:
    """The mean rating of the records that mention a theme, less that of those that do not."""
    others = Tally(rated=everything.rated - theme.rated, stars=everything.stars - theme.stars)
    effect = margin = None
    if min(theme.rated, others.rated) >= _FEWEST_RATED:
        effect = theme.stars / theme.rated - others.stars / others.rated
        margin = _Z95 * sqrt(variance * (1 / theme.rated + 1 / others.rated))
    return {"rated": theme.rated, "rating": theme.rating, "rating_effect": effect, "rating_effect_margin": margin}


def movement(now: Tally, before: Tally, records_now: int, records_before: int) -> Figures | None:
    """The clearer change in the share of all records that criticise or praise a theme."""
    if not records_now or not records_before:
        return None
    moves = []
    for sentiment in ("negative", "positive"):
        count, earlier = getattr(now, sentiment), getattr(before, sentiment)
        pooled = (count + earlier) / (records_now + records_before)
        error = sqrt(pooled * (1 - pooled) * (1 / records_now + 1 / records_before))
        share, share_before = count / records_now, earlier / records_before
        score = (share - share_before) / error if error else 0
        if score and count + earlier >= _FEWEST_MOVED // 2:
            counts = {"count": count, "count_before": earlier, "share": share, "share_before": share_before}
            significant = abs(score) >= _Z_MOVED and count + earlier >= _FEWEST_MOVED
            moves.append({"sentiment": sentiment, **counts, "score": score, "significant": significant})
    return max(moves, key=lambda move: abs(move["score"]), default=None)
