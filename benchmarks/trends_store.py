"""Builds a large store for benchmarks.trends_speed: one simulated day, copied back in time by SQL."""

import asyncio
import itertools
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opinionstream.events import Aspect, AspectEvent, EventPair, Sentence, Sentiment, Subjectivity, SubjectivityEvent
from opinionstream.records.record import Origin
from opinionstream.trends import tables, tallies
from opinionstream.trends.counting import moment
from opinionstream.trends.scan import scan
from opinionstream.trends.settings import DAY
from opinionstream.trends.store import Batch, Store
from opinionstream.trends.themes import Themes

MENTIONS = 5_000_000

_RECORDS_A_DAY = 25_000
_SENTIMENTS: tuple[Sentiment, ...] = ("negative", "negative", "neutral", "positive", "positive", "positive")


def simulated(times: Iterator[float], prefix: str, seed: int = 0) -> Iterator[EventPair]:
    """Records of about 200 characters, with 3 sentences and 2 mentions on average, over 12 subjects and 5,000 terms."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(3, 8))) for _ in range(10_000)]
    terms = [*sorted(Themes().names), *words[:5000]]
    term_weights = list(itertools.accumulate(1 / rank for rank in range(2, len(terms) + 2)))
    for number, when in enumerate(times):
        text, aspects, sentences = "", [], []
        for place in range(rng.randint(1, 5)):
            start, sentiment = len(text), rng.choice(_SENTIMENTS)
            if rng.random() < 2 / 3:
                (term,) = rng.choices(terms, cum_weights=term_weights)
                aspects.append(Aspect(term, term, start, start + len(term), place, sentiment, round(rng.random(), 3)))
                text += term + " "
            text += " ".join(rng.choices(words, k=9)) + ". "
            sure = round(rng.random(), 3)
            kind: Subjectivity = "objective" if sentiment == "neutral" else "subjective"
            sentences.append(Sentence(start, len(text) - 1, kind, sure, sentiment, sure))
        is_review = rng.random() < 0.6
        envelope: dict[str, Any] = {
            "id": f"{rng.getrandbits(128):032x}",
            "record_id": f"{prefix}{number}",
            "source": "reviews" if is_review else "tweets",
            "subject": f"Brand {int(12 * rng.random() ** 2)}",
            "mentioned": [],
            "time": moment(int(when)),
            "time_source": "record",
            "rating": rng.randint(1, 5) if is_review else None,
            "repost_of": f"{prefix}{rng.randrange(number)}" if number and rng.random() < 0.02 else None,
            "attributes": {"country": f"C{int(30 * rng.random() ** 3)}"},
            "origin": Origin(0, number),
            "model": "simulated",
            "text": text,
        }
        yield (
            AspectEvent(**envelope, aspects=aspects),
            SubjectivityEvent(
                **envelope, subjectivity="subjective", polarity=sentences[0].polarity, sentences=sentences
            ),
        )


def build(path: Path, mentions: int) -> None:
    yesterday = int(time.time()) - DAY
    times = (yesterday + DAY * number / _RECORDS_A_DAY for number in range(_RECORDS_A_DAY))
    unfinished = path.with_suffix(".part")
    unfinished.unlink(missing_ok=True)
    with Store(unfinished, Themes()) as store:
        store.add(Batch([event for pair in simulated(times, "day-") for event in pair]))
        days = -(-mentions // store.summary.mentions)
        with store.transaction() as db:
            # Every third day, one subject's complaints about delivery come four times over for six hours.
            db.execute(
                f"""CREATE TEMP TABLE copies AS
                    SELECT seq AS old, back, row_number() OVER (ORDER BY back DESC, seq, repeat) AS new FROM (
                        SELECT seq, back, 0 AS repeat FROM records, range({days}) days(back)
                        UNION ALL SELECT seq, back, repeat
                        FROM votes, range(1, {days}, 3) days(back), range(1, 4) r(repeat)
                        WHERE theme = 'delivery' AND subject = 'Brand 0' AND sign = -1
                            AND time < {yesterday + 6 * 3600})"""
            )
            for table in ("records", "facts", "votes"):
                db.execute(f"CREATE TEMP TABLE {table}_day AS FROM {table}; DELETE FROM {table}")
            (last,) = tables.one(db, "SELECT max(new) FROM copies")
            db.execute(f"UPDATE meta SET value = '{last}' WHERE key = 'last_seq'")
        fresh = {name: f"hash({name}, new)::HUGEINT - {2**63}" for name in ("slot_hash", "fingerprint")}
        story = {name: f"xor({name}, back)" for name in ("id_hash", "repost_hash")}
        changes = {
            "records": {**fresh, **story, "record_id": "record_id || '-' || new"},
            "facts": {"repost_hash": story["repost_hash"]},
            "votes": {},
        }
        for start in range(0, last, 500_000):
            with store.transaction() as db:
                for table, columns in changes.items():
                    moved = {"seq": "new", "time": f"time - back * {DAY}", **columns}
                    replaced = ", ".join(f"{value} AS {name}" for name, value in moved.items())
                    db.execute(
                        f"""INSERT INTO {table} SELECT one.* REPLACE ({replaced}) FROM {table}_day one
                            JOIN copies ON one.seq = old
                            WHERE new > {start} AND new <= {start + 500_000} ORDER BY new"""
                    )
        with store.transaction() as db:
            tallies.rescan(db)
        asyncio.run(scan(store, float("inf")))
    unfinished.rename(path)


def regroup(path: Path) -> None:
    """Bring a store built under other themes up to date, so that no timed run does that work."""
    with Store(path, Themes()) as store:
        asyncio.run(scan(store, float("inf")))
