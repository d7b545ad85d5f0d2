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
_FIRST_WINDOWS = 4  # of history, without which nothing is judged
_QUIET_SHARE = 0.1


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
    known = np.cumsum(np.cumsum(volume, axis=1) > 0, axis=1) > _FIRST_WINDOWS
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
    lags = [day * per_day for day in range(1, BASELINE_DAYS + 1)]
    half = max(1, per_day // 2)
    around = np.minimum(_trailing(volume, half), _trailing(volume[:, ::-1], half)[:, ::-1])
    around = np.where(np.cumsum(volume, axis=1) > 0, around + 1, 0)  # 0 before the first record
    bar = _QUIET_SHARE * _shift(_trailing(volume, 2 * half), 2) / 2
    past = np.stack([_shift(counts, lag) for lag in lags])  # (days, series, windows)
    valid = np.stack([_shift(around, lag) > bar for lag in lags])
    days = valid.sum(axis=0)

    # An earlier incident must not become the norm, so each day is held to about twice the median.
    ordered = np.sort(np.where(valid, past, np.inf), axis=0)
    median = np.take_along_axis(ordered, (days // 2)[None], axis=0)
    past = np.where(valid, np.minimum(past, 2 * median + 3), 0)
    total = past.sum(axis=0)
    mean = total / np.maximum(days, 1)
    squares = (np.where(valid, past - mean, 0) ** 2).sum(axis=0)
    stretch = max(per_day, BASELINE_DAYS)
    spread = np.maximum(1, _trailing(squares, stretch) / (_trailing(mean * np.maximum(days - 1, 0), stretch) + 1))

    if per_day < 12:  # windows this long differ too much from their neighbours to borrow from them
        return (total + 0.5) / np.maximum(days, 1), days.astype(np.float64), spread
    # A low estimate is what raises false alarms, so the neighbouring times of day may lift it.
    own = (total + 0.5) / np.maximum(days, 1)
    near = (_with_neighbours(total) + 0.5) / np.maximum(_with_neighbours(days.astype(np.float64)), 1)
    return np.maximum(own, near), 3.0 * days, spread


def _shift(values: Counts, by: int) -> Counts:
    """Each window's value from `by` windows earlier."""
    return np.pad(values, ((0, 0), (by, 0)))[:, : values.shape[1]]


def _trailing(values: Counts, length: int) -> Counts:
    sums = np.cumsum(values, axis=1)
    return sums - _shift(sums, length)


def _with_neighbours(values: Counts) -> Counts:
    padded = np.pad(values, ((0, 0), (1, 1)))
    return padded[:, :-2] + values + padded[:, 2:]
