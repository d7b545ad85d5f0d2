"""Measures the alerts on simulated hourly streams with daily cycles. The result does not depend on the machine.

python -m benchmarks.trends_alerts
"""

from dataclasses import dataclass

import click
import numpy as np
from numpy.typing import ArrayLike, NDArray

from opinionstream.trends.surges import Counts, judge

_THEMES = 200
_HOURS = 24
_START = 14 * _HOURS  # the history that the baselines rest on
_WEEK = 7 * _HOURS
_QUIET = 6  # windows after which a rise is another incident


@dataclass(frozen=True)
class Stream:
    name: str
    swing: float = 0.6  # the busiest hour is 1 + swing times the mean, and the quietest 1 - swing
    own_phases: bool = False  # each theme peaks at its own time of day
    weekend: float = 1.0
    burstiness: float = 0.0  # standard deviation of each window's rate, relative to its mean

    def rates(self, rng: np.random.Generator, levels: NDArray[np.float64], hours: int) -> NDArray[np.float64]:
        hour = np.arange(hours) + rng.integers(_WEEK)
        phase = rng.random((len(levels), 1)) * self.own_phases
        daily = 1 + self.swing * np.sin(2 * np.pi * (hour / _HOURS + phase))
        rates: NDArray[np.float64] = levels[:, None] * daily * np.where(hour % _WEEK >= 5 * _HOURS, self.weekend, 1)
        return rates

    def draw(self, rng: np.random.Generator, rates: Counts, rise: ArrayLike = 1) -> tuple[Counts, Counts]:
        """Complaints, and all records. Each theme is a trial in which it alone rises. Half of all records complain."""
        usual = rng.poisson(2 * rates.sum(axis=0) - rates)
        rates = rates * np.asarray(rise)
        if self.burstiness:
            rates = rates * rng.gamma(self.burstiness**-2, self.burstiness**2, rates.shape)
        counts = rng.poisson(rates).astype(np.float64)
        return counts, usual + counts


STREAMS = (
    Stream("daily cycle, 4 to 1"),
    Stream("daily cycle, 19 to 1, peaks differ by theme", swing=0.9, own_phases=True),
    Stream("daily cycle, weekends at 60%", weekend=0.6),
    Stream("daily cycle, bursty by 20%", burstiness=0.2),
)


def caught(stream: Stream, rounds: int, *, at_the_time: bool, history: int = _START) -> float:
    """The share of triplings caught in two windows, of a theme at 20 a window: when it triples, or on average."""
    rng = np.random.default_rng(1)
    hits = []
    for _ in range(rounds):
        rates = stream.rates(rng, np.full(_THEMES, 20.0), history + _HOURS + 2)
        rows, onsets = np.arange(_THEMES), history + rng.integers(_HOURS, size=_THEMES)
        if at_the_time:
            rates *= 20 / rates[rows, onsets][:, None]
        rise = np.where(np.arange(rates.shape[1]) >= onsets[:, None], 3, 1)
        alarms = judge(*stream.draw(rng, rates, rise), _HOURS).strong
        hits.append(alarms[rows, onsets] | alarms[rows, onsets + 1])
    return float(np.mean(hits))


def false_alarms(stream: Stream, weeks: int, *, from_empty: bool = False) -> float:
    """Incidents a week over 200 themes, half of them at 20 a window and the rest between 0.05 and 200.

    Those found in hours and in days are added up, though the service would report an overlapping pair as one.
    """
    rng = np.random.default_rng(2)
    start, total = (0 if from_empty else _START), 0
    for _ in range(weeks):
        levels = np.concatenate([np.full(_THEMES // 2, 20.0), np.geomspace(0.05, 200, _THEMES // 2)])
        hourly = stream.draw(rng, stream.rates(rng, levels, start + _WEEK))
        for hours in (1, _HOURS):
            counts, volume = (values.reshape(_THEMES, -1, hours).sum(axis=2) for values in hourly)
            for row in judge(counts, volume, _HOURS // hours).strong[:, start // hours :]:
                total += int((np.diff(np.flatnonzero(row), prepend=-_WEEK) > max(1, _QUIET // hours)).sum())
    return total / weeks


@click.command()
@click.option("--weeks", default=50, show_default=True)
def main(weeks: int) -> None:
    click.echo(
        "| Stream | Caught: 20 at the time | Caught: 20 on average | False alarms a week "
        "| Caught on the third day | False alarms in the first week |\n|---|---|---|---|---|---|"
    )
    for stream in STREAMS:
        shares = [f"{caught(stream, 10, at_the_time=at_the_time):.1%}" for at_the_time in (True, False)]
        usual, first = (f"{false_alarms(stream, weeks, from_empty=empty):.2f}" for empty in (False, True))
        early = f"{caught(stream, 10, at_the_time=True, history=2 * _HOURS):.1%}"
        click.echo(f"| {' | '.join([stream.name, *shares, usual, early, first])} |")


if __name__ == "__main__":
    main()
