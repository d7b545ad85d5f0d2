"""A view's table as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Sequence
from datetime import datetime

import msgspec

from opinionstream.trends.figures import Figures

_NESTED = ("aspects", "sentences", "findings", "movement", "history")  # these are in the JSON alone
_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def to_csv(rows: Sequence[Figures], *, first: bool) -> bytes:
    """The `first` rows of a file get the header, and the mark by which Excel knows UTF-8."""
    columns = [name for name in rows[0] if name not in _NESTED] if rows else []
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # so that a semicolon cannot start a cell either
    if first and rows:
        writer.writerow(columns)
    writer.writerows([_cell(row[name]) for name in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig" if first else "utf-8")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return round(value, 4)
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, dict):
        return msgspec.json.encode(value).decode() if value else ""
    if isinstance(value, list):
        value = " | ".join(str(getattr(item, "text", item)) for item in value)
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA) or value.startswith(("\t", "\r"))):
        return "'" + value
    return value
