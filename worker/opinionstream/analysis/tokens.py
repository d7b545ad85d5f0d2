"""Sentences to token ids, in overlapping windows where a sentence is too long for one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import tokenizers

from opinionstream.analysis.repository import fingerprint
from opinionstream.errors import SettingsError

WINDOW = 96  # tokens, with the two markers around them
HANDLE_TOKEN, LINK_TOKEN = "@", "http"  # each stands for any of its kind, and is never the edge of a term
_MARGIN = 12  # tokens of context that a window holds on each side of those that it answers for

# The library would start a thread for each core of the host, whatever --threads and the container's limit say.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


class Window(NamedTuple):
    sentence: int
    ids: list[int]
    shift: int  # added to a position in the window, it gives the position in the sentence's encoding
    owned: range  # the positions in the sentence's encoding at which this window may start an aspect


class Tokenizer:
    def __init__(self, definition: str) -> None:
        self.definition = definition
        self.fingerprint = fingerprint(definition.encode())
        self._tokenizer = tokenizers.Tokenizer.from_str(definition)
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a review is text

    @classmethod
    def load(cls, repository: Path) -> "Tokenizer":
        try:
            return cls((repository / "tokenizer.json").read_text(encoding="utf-8"))
        except Exception as error:  # the library raises the bare class
            raise SettingsError(f"Cannot load the tokenizer of {repository} ({error}). Check --models.") from error

    def encode(self, sentences: Sequence[str]) -> list[tokenizers.Encoding]:
        """Each encoding starts and ends with a marker. Its offsets count code points."""
        encodings: list[tokenizers.Encoding] = self._tokenizer.encode_batch(list(sentences))
        return encodings


def cut_windows(encodings: Sequence[tokenizers.Encoding]) -> list[Window]:
    """One window for most sentences. Every token is owned by exactly one."""
    windows = []
    for sentence, encoding in enumerate(encodings):
        ids = encoding.ids
        end = len(ids) - 1
        if len(ids) <= WINDOW:
            windows.append(Window(sentence, ids, 0, range(1, end)))
            continue
        body, owned_from = WINDOW - 2, 1
        while owned_from < end:
            first = min(max(1, owned_from - _MARGIN), end - body)
            owned_to = end if first + body == end else first + body - _MARGIN
            piece = [ids[0], *ids[first : first + body], ids[end]]
            windows.append(Window(sentence, piece, first - 1, range(owned_from, owned_to)))
            owned_from = owned_to
    return windows
