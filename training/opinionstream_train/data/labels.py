"""Checks on one label that a person wrote or corrected."""

import re
from collections.abc import Collection

from opinionstream.errors import InputError


class LabelError(InputError):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")


def choice(value: str, allowed: Collection[str], field: str) -> str:
    if (name := value.strip().lower()) not in allowed:
        raise ValueError(f"{field} is {value!r}, and must be one of {', '.join(allowed)}")
    return name


def locate(text: str, term: str | None, start: int | None, end: int | None) -> tuple[int, int]:
    """A span from its offsets, or from its term alone where that occurs once."""
    if start is not None and (end is not None or term):
        end = start + len(term or "") if end is None else end
        if not 0 <= start < end <= len(text):
            raise ValueError(f"the span from {start} to {end} does not lie in the text of {len(text)} characters")
        if term is not None and text[start:end] != term:
            raise ValueError(
                f"the text from {start} to {end} is {text[start:end]!r}, not {term!r}: correct or remove the offsets"
            )
        return start, end
    if not term:
        raise ValueError("a label has neither a term nor a start and an end")
    places = [match.span() for match in re.finditer(rf"(?<!\w){re.escape(term)}(?!\w)", text, re.IGNORECASE)]
    if not places:
        raise ValueError(f"the text does not hold {term!r} as whole words")
    if len(places) > 1:
        raise ValueError(f"the text holds {term!r} {len(places)} times: give its start and end")
    return places[0]
