"""From a message or a line to the JSON value, or the bare text, that it holds."""

import json
import re
from typing import Any

import msgspec

from opinionstream.records.limits import MAX_NESTING, Refusal, check_nesting, too_deep

SURROGATE = re.compile("[\ud800-\udfff]")

_decode = msgspec.json.Decoder().decode
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# JSON that is broken or cut at either end.
_JSON_START = re.compile(r'\{|\[\s*+(?:[{\["\]]|[-\d.,\s]*+$)|[\]}][\s,]*+$|"\w++": ?["\d]')
_JSON_KEY = re.compile(r'"\w++"\s*+:\s*+(?:["\[{\d]|null|true|false)')


def parse(payload: bytes | str) -> Any:
    """A JSON value, or a string for bare text."""
    try:
        value = _decode(payload)
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        value = _parse_loosely(payload if isinstance(payload, str) else decode_text(payload))
    if isinstance(payload, str):
        brackets = payload.count("{") + payload.count("[")
    else:
        brackets = payload.count(b"{") + payload.count(b"[")
    if brackets > MAX_NESTING:
        check_nesting(value)
    return value


def decode_text(payload: bytes) -> str:
    try:
        return payload.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal("bad-encoding", f"the message is not UTF-8 (byte {error.start})") from None


def _parse_loosely(text: str) -> Any:
    """Python and JavaScript write NaN, and half an emoji where a text was cut. Strict JSON has neither."""
    text = text.strip()
    try:
        rewritten = json.dumps(json.loads(text, strict=False), ensure_ascii=False)
        value = json.loads(SURROGATE.sub("\ufffd", rewritten), parse_constant=lambda _: None)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        if _BINARY.search(text):
            raise Refusal("not-text", "the message is binary: neither JSON nor text") from None
        if text.startswith(("//", "```")):
            raise Refusal("bad-json", "the message is a comment or a Markdown fence, not a record") from None
        if _JSON_START.match(text) or (text.endswith(("}", "]", ",")) and _JSON_KEY.search(text)):
            detail = f"{error.msg} (character {error.pos})" if isinstance(error, json.JSONDecodeError) else "number"
            raise Refusal("bad-json", f"the message is not valid JSON: {detail}") from None
        return text
    return text if value is None else value  # "Infinity" and "NaN" are words too
