"""Dotted paths into a message, whatever the letter case and punctuation of its names."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

Fields = dict[str, Any]
Steps = tuple[str, ...]
Route = tuple[str, Steps]  # a top-level key as the message spells it, and the steps from there

MISSING: Any = object()

_PUNCTUATION = re.compile(r"[\W_]+")
_UNIT = re.compile(r"(rating|score|stars|date|time) ?\((?:utc|gmt|(?:out of )?[\d /–-]++(?:stars)?)\)$", re.IGNORECASE)
_LONGEST_NAME = 200


def fold(name: str) -> str:
    """`Review Text`, `review_text` and `reviewText` are one name, as are `Rating` and `Rating (1-5)`."""
    return _fold(name) if len(name) <= _LONGEST_NAME else name


@lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    words = _UNIT.sub(r"\1", unicodedata.normalize("NFKC", name)).replace(" #", " no")  # a number is no text
    return _PUNCTUATION.sub("", words).casefold() or name


class Shape:
    """The top-level names of a message. Messages of one shape share their routes, which are worked out once."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._exact = dict.fromkeys(keys)
        self._folded = {fold(key): key for key in reversed(self._exact)}

    def routes(self, paths: Iterable[str]) -> list[Route]:
        """The ways to follow each path here. A table may hold `user.name` as one column."""
        found: list[Route] = []
        for path in paths:
            first, *rest = path.split(".")
            if rest and (key := self._key(first)) is not None:
                found.append((key, tuple(rest)))
            if (key := self._key(path)) is not None:
                found.append((key, ()))
        return list(dict.fromkeys(found))

    def _key(self, name: str) -> str | None:
        return name if name in self._exact else self._folded.get(fold(name))


def follow(value: Any, steps: Steps) -> Any:
    """A step into a list is a position, or `name=value` for the first item that has it."""
    for step in steps:
        if type(value) is dict:
            if step not in value:
                folded = fold(step)
                step = next((key for key in value if fold(key) == folded), step)
            value = value.get(step, MISSING)
        elif type(value) is list and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif type(value) is list and "=" in step:
            name, wanted = step.split("=", 1)
            value = next((item for item in value if type(item) is dict and item.get(name) == wanted), MISSING)
        else:
            return MISSING
    return value


def first(fields: Fields, routes: list[Route]) -> Any:
    """The first value that is there and not blank, else None."""
    for key, steps in routes:
        value = follow(fields[key], steps) if steps else fields[key]
        if value is not None and value is not MISSING and value != "":
            return value
    return None


def describe(fields: Fields, most: int = 30) -> str:
    """The paths in a message, for someone who has to choose one."""
    paths: list[str] = []
    pending = [("", fields)]
    for prefix, holder in pending:
        for key, value in holder.items():
            if type(value) is dict and value:
                pending.append((f"{prefix}{key[:40]}."[:80], value))
            elif len(paths) == most:
                return ", ".join([*paths, "..."])
            else:
                paths.append("".join(filter(str.isprintable, f"{prefix}{key[:40]}"[:80])))
    return ", ".join(paths) or "none"
