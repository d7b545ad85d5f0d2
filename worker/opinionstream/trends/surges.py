"""Finds the windows in which a series of counts is significantly above its usual level for that time of day."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.float64]  # (series, windows)

BASELINE_DAYS = 7
LOOK_BACK_DAYS = BASELINE_DAYS + 1

# A strong window opens an incident, and weak ones only keep it open. Each needs a score and a ratio to the expected.
_STRONG = (4.6, 2.0)
_WEAK = (2.3, 1.5)
_FEWEST = 5
_QUIET_SHARE = 0.1  # of the present volume; a day with less was an outage, or before the data began
_SLOWEST = 0.6  # pace of a quiet day
_STEADY_VOLUME = 100  # records; added to each side of a ratio of volumes, so that small ones do not swing it


class Verdict(NamedTuple):
    expected: Counts
    strong: NDArray[np.bool_]
    weak: NDArray[np.bool_]  # includes the strong


def judge(counts: Counts, volume: Counts, per_day: int) -> Verdict:
    """Judge each window by the windows before it alone.

    `volume` is all that the series' subject received. It tells a day without complaints from a day without data.
    """
    expected, samples, spread = _same_time_of_day(counts, volume, per_day)
    # In its first day a series has no such time yet, so it must beat its own busiest stretch.
    young = samples == 0
    busiest = np.maximum.accumulate(_shift(_trailing(counts, 3) / 3, 2), axis=1)
    expected = np.where(young, busiest + 0.5, expected)
    samples = np.where(young, 3, samples)
    # Before half a day has been seen, any morning would look like a surge.
    known = np.cumsum(np.cumsum(volume, axis=1) > 0, axis=1) > np.clip(per_day // 2, 4, 12)
    noise = spread * (1 + 1 / samples)  # the baseline is an estimate too

    def passes(observed: Counts, usual: Counts, bar: tuple[float, float]) -> NDArray[np.bool_]:
        deviance = 2 * (observed * np.log(np.maximum(observed, 1) / usual) - observed + usual)  # Poisson's
        return known & (observed >= np.maximum(_FEWEST, bar[1] * usual)) & (deviance >= bar[0] ** 2 * noise)

    def rises(bar: tuple[float, float]) -> NDArray[np.bool_]:
        """In this window alone, or in this and the last together while this one is up too."""
        together = passes(_trailing(counts, 2), _trailing(expected, 2), bar) & (counts >= _WEAK[1] * expected)
        return passes(counts, expected, bar) | together

    return Verdict(expected, rises(_STRONG), rises(_WEAK))


def _same_time_of_day(counts: Counts, volume: Counts, per_day: int) -> tuple[Counts, Counts, Counts]:
    """The mean of earlier days, the number of windows that it rests on, and their variance relative to Poisson's."""

    def earlier(values: Counts) -> Counts:  # (days, series, windows)
        return np.stack([_shift(values, day * per_day) for day in range(1, BASELINE_DAYS + 1)])

    def median(values: Counts) -> Counts:
        middle: Counts = np.take_along_axis(np.sort(np.where(valid, values, np.inf), axis=0), days[None] // 2, axis=0)
        return np.where(days > 0, middle[0], 1)

    # A day counts only if records were arriving on both sides of that time.
    half = max(1, per_day // 2)
    around = np.minimum(_trailing(volume, half), _trailing(volume[:, ::-1], half)[:, ::-1])
    around = np.where(np.cumsum(volume, axis=1) > 0, around + 1, 0)
    valid = earlier(around) > _QUIET_SHARE * _shift(_trailing(volume, 2 * half), 2) / 2
    days = valid.sum(axis=0)

    # Less is expected of a quiet day, such as a Sunday. More is never expected of a busy one: it may be an outage.
    busy = _trailing(volume, 2) + _STEADY_VOLUME
    typical = median(earlier(busy))
    pace, past_pace = np.clip(busy / typical, _SLOWEST, 1), np.clip(earlier(busy) / typical, _SLOWEST, 1)

    # An earlier incident must not become the norm, so each day is held to about twice the median.
    past = earlier(counts) / past_pace
    past = np.where(valid, np.minimum(past, 2 * median(past) + 3), 0)
    total = past.sum(axis=0)
    mean = total / np.maximum(days, 1)
    squares = (np.where(valid, past - mean, 0) ** 2 * past_pace).sum(axis=0)
    stretch = max(per_day, BASELINE_DAYS)
    spread = np.maximum(1, _trailing(squares, stretch) / (_trailing(mean * np.maximum(days - 1, 0), stretch) + 1))

    own, samples = (total + 0.5) / np.maximum(days, 1), days.astype(np.float64)
    if per_day < 12:  # windows this long differ too much from their neighbours to borrow from them
        return pace * own, samples, spread
    # A low estimate is what raises false alarms, so the neighbouring times of day may lift it.
    near = (_with_neighbours(total) + 0.5) / np.maximum(_with_neighbours(samples), 1)
    return pace * np.maximum(own, near), 2 * samples, spread


def _shift(values: Counts, by: int) -> Counts:
    """Each window's value from `by` windows earlier."""
    return np.pad(values, ((0, 0), (by, 0)))[:, : values.shape[1]]


def _trailing(values: Counts, length: int) -> Counts:
    sums = np.cumsum(values, axis=1)
    return sums - _shift(sums, length)


def _with_neighbours(values: Counts) -> Counts:
    padded = np.pad(values, ((0, 0), (1, 1)))
    return padded[:, :-2] + values + padded[:, 2:]
