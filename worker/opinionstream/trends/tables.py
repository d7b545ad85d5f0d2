"""Moves rows in and out of DuckDB as JSON, which is many times faster than binding Python values one by one."""

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

import msgspec
from duckdb import DuckDBPyConnection as Connection

T = TypeVar("T")

_structures: dict[str, str] = {}


def insert(db: Connection, table: str, rows: Sequence[object]) -> None:
    """Append structs or dicts whose fields are named after the table's columns."""
    if not rows:
        return
    if table not in _structures:
        columns = db.execute(f"DESCRIBE {table}").fetchall()
        _structures[table] = as_json([{name: kind for name, kind, *_ in columns}])
    db.execute(
        f"INSERT INTO {table} SELECT unnest(from_json(?, ?), max_depth := 2)",
        [as_json(rows), _structures[table]],
    )


def select(db: Connection, kind: type[T], query: str, parameters: object = None) -> list[T]:
    """The rows of a query as structs."""
    decode = _decoder(kind).decode  # type: ignore[arg-type]
    return [decode(row) for (row,) in db.execute(f"SELECT to_json(q) FROM ({query}) q", parameters).fetchall()]


def one(db: Connection, query: str, parameters: object = None) -> tuple[Any, ...]:
    return db.execute(query, parameters).fetchall()[0]


def among(column: str, numbers: Collection[int]) -> str:
    """A condition that a column holds one of our own integers."""
    if not numbers:
        return "false"
    listed = ",".join(map("{:d}".format, numbers))
    bounds = f"{column} BETWEEN {min(numbers):d} AND {max(numbers):d}"  # lets the scan pass over whole blocks
    return f"({bounds} AND {column} IN (SELECT unnest('[{listed}]'::BIGINT[])))"


def as_json(value: Iterable[object]) -> str:
    return msgspec.json.encode(value).decode()


@functools.cache
def _decoder(kind: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(kind)
