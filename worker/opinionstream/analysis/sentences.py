"""Sentence splitting for text as people type it: lower case, missing spaces, line breaks, emoji and links."""

import re

LINK = r"(?i:https?://|(?<!\w)www\.(?=\w))\S+"
_EMOJI = r"\u2190-\u2bff\U0001f000-\U0001faff\ufe0f\u200d"
_LINE_ENDS, _STOPS = r"\n\r\v\f\x85\u2028\u2029", ".!?…"
_FACE = r"(?:[:;=] ?-?[()DP]+|<3)(?!\w)"

# Links are matched first so that the stops inside them are passed over. Faces after a stop belong to its sentence.
_BREAK = re.compile(
    rf"(?P<link>{LINK})"
    rf"|(?P<line>[{_LINE_ENDS}]+)"
    rf"|(?P<stop>[{_STOPS}](?: ?[{_STOPS}])*+)[\"'”’)\]]*+"
    rf"(?: *+(?:[{_EMOJI}]++|{_FACE}))*+"
)
_MAY_BREAK = re.compile(rf"[{_LINE_ENDS}{_STOPS}](?!\Z)")  # several times as quick to look for
_WORD_BEFORE = re.compile(r"[\w.@'’]*$")
_WORD_AFTER = re.compile(r"\s*+[\"'“‘(]?(\w*)")
_TAGS = re.compile(rf"{LINK}|[@#]\w+|{_FACE}")
_WORDY = re.compile(r"[^\W\d_]")

_ABBREVIATIONS = frozenset(["mr", "mrs", "ms", "dr", "prof", "st", "mt", "vs", "e.g", "i.e", "approx", "esp", "incl"])
_ABBREVIATIONS_THAT_MAY_END = frozenset(
    ["etc", "inc", "ltd", "co", "jr", "sr", "oz", "lb", "lbs", "ft", "hr", "hrs", "min", "mins", "ave"]
)
_ABBREVIATIONS_BEFORE_NUMBERS = frozenset(
    ["no", "vol", "ver", "jan", "feb", "mar", "apr", "jun", "jul", "aug", "sep", "sept", "oct", "nov", "dec"]
)
_SUFFIXES = frozenset(
    {"com", "net", "org", "co", "io", "edu", "gov", "ly", "tv", "uk", "de", "fr", "es", "nl", "ca", "au", "jp"}
    | {"js", "exe", "pdf", "jpg", "png"}
)
_LOOK_AROUND = 24  # characters; bounds the work at each stop


def split_sentences(text: str) -> list[tuple[int, int]]:
    """The (start, end) of each sentence, in order. Only white space lies between them."""
    breaks = _BREAK.finditer(text) if _MAY_BREAK.search(text) else ()
    cuts = [match.end() for match in breaks if match["line"] or (match["stop"] and _ends(text, match))]
    spans: list[tuple[int, int]] = []
    start, last_has_words = 0, False
    for end in (*cuts, len(text)):
        piece = text[start:end]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            has_words = not cuts or _WORDY.search(_TAGS.sub("", stripped)) is not None
            if spans and not (has_words and last_has_words):  # a bare emoji, tag or list number joins its neighbour
                spans[-1] = (spans[-1][0], first + len(stripped))
            else:
                spans.append((first, first + len(stripped)))
            last_has_words = last_has_words or has_words
        start = end
    return spans


def _ends(text: str, match: re.Match[str]) -> bool:
    """Whether a run of stops ends a sentence."""
    start, end = match.span()
    if end == len(text):
        return False
    stop = match["stop"]
    following = _WORD_AFTER.match(text, end, end + _LOOK_AROUND)
    after = following[1] if following else ""
    spaced = text[end].isspace() or end > match.end("stop")
    if "!" in stop or "?" in stop:
        return text[end] not in ",;" and (spaced or after[:1].isalpha())
    if stop != ".":  # an ellipsis is more often a pause
        return after[:1].isupper() and after != "I"
    preceding = _WORD_BEFORE.search(text, max(0, start - _LOOK_AROUND), start)
    before = preceding[0].lower() if preceding else ""
    if before in _ABBREVIATIONS or text[end] in ",;":
        return False
    line_start = start - len(before)
    if before.isdigit() and (line_start == 0 or text[line_start - 1] in "\r\n"):  # an item's number in a list
        return False
    if not spaced:  # "good.the", but not "3.5", "a.m" or "shop.com"
        plain = len(before) > 1 and "@" not in before and "." not in before
        return plain and after.lower() not in _SUFFIXES and (after == "I" or (len(after) > 1 and after.isalpha()))
    if before in _ABBREVIATIONS_BEFORE_NUMBERS:
        return not after[:1].isdigit()
    if before in _ABBREVIATIONS_THAT_MAY_END or before[-2:-1] == ".":
        return after[:1].isupper()
    return True
