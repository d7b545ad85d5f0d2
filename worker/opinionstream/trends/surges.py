"""Finds the windows in which a series of counts is significantly above its usual level for that time of day."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from opinionstream.trends.settings import DAY

Counts = NDArray[np.float64]  # (series, windows)

BASELINE_DAYS = 7
FIRST_RECORDS = 10  # a subject's history starts here, as a few stray records may come long before its feed does
NEW_DAYS = BASELINE_DAYS // 2 + 1  # until a new subject is in most days of the baseline of the sum over subjects

# A strong window opens an incident, and weak ones only keep it open. Each needs a score and a ratio to the expected.
_STRONG = (4.6, 2.0)
_WEAK = (2.3, 1.5)
_FEWEST = 5
_FEWEST_A_DAY = 12  # longer windows differ too much from their neighbours to borrow from them
_QUIET_SHARE = 0.1  # of the present volume; a day with less was an outage, or before the data began
_SLOWEST = 0.6  # pace of a quiet day
_FASTEST = 1.3  # pace of a busy day, while the baseline may hold nothing but a weekend
_UNSEEN_PEAK = 1.5  # how far the hours that a first day has not shown yet may lie above those that it has
_ASSUMED_BURSTINESS = 0.18  # of a window's rate, until there are days to measure it on
_STEADY_VOLUME = 100  # records; added to each side of a ratio of volumes, so that small ones do not swing it


class Verdict(NamedTuple):
    expected: Counts
    strong: NDArray[np.bool_]
    weak: NDArray[np.bool_]  # includes the strong


def lengths(window: int) -> list[int]:
    """The windows that are judged. Whole days show a rise in a theme that has too few mentions for shorter ones."""
    return sorted({window, DAY})


def look_back(window: int) -> int:
    """The history that a verdict rests on: the baseline, and the stretch over which its spread is measured."""
    return (BASELINE_DAYS + -(-BASELINE_DAYS * window // DAY)) * DAY


def quiet_time(window: int) -> int:
    """How long a theme must be back to normal for its next rise to be another incident."""
    return max(window, min(6 * window, DAY))


def with_lulls(weak: NDArray[np.bool_], window: int) -> NDArray[np.bool_]:
    """The surging windows, and those between two of them that belong to one incident."""
    places, far = np.arange(weak.shape[1]), 2 * DAY
    last = np.maximum.accumulate(np.where(weak, places, -far), axis=1)
    following = np.minimum.accumulate(np.where(weak, places, len(places) + far)[:, ::-1], axis=1)[:, ::-1]
    joined: NDArray[np.bool_] = following - last <= 1 + quiet_time(window) // window
    return joined


def judge(counts: Counts, volume: Counts, per_day: int, new: Counts | None = None) -> Verdict:
    """Judge each window by the windows before it alone.

    `volume` is all that the series' subject received. It tells a day without complaints from a day without data.
    `new` is the part of it from feeds that the baseline lacks, which are expected to complain at the usual rate.
    """
    expected, days, spread = _same_time_of_day(counts, volume, per_day)
    # In its first day a series has no such time yet, so it must beat its own busiest stretch.
    young = days == 0
    busiest = np.maximum.accumulate(_shift(_trailing(counts, 3) / 3, 2), axis=1)
    expected = np.where(young, _UNSEEN_PEAK * busiest + 0.5, expected)
    if new is not None:
        expected *= (_trailing(volume, 2) + 1) / (_trailing(volume - new, 2) + 1)
    samples = np.where(young, 3, days * (1 if per_day < _FEWEST_A_DAY else 2))  # windows that it rests on
    # Before half a day has been seen, any morning would look like a surge.
    known = np.cumsum(np.cumsum(volume, axis=1) >= FIRST_RECORDS, axis=1) > np.clip(per_day // 2, 4, 12)
    # A spread measured on few days is often too low, so an assumed one gives way to it only as the baseline fills.
    assumed = 1 + _ASSUMED_BURSTINESS**2 * expected
    doubt = np.minimum(1, (BASELINE_DAYS - days) / (BASELINE_DAYS - 1)) ** 2
    spread = np.maximum(spread, doubt * assumed + (1 - doubt) * spread)
    noise = spread * (1 + 1 / samples)  # the baseline is an estimate too

    def passes(observed: Counts, usual: Counts, bar: tuple[float, float]) -> NDArray[np.bool_]:
        deviance = 2 * (observed * np.log(np.maximum(observed, 1) / usual) - observed + usual)  # Poisson's
        large = observed >= np.maximum(_FEWEST, bar[1] * usual)
        return np.asarray(known & large & (deviance >= bar[0] ** 2 * noise), dtype=np.bool_)

    def rises(bar: tuple[float, float]) -> NDArray[np.bool_]:
        """In this window alone, or in this and the last together while this one is up too."""
        together = passes(_trailing(counts, 2), _trailing(expected, 2), bar) & (counts >= _WEAK[1] * expected)
        return passes(counts, expected, bar) | together

    return Verdict(expected, rises(_STRONG), rises(_WEAK))


def _same_time_of_day(counts: Counts, volume: Counts, per_day: int) -> tuple[Counts, Counts, Counts]:
    """The mean of earlier days, their number, and their variance relative to Poisson's."""

    def earlier(values: Counts) -> Counts:  # (days, series, windows)
        return np.stack([_shift(values, day * per_day) for day in range(1, BASELINE_DAYS + 1)])

    def median(values: Counts) -> Counts:
        middle: Counts = np.take_along_axis(np.sort(np.where(valid, values, np.inf), axis=0), days[None] // 2, axis=0)
        return np.where(days > 0, middle[0], 1)

    # A day counts only if records were arriving on both sides of that time, so never the very first window.
    half = max(1, per_day // 2)
    around = np.minimum(_trailing(volume, half), _trailing(volume[:, ::-1], half)[:, ::-1])
    around = np.where(_shift(np.cumsum(volume, axis=1), 1) > 0, around + 1, 0)
    valid = earlier(around) > _QUIET_SHARE * _shift(_trailing(volume, 2 * half), 2) / 2
    days = valid.sum(axis=0)

    # Less is expected of a quiet day, such as a Sunday. A busy one may be an outage, so more is expected
    # of it only at first, and only if the other records are up too.
    busy = _trailing(volume, 2) + _STEADY_VOLUME
    typical = median(earlier(busy))
    pace, past_pace = np.clip(busy / typical, _SLOWEST, 1), np.clip(earlier(busy) / typical, _SLOWEST, 1)
    others = busy - _trailing(counts, 2)
    pace *= np.where((days > 0) & (days <= 3), np.clip(others / median(earlier(others)), 1, _FASTEST), 1)

    # An earlier incident must not become the norm, so each day is held to about twice the median.
    past = earlier(counts) / past_pace
    past = np.where(valid, np.minimum(past, 2 * median(past) + 3), 0)
    total = past.sum(axis=0)
    mean = total / np.maximum(days, 1)
    squares = (np.where(valid, past - mean, 0) ** 2 * past_pace).sum(axis=0)
    stretch = max(per_day, BASELINE_DAYS)
    spread = np.maximum(1, _trailing(squares, stretch) / (_trailing(mean * np.maximum(days - 1, 0), stretch) + 1))

    own, samples = (total + 0.5) / np.maximum(days, 1), days.astype(np.float64)
    if per_day < _FEWEST_A_DAY:
        return pace * own, samples, spread
    # A low estimate is what raises false alarms, so the neighbouring times of day may lift it.
    near = (_with_neighbours(total) + 0.5) / np.maximum(_with_neighbours(samples), 1)
    return pace * np.maximum(own, near), samples, spread


def _shift(values: Counts, by: int) -> Counts:
    """Each window's value from `by` windows earlier."""
    return np.pad(values, ((0, 0), (by, 0)))[:, : values.shape[1]]


def _trailing(values: Counts, length: int) -> Counts:
    sums = np.cumsum(values, axis=1)
    return sums - _shift(sums, length)


def _with_neighbours(values: Counts) -> Counts:
    padded = np.pad(values, ((0, 0), (1, 1)))
    return padded[:, :-2] + values + padded[:, 2:]
