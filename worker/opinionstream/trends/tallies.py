"""The narrow tables that the views count: a row for each record, and a row for each of its votes on a theme.

They hold nothing that `records` and the themes do not, so they are outside the store's format: they are built again
whenever the themes or `LAYOUT` change.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any, Literal

import msgspec
from duckdb import DuckDBPyConnection as Connection

from opinionstream.trends import tables
from opinionstream.trends.counting import Row
from opinionstream.trends.settings import DAY
from opinionstream.trends.tables import among
from opinionstream.trends.themes import Finding, Themes

LAYOUT = 4  # raise it with any change to these tables, or to how themes are matched

Status = Literal["counted", "repost", "skipped"]

SIGNS = {"negative": -1, "neutral": 0, "positive": 1}
_CHUNK = 20_000
_FILTERED = """seq BIGINT, time BIGINT, subject VARCHAR, source VARCHAR, rating DOUBLE, tags VARCHAR,
    opinion BOOLEAN, sign TINYINT"""
_TABLES = f"""
    CREATE OR REPLACE TABLE facts ({_FILTERED}, status VARCHAR, mentions INTEGER, repost_hash BIGINT);
    CREATE OR REPLACE TABLE votes ({_FILTERED}, theme VARCHAR, term VARCHAR);
    -- Windows with unusually many negative votes and the lulls between them, and the days still to be searched.
    CREATE OR REPLACE TABLE surges (
        scope VARCHAR, subject VARCHAR, theme VARCHAR, time BIGINT, length BIGINT, negative BIGINT, expected DOUBLE,
        strong BOOLEAN, weak BOOLEAN
    );
    CREATE OR REPLACE TABLE unscanned (version BIGINT, day BIGINT);
"""
_TAG = re.compile(r"[^\n]+")


def tag(key: str, value: str) -> str:
    """One attribute as it stands in the `tags` column. JSON escapes line breaks, so tags cannot run together."""
    return f"\n{tables.as_json([key, value])}\n"


def read_tags(tags: str) -> list[tuple[str, str]]:
    return [msgspec.json.decode(line, type=tuple[str, str]) for line in _TAG.findall(tags)]


def read_rows(db: Connection, seqs: Collection[int]) -> list[Row]:
    return tables.select(db, Row, f"FROM records WHERE {among('seq', seqs)}") if seqs else []


def findings(row: Row, themes: Themes) -> list[Finding]:
    if row.aspects is None:  # until they arrive, nobody knows which sentences have none
        return []
    subjects = [row.subject, *row.mentioned] if row.subject else row.mentioned
    return themes.findings(row.text, row.aspects, row.sentences or (), subjects)


def rebuild(db: Connection, themes: Themes) -> None:
    db.execute(_TABLES)
    (last,) = tables.one(db, "SELECT coalesce(max(seq), 0) FROM records")
    stand_ins = _stand_ins(db, "true", "true")
    for start in range(0, last + 1, _CHUNK):
        rows = tables.select(db, Row, f"FROM records WHERE seq >= {start} AND seq < {start + _CHUNK}")
        _add(db, rows, themes, stand_ins)
    rescan(db)


def rescan(db: Connection) -> None:
    """Have every day searched for surges again."""
    db.execute("DELETE FROM surges; DELETE FROM unscanned")
    db.execute(f"INSERT INTO unscanned SELECT DISTINCT 0, time // {DAY} FROM votes WHERE time >= 0")


def update(
    db: Connection, dropped: Sequence[Row], added: Sequence[Row], themes: Themes, version: int, *, publish: bool
) -> None:
    """Follow a change to `records`. With `publish`, the figures that change are queued for publishing."""
    stand_ins: set[int] = set()
    gone = {row.seq for row in dropped}
    stories = {row.id_hash if row.repost_hash is None else row.repost_hash for row in (*dropped, *added)}
    reposts = among("repost_hash", stories)
    counted = db.execute(f"SELECT seq FROM facts WHERE status = 'counted' AND {reposts}").fetchall()
    if counted or any(row.repost_hash is not None for row in added) or dropped:
        stand_ins = _stand_ins(db, reposts, among("id_hash", stories))
        flipped = (stand_ins ^ {seq for (seq,) in counted}) - gone - {row.seq for row in added}
        if flipped:
            added = [*added, *read_rows(db, flipped)]
            gone |= flipped
    if gone:
        _note_changes(db, among("seq", gone), version, publish)
        for table in ("facts", "votes"):
            db.execute(f"DELETE FROM {table} WHERE {among('seq', gone)}")
    if added:
        _add(db, added, themes, stand_ins)
        _note_changes(db, among("seq", [row.seq for row in added]), version, publish)


def _stand_ins(db: Connection, reposts: str, originals: str) -> set[int]:
    """For each original that is not stored, the earliest repost, which is counted in its place."""
    found = db.execute(
        f"""SELECT repost_hash, arg_min(seq, (time, fingerprint)) FROM records
            WHERE repost_hash IS NOT NULL AND skipped IS NULL AND {reposts} GROUP BY ALL"""
    ).fetchall()
    if not found:
        return set()
    stored = db.execute(
        f"""SELECT id_hash FROM records WHERE repost_hash IS NULL AND {originals}
            AND {among("id_hash", [story for story, _ in found])}"""
    ).fetchall()
    present = {story for (story,) in stored}
    return {seq for story, seq in found if story not in present}


def _add(db: Connection, rows: Sequence[Row], themes: Themes, stand_ins: Collection[int]) -> None:
    facts, votes = [], []
    for row in rows:
        status: Status = "counted" if row.repost_hash is None or row.seq in stand_ins else "repost"
        if row.skipped:
            status = "skipped"
        shared = {
            "seq": row.seq,
            "time": row.time,
            "subject": row.subject,
            "source": row.source,
            "rating": row.rating,
            "tags": _tags(row.attributes),
            "opinion": any(sentence.subjectivity == "subjective" for sentence in row.sentences or ()),
        }
        facts.append(
            {
                **shared,
                "sign": SIGNS[row.polarity or "neutral"],
                "status": status,
                "mentions": len(row.aspects or ()),
                "repost_hash": row.repost_hash,
            }
        )
        if status == "counted":
            balances: dict[str, int] = {}
            terms: dict[str, str | None] = {}
            for finding in findings(row, themes):
                balances[finding.theme] = balances.get(finding.theme, 0) + SIGNS[finding.sentiment]
                terms.setdefault(finding.theme, finding.term)
            for theme, balance in balances.items():
                votes.append({**shared, "sign": (balance > 0) - (balance < 0), "theme": theme, "term": terms[theme]})
    tables.insert(db, "facts", facts)
    tables.insert(db, "votes", votes)


def _tags(attributes: dict[str, Any]) -> str:
    return "".join(
        tag(key, item if isinstance(item, str) else msgspec.json.encode(item).decode())
        for key, value in attributes.items()
        for item in (value if isinstance(value, list) else [value])
        if item not in (None, "")
    )


def _note_changes(db: Connection, seqs: str, version: int, publish: bool) -> None:
    changed = f"FROM votes WHERE time >= 0 AND {seqs}"
    db.execute(f"INSERT INTO unscanned SELECT DISTINCT {version}, time // {DAY} {changed}")
    if publish:
        db.execute(f"INSERT INTO unpublished SELECT DISTINCT {version}, time // 60 * 60, subject, theme {changed}")
