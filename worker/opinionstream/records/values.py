"""Ids, names and ratings, however a program or a spreadsheet wrote them."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from opinionstream.records.formats import WRAPPERS
from opinionstream.records.limits import MAX_NAME_CHARACTERS, too_large

_EXPONENT = re.compile(r"\d(?:[.,](\d{1,20}))?(?(1)(?:[eE]\+|E)|[eE]\+)(\d{1,2})")  # Java writes 5.7E17
# pandas writes 7.0 once a column has a gap. Exports write '7 or ="7" to keep a spreadsheet from rounding.
_WHOLE = re.compile(r"(\d+)\.0|'(\d+)|=\"(\w+)\"")
_EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits
_RATING = re.compile(
    r"(?:rated )?(-?\d{1,6}(?:[.,]\d{1,17})?(?:e[+-]\d\d?)?)"
    r"(?: ?(?:/|out of|of) ?\d+(?:\.0)?)?(?:[ -]?(?:stars?|★|⭐))?(?: ?[-–:=(] ?[a-z][a-z )]*)?"
)
_RATING_WORDS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_STARS = re.compile("([★⭐]{1,10})☆*")
_NOTHING = frozenset(["", "-", "n/a", "na", "nan", "nat", "null", "none", "#n/a", "\\n"])


def unwrap(value: Any) -> Any:
    while type(value) is dict and len(value) == 1 and WRAPPERS.issuperset(value):
        (value,) = value.values()
    return value


def is_nothing(value: Any) -> bool:
    """Whether a value is one of the ways to write that there is none."""
    value = unwrap(value)
    return value is None or (isinstance(value, str | float) and str(value).strip().casefold() in _NOTHING)


def as_name(value: Any, what: str) -> str | None:
    """A string or a number as a string. None for any other type."""
    if type(value) is not str:
        value = unwrap(value)
        if type(value) is float and math.isfinite(value):
            value = int(value) if value.is_integer() else value
        elif type(value) not in (int, str):
            return None
    name = str(value).strip()
    if len(name) > MAX_NAME_CHARACTERS:
        raise too_large(what, MAX_NAME_CHARACTERS, "characters")
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def as_id(value: Any) -> str | None:
    """None if there is no id, or if a spreadsheet has rounded it so that many records would share it."""
    if type(value) is float and abs(value) >= _EXACT_BELOW:
        return None
    name = as_name(value, "id")
    if name is None or name.lower() in _NOTHING:
        return None
    if number := _EXPONENT.fullmatch(name):
        exact = len(number[1] or "") >= int(number[2])
        return f"{Decimal(name.replace(',', '.')).normalize():f}" if exact else None
    return whole[1] or whole[2] or whole[3] if (whole := _WHOLE.fullmatch(name)) else name


def as_rating(value: Any) -> int | float | None:
    """Reads 4, "4,5", "4/5", "4.0 out of 5 stars", "4 - Good", "FOUR" and "★★★★☆"."""
    value = unwrap(value)
    if type(value) is str:
        written = unicodedata.normalize("NFKC", value[:40]).strip().lower().replace("\ufe0f", "")
        if number := _RATING.fullmatch(written):
            value = float(number[1].replace(",", "."))
        elif stars := _STARS.fullmatch(written):
            value = len(stars[1])
        else:
            value = _RATING_WORDS.get(written.removesuffix("s").removesuffix(" star"))
    if type(value) not in (int, float) or not -1e6 < value < 1e6:  # NaN fails the comparison too
        return None
    return int(value) if value == int(value) else round(float(value), 6)  # a 32-bit 4.1 arrives as 4.0999999
