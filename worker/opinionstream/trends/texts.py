"""The texts behind a number, a page at a time."""

import re
from dataclasses import dataclass

from opinionstream.trends import tables, tallies
from opinionstream.trends.counting import Row, moment
from opinionstream.trends.figures import Figures
from opinionstream.trends.scope import Scope
from opinionstream.trends.selection import ParameterError, Parameters, Where
from opinionstream.trends.themes import Themes

SEARCH_SLICE = 150_000  # records that one request searches, so that a rare word answers as quickly as a common one

_SHOWN = {"counted": "status = 'counted'", "skipped": "status = 'skipped'", "reposts": "status = 'repost'"}
_CURSOR = re.compile(r"([0-9]{1,18})(?:_(-?[0-9]{1,18})?_([0-9]{1,18}))?")
_SEARCH_WORD = re.compile(r'["“”]([^"“”]+)["“”]|(\S+)')
_MOST_WORDS = 10


@dataclass(frozen=True)
class TextQuery:
    theme: str | None = None
    term: str | None = None
    sentiment: str | None = None
    kind: str | None = None
    show: str = "counted"
    words: tuple[str, ...] = ()
    by_arrival: bool = False
    limit: int = 30
    cursor: str | None = None  # the top of the searched slice, then the time and seq of the last text given

    @classmethod
    def parse(cls, parameters: Parameters) -> "TextQuery":
        query = cls(
            theme=parameters.text("theme"),
            term=parameters.text("term"),
            sentiment=parameters.choice("sentiment", list(tallies.SIGNS)),
            kind=parameters.choice("kind", ("opinion", "fact")),
            show=parameters.choice("show", (*_SHOWN, "undated", "all")) or "counted",
            words=tuple(phrase or word for phrase, word in _SEARCH_WORD.findall(parameters.text("q") or "")),
            by_arrival=parameters.choice("order", ("time", "arrival")) == "arrival",
            limit=parameters.number("limit", cls.limit, 500),
            cursor=parameters.text("cursor"),
        )
        if len(query.words) > _MOST_WORDS:
            raise ParameterError("q", f"takes at most {_MOST_WORDS} words. Put a phrase in double quotes")
        if query.cursor is not None and not _CURSOR.fullmatch(query.cursor):
            raise ParameterError("cursor", "must be the value of next in an earlier answer")
        if query.term is not None and query.theme is None:
            raise ParameterError("term", "needs a theme")
        return query


def texts(scope: Scope, query: TextQuery) -> Figures:
    table, where = _matching(scope, query)
    cursor = _CURSOR.fullmatch(query.cursor or "")
    (newest,) = tables.one(scope.db, "SELECT coalesce(max(seq), 0) FROM facts")
    top, bottom = int(cursor[1]) if cursor else newest, 0
    if query.words:
        bottom = max(0, top - SEARCH_SLICE)
        searched = f"seq > {bottom} AND seq <= {top}"
        found = " AND ".join(["contains(lower(text), lower(?))"] * len(query.words))
        where = where.also(
            f"{searched} AND seq IN (SELECT seq FROM records WHERE {searched} AND {found})", *query.words
        )
    order, after = "seq DESC", "true"
    if not query.by_arrival:
        order = "time DESC NULLS LAST, seq DESC"
    if cursor and cursor[3]:
        time, after = cursor[2], f"seq < {cursor[3]}"
        if not query.by_arrival:
            after = (
                f"time < {time} OR time IS NULL OR time = {time} AND {after}" if time else f"time IS NULL AND {after}"
            )
    page = f"SELECT seq, time FROM {table} WHERE {{}} ORDER BY {order} LIMIT {query.limit + 1}"
    keys = scope.rows(page, where.also(after))
    total = None
    if not cursor and not bottom:
        total = (
            len(keys)
            if len(keys) <= query.limit
            else scope.rows(f"SELECT count(*) FROM {table} WHERE {{}}", where)[0][0]
        )
    following = str(bottom) if bottom else None
    if len(keys) > query.limit:
        del keys[query.limit :]
        following = f"{top}_{'' if keys[-1][1] is None else keys[-1][1]}_{keys[-1][0]}"
    rows = {row.seq: row for row in tallies.read_rows(scope.db, [seq for seq, _ in keys])}
    return {
        **scope.header(),
        "total": total,
        "texts": [_text(rows[seq], scope.themes) for seq, _ in keys],
        "next": following,
    }


def _matching(scope: Scope, query: TextQuery) -> tuple[str, Where]:
    where = scope.selection.where.also("time IS NULL") if query.show == "undated" else scope.where
    if query.sentiment:
        where = where.also(f"sign = {tallies.SIGNS[query.sentiment]}")
    kind = {"opinion": "opinion", "fact": "NOT opinion", None: "true"}[query.kind]
    if query.theme is None:
        return "facts", where.also(kind).also(_SHOWN.get(query.show, "true"))
    where = where.also("theme = ?", query.theme).any_of("term = ?", [query.term] if query.term else [])
    return "votes", where.also("false" if query.show in ("skipped", "reposts") else kind)


def _text(row: Row, themes: Themes) -> Figures:
    findings = tallies.findings(row, themes)
    return {
        "record_id": row.record_id,
        "source": row.source,
        "subject": row.subject,
        "time": None if row.time is None else moment(row.time),
        "rating": row.rating,
        "polarity": row.polarity,
        "text": row.text,
        "themes": list(dict.fromkeys(finding.theme for finding in findings)),
        "skipped": row.skipped,
        "repost_of": row.repost_of,
        "attributes": row.attributes,
        "aspects": row.aspects or [],
        "sentences": row.sentences or [],
        "findings": [finding._asdict() for finding in findings],
    }
