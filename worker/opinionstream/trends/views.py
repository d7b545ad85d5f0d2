"""The figures of each page. docs/dashboard.md describes their JSON."""

from collections import Counter, defaultdict

from opinionstream.trends import incidents
from opinionstream.trends.figures import Figures, Tally, movement, net_change, rating_effect
from opinionstream.trends.scope import SIGN_SUMS, Scope, counted, from_sums
from opinionstream.trends.selection import Where
from opinionstream.trends.tallies import read_tags
from opinionstream.trends.themes import NO_ASPECT

_RANKED = 300  # the themes from which the overview picks
_TOP = 8
_SUBJECTS = 12
_LINES = 6
_OPTIONS = 300


def overview(scope: Scope, window: int) -> Figures:
    timeline, undated = _timeline(scope, "facts", scope.where)
    total = scope.total("facts", scope.where)
    periods = _periods(scope, total)
    ranked = _themes(scope, total, periods, _RANKED)
    named = [theme for theme in ranked if theme["theme"] != NO_ASPECT]
    criticised = _most(named, "negative")
    movers = [{"theme": theme["theme"], **theme["movement"]} for theme in ranked if theme["movement"]]
    opinions = undated + sum(step["opinions"] for step in timeline)
    largest = sorted(incidents.selected(scope, window), key=lambda incident: -incident.excess)[:3]
    return {
        **scope.header(),
        "totals": {
            **total.figures(),
            "opinions": opinions,
            "opinion_share": opinions / total.records if total.records else None,
            "rated": total.rated,
            "rating": total.rating,
            "records_now": periods[0].records,
            "records_before": periods[1].records,
            **net_change(*periods),
        },
        "timeline": timeline,
        "praised": _most(named, "positive"),
        "criticised": criticised,
        "unnamed": next((theme for theme in ranked if theme["theme"] == NO_ASPECT), None),
        "movers": sorted(movers, key=lambda mover: -abs(mover["share"] - mover["share_before"]))[:_TOP],
        "worst_subject": _worst_subject(scope, criticised[0]["theme"]) if criticised else None,
        "incidents": [incident.figures(window) for incident in largest],
    }


def themes(scope: Scope, limit: int) -> Figures:
    total = scope.total("facts", scope.where)
    ranked = _themes(scope, total, _periods(scope, total), limit + 1)
    return {**scope.header(), "records": total.records, "themes": ranked[:limit], "more": len(ranked) > limit}


def theme(scope: Scope, name: str) -> Figures:
    where = scope.where.also("theme = ?", name)
    total, everything = scope.total("votes", where), scope.total("facts", scope.where)
    changes = [scope.total("votes", half.also("theme = ?", name)) for half in scope.halves or ()] or [Tally()] * 2
    by_subject = scope.tallies("votes", "subject", where, limit=50)
    sizes = scope.tallies("facts", "subject", scope.where, among=list(by_subject))
    subjects = [
        {"subject": subject, **tally.figures(), "negative_share": tally.negative / sizes[subject].records}
        for subject, tally in sorted(by_subject.items(), key=lambda item: -item[1].negative)
    ]
    terms = scope.tallies("votes", "term", where.also("term IS NOT NULL"), limit=15)
    return {
        **scope.header(),
        "theme": name,
        "totals": {**total.figures(), **net_change(*changes), **rating_effect(total, everything)},
        "timeline": _timeline(scope, "votes", where)[0],
        "subjects": subjects,
        "complaints": _complaints(scope, where, [row["subject"] for row in subjects[:_LINES]]),
        "terms": [{"term": term, **tally.figures()} for term, tally in terms.items()],
    }


def comparison(scope: Scope, limit: int) -> Figures:
    most = max(_SUBJECTS, len(scope.selection.subjects))
    subjects = scope.tallies("facts", "subject", scope.where, limit=most + 1)
    more = len(subjects) > most
    if more:
        subjects.popitem()
    ranked = scope.theme_tallies(limit)
    where = scope.where.also(f"theme IN ({', '.join('?' * len(ranked)) or 'NULL'})", *ranked)
    if more:
        where = where.any_of("subject IS NOT DISTINCT FROM ?", list(subjects))
    rows = scope.rows(f"SELECT theme, subject, {SIGN_SUMS} FROM votes WHERE {{}} GROUP BY ALL", where)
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
    ratings = [rating for rating in values("round(rating)::INTEGER", 102) if rating["value"] is not None]
    return {
        "subjects": values("subject"),
        "sources": values("source"),
        "ratings": sorted(ratings, key=lambda rating: rating["value"]),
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


def _themes(scope: Scope, total: Tally, periods: tuple[Tally, Tally], limit: int) -> list[Figures]:
    ranked = scope.theme_tallies(limit, rated=total.rated > 0)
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
                **rating_effect(tally, total),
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


def _timeline(scope: Scope, table: str, where: Where) -> tuple[list[Figures], int]:
    """Each step's figures, and the opinions that have no time."""
    opinions = "sum(opinion::TINYINT)" if table == "facts" else "0"
    query = f"SELECT {scope.step_number}, {opinions}, {SIGN_SUMS} FROM {table} WHERE {{}} GROUP BY 1"
    found = {number: (count, from_sums(*sums)) for number, count, *sums in scope.rows(query, counted(table, where))}
    timeline = []
    for number, start in enumerate(scope.steps()):
        count, tally = found.get(number, (0, Tally()))
        step = {**scope.step_bounds(start), **tally.figures()}
        if table == "facts":
            step |= {"opinions": count, "opinion_share": count / tally.records if tally.records else None}
        timeline.append(step)
    return timeline, found.get(None, (0, Tally()))[0]


def _complaints(scope: Scope, where: Where, subjects: list[str | None]) -> list[Figures]:
    """Negative votes over time for each of a few subjects."""
    where = where.also("sign = -1").any_of("subject IS NOT DISTINCT FROM ?", subjects)
    rows = scope.rows(f"SELECT subject, {scope.step_number}, count(*) FROM votes WHERE {{}} GROUP BY ALL", where)
    counts = {(subject, number): count for subject, number, count in rows}
    return [
        {"subject": subject, **scope.step_bounds(start), "negative": counts.get((subject, number), 0)}
        for subject in subjects
        for number, start in enumerate(scope.steps())
    ]
