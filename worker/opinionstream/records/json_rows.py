"""The values of a JSON array, or of indented objects in a row, one at a time.

Only their bounds are found here. Each is then parsed as a message is, so a bad one does not cost the rest.
"""

import re
from collections.abc import Iterator
from typing import IO

from opinionstream.errors import InputError
from opinionstream.records.limits import MAX_MESSAGE_BYTES

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_BETWEEN_VALUES = re.compile(rf'[\s,]*+({_STRING}|[\[\]{{}}"]|[^\s,\[\]{{}}"]++|$)')
_TO_NEXT_BRACKET = re.compile(rf'(?:[^\[\]{{}}"]++|{_STRING})*+([\[\]{{}}"]|$)')
_PIECE = 64 * 1024


def json_values(text: IO[str], name: str) -> Iterator[tuple[int, str]]:
    """The line on which each value starts, and its text, which is cut just past the limit."""
    line = first_line = 1
    depth, in_array, held = 0, False, 0
    parts: list[str] = []
    rest = ""  # a token that the end of a piece may have cut in two
    while piece := rest + (more := text.readline(max(_PIECE, len(rest)))):
        is_cut = len(more) >= _PIECE and not piece.endswith(("\n", "\r"))
        start = position = 0
        end, rest = len(piece), ""
        while (match := (_TO_NEXT_BRACKET if depth else _BETWEEN_VALUES).match(piece, position)) and match[1]:
            token, position = match[1], match.end()
            if is_cut and (token == '"' or (position == end and token not in "[]{}")):
                end, rest = match.start(1), piece[match.start(1) :]
                break
            if token == '"':  # a string that its line does not close: nothing tells where the value ends
                raise InputError(f"{name} is not valid JSON: a string is not closed on line {line}")
            if depth:
                depth += 1 if token in "[{" else -1
            elif token == ("]" if in_array else "["):
                in_array = not in_array
                continue
            else:
                depth, first_line, start = int(token in "[{"), line, match.start(1)
            if not depth:
                yield first_line, "".join([*parts, piece[start:position]])
                parts, held = [], 0
        if len(rest) > MAX_MESSAGE_BYTES:
            raise InputError(f"{name} has a string over the limit of {MAX_MESSAGE_BYTES:,} bytes on line {line}")
        if depth and held <= MAX_MESSAGE_BYTES:
            parts.append(piece[start:end])
            held += end - start
        line += piece.endswith(("\n", "\r"))
    if depth:
        yield first_line, "".join(parts)
    elif in_array:
        raise InputError(f"{name} ends before its JSON array is closed: the file may have been cut short")
