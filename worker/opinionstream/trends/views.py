"""The figures of each page. docs/dashboard.md describes their JSON."""

from collections import Counter, defaultdict
from math import ceil, floor

from opinionstream.trends import incidents
from opinionstream.trends.figures import SMALL_SAMPLE, Figures, Tally, movement, net_change, rating_effect
from opinionstream.trends.scope import CELL_SUMS, RATED_SUMS, SIGN_SUMS, Scope, counted, from_sums
from opinionstream.trends.selection import Where
from opinionstream.trends.tallies import read_tags
from opinionstream.trends.themes import NO_ASPECT

_RANKED = 300  # the themes from which the overview picks
_TOP = 8
_SUBJECTS = 12
_LINES = 6
_OPTIONS = 300
_IS_SUBJECT = "subject IS NOT DISTINCT FROM ?"


def overview(scope: Scope, window: int) -> Figures:
    query = f"SELECT {scope.step_number}, sum(opinion::TINYINT), {RATED_SUMS} FROM facts WHERE {{}} GROUP BY 1"
    steps = scope.rows(query, counted("facts", scope.where))
    opinions = {number: count for number, count, *_ in steps}
    tallies = {number: from_sums(*sums) for number, _, *sums in steps}
    total = Tally.of_all(tallies.values())
    periods = _periods(scope, total)
    ranked = _themes(
        scope, total, periods, _RANKED, rated=scope.span is None
    )  # with no time, ratings replace the movers
    named = [theme for theme in ranked if theme["theme"] != NO_ASPECT]
    criticised = _most(named, "negative")
    movers = [{"theme": theme["theme"], **theme["movement"]} for theme in named if theme["movement"]]
    movers.sort(key=lambda mover: (not mover["significant"], -abs(mover["share"] - mover["share_before"])))
    costly = [theme for theme in named if (theme.get("rating_effect") or 0) < 0]
    largest = sorted(incidents.selected(scope, window), key=lambda incident: -incident.excess)
    worst = criticised[0]["theme"] if criticised else None
    return {
        **scope.header(),
        "totals": {
            **total.figures(),
            **_opinions(sum(opinions.values()), total.records),
            "rated": total.rated,
            "rating": total.rating,
            "records_now": periods[0].records,
            "records_before": periods[1].records,
            **net_change(*periods),
        },
        **_timeline(scope, tallies, opinions),
        "praised": _most(named, "positive"),
        "criticised": criticised,
        "unnamed": next((theme for theme in ranked if theme["theme"] == NO_ASPECT), None),
        "movers": movers[:_TOP],
        "costliest": sorted(costly, key=lambda theme: theme["rating_effect"] * theme["rated"])[:_TOP],
        "worst_subject": None if worst is None else _worst_subject(scope, worst),
        "worst_incident": next((one.figures(window) for one in largest if one.theme == worst), None),
        "incidents": [incident.figures(window) for incident in largest[:3]],
    }


def themes(scope: Scope, limit: int) -> Figures:
    total = scope.total("facts", scope.where)
    ranked = _themes(scope, total, _periods(scope, total), limit + 1, rated=True)
    return {**scope.header(), "records": total.records, "themes": ranked[:limit], "more": len(ranked) > limit}


def theme(scope: Scope, name: str) -> Figures:
    where = scope.where.also("theme = ?", name)
    scope.condense(f"subject, {scope.step_number} AS step", RATED_SUMS, where)
    total, everything = scope.total("cells", Where()), scope.total("facts", scope.where)
    changes = [scope.total("votes", half.also("theme = ?", name)) for half in scope.halves or ()] or [Tally()] * 2
    by_subject = scope.tallies("cells", "subject", Where(), limit=50)
    sizes = scope.tallies("facts", "subject", scope.where, among=list(by_subject))
    subjects = [
        {"subject": subject, **tally.figures(), "negative_share": tally.negative / sizes[subject].records}
        for subject, tally in sorted(by_subject.items(), key=lambda item: -item[1].negative)
    ]
    terms = scope.tallies("votes", "term", where.also("term IS NOT NULL"), limit=15)
    return {
        **scope.header(),
        "theme": name,
        "totals": {
            **total.figures(),
            **net_change(*changes),
            **rating_effect(total, everything, scope.rating_variance),
        },
        **_timeline(scope, scope.tallies("cells", "step", Where())),
        "subjects": subjects,
        "complaints": _complaints(scope, [row["subject"] for row in subjects[:_LINES]]),
        "terms": [{"term": term, **tally.figures()} for term, tally in terms.items()],
    }


def comparison(scope: Scope, limit: int) -> Figures:
    most = max(_SUBJECTS, len(scope.selection.subjects))
    subjects = scope.tallies("facts", "subject", scope.where, limit=most + 1)
    more = len(subjects) > most
    if more:
        subjects.popitem()
    scope.condense("theme, subject", SIGN_SUMS, scope.where.any_of(_IS_SUBJECT, list(subjects) if more else []))
    ranked = scope.theme_tallies("cells", Where(), limit)
    query = f"SELECT theme, subject, {CELL_SUMS} FROM cells WHERE {{}} GROUP BY ALL"
    rows = scope.rows(query, Where().any_of("theme = ?", list(ranked)))
    cells = {(name, subject): from_sums(*sums) for name, subject, *sums in rows}
    return {
        **scope.header(),
        "subjects": [{"subject": name, **tally.figures()} for name, tally in subjects.items()],
        "more": more,
        "themes": list(ranked),
        "cells": [
            {"theme": name, "subject": subject, **cell.figures(), "negative_share": cell.negative / size.records}
            for name in ranked
            for subject, size in subjects.items()
            if (cell := cells.get((name, subject)))
        ],
    }


def filters(scope: Scope) -> Figures:
    """The values that there are to choose from, the most frequent first."""

    def values(column: str, limit: int = _OPTIONS) -> list[Figures]:
        query = f"SELECT {column}, count(*) FROM facts WHERE {{}} GROUP BY ALL ORDER BY 2 DESC, 1 LIMIT {limit}"
        return [{"value": value, "records": count} for value, count in scope.rows(query, scope.where)]

    attributes: dict[str, Counter[str]] = defaultdict(Counter)
    for combination in values("tags", 5000):
        for key, value in read_tags(combination["value"]):
            attributes[key][value] += combination["records"]
    ratings: Counter[int] = Counter()
    for rating in values("rating", 5000):
        if rating["value"] is not None:
            ratings[floor(rating["value"] + 0.5)] += rating["records"]
    return {
        "subjects": values("subject"),
        "sources": values("source"),
        "ratings": [{"value": value, "records": count} for value, count in sorted(ratings.most_common(_OPTIONS))],
        "attributes": {
            key: [value for value, _ in counts.most_common(_OPTIONS)] for key, counts in sorted(attributes.items())[:20]
        },
    }


def _periods(scope: Scope, total: Tally) -> tuple[Tally, Tally]:
    """All records of the later and of the earlier period."""
    if scope.halves is None:
        return Tally(), Tally()
    later, earlier = scope.halves
    return scope.total("facts", later) if scope.start is None else total, scope.total("facts", earlier)


def _themes(scope: Scope, total: Tally, periods: tuple[Tally, Tally], limit: int, *, rated: bool) -> list[Figures]:
    ranked = scope.theme_tallies("votes", scope.where, limit, rated=rated)
    later: dict[str, Tally] = {}
    earlier: dict[str, Tally] = {}
    if scope.halves is not None:
        names = list(ranked)
        later = scope.tallies("votes", "theme", scope.halves[0], among=names) if scope.start is None else ranked
        earlier = scope.tallies("votes", "theme", scope.halves[1], among=names)
    rows = []
    for name, tally in ranked.items():
        now, before = later.get(name, Tally()), earlier.get(name, Tally())
        rows.append(
            {
                "theme": name,
                **tally.figures(),
                "share": tally.records / total.records,
                "records_now": now.records,
                "records_before": before.records,
                **net_change(now, before),
                **(rating_effect(tally, total, scope.rating_variance) if rated else {}),
                "movement": movement(now, before, periods[0].records, periods[1].records),
            }
        )
    return rows


def _most(ranked: list[Figures], sentiment: str) -> list[Figures]:
    return sorted((row for row in ranked if row[sentiment]), key=lambda row: -row[sentiment])[:_TOP]


def _worst_subject(scope: Scope, name: str) -> Figures:
    query = "SELECT subject, count(*) FROM votes WHERE {} GROUP BY ALL ORDER BY 2 DESC, 1 LIMIT 1"
    ((subject, negative),) = scope.rows(query, scope.where.also("theme = ? AND sign = -1", name))
    return {"theme": name, "subject": subject, "negative": negative}


def _timeline(scope: Scope, tallies: dict[int, Tally], opinions: dict[int, int] | None = None) -> Figures:
    """Each step's figures, and the same over a rolling run of steps that is long enough to show more than noise."""
    starts = scope.steps()

    def over(first: int, last: int) -> Figures:
        numbers = range(max(0, first), last + 1)
        tally = Tally.of_all(tallies.get(number, Tally()) for number in numbers)
        figures = {**scope.bounds(starts[numbers[0]], starts[last] + scope.step), **tally.figures()}
        if opinions is not None:
            figures |= _opinions(sum(opinions.get(number, 0) for number in numbers), tally.records)
        return figures

    timeline = [over(number, number) for number in range(len(starts))]
    records = sum(step["records"] for step in timeline)
    run = max(1, min(len(starts) // 4, ceil(2 * SMALL_SAMPLE * len(starts) / max(1, records))))
    rolling = [over(number + 1 - run, number) for number in range(len(starts))]
    return {"timeline": timeline, "rolling": rolling, "rolling_steps": run}


def _opinions(count: int, records: int) -> Figures:
    return {"opinions": count, "opinion_share": count / records if records else None}


def _complaints(scope: Scope, subjects: list[str | None]) -> list[Figures]:
    """Negative votes over time for each of a few subjects, from the condensed votes of one theme."""
    query = "SELECT subject, step, (decided - balance) // 2 FROM cells WHERE {}"
    rows = scope.rows(query, Where().any_of(_IS_SUBJECT, subjects))
    counts = {(subject, number): count for subject, number, count in rows}
    return [
        {"subject": subject, **scope.bounds(start, start + scope.step), "negative": counts.get((subject, number), 0)}
        for subject in subjects
        for number, start in enumerate(scope.steps())
    ]
