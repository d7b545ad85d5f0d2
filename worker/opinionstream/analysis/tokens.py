"""Sentences to token ids, in overlapping windows where a sentence is too long for one.

No token reaches across a space, so the library is asked about each word once, and its answer is kept.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, filterfalse, pairwise
from pathlib import Path

import tokenizers
from msgspec import Struct

from opinionstream.analysis.repository import fingerprint
from opinionstream.errors import SettingsError

WINDOW = 96  # tokens, with the two markers around them
HANDLE_TOKEN, LINK_TOKEN = "@", "http"  # each stands for any of its kind, and is never the edge of a term
_TAGS = (HANDLE_TOKEN, LINK_TOKEN)
_MARGIN = 12  # tokens of context that a window holds on each side of those that it answers for
_KEPT = 400_000  # characters of words; past that, they are all forgotten


class Token(Struct, gc=False):
    """Offsets count code points. A word ends at a space or at punctuation."""

    start: int
    end: int
    word_start: int
    word_end: int
    is_tag: bool  # it stands for a handle or a link


class Window(Struct, gc=False):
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
        self._opening, self._closing = self._tokenizer.encode("").ids
        self._ids: dict[str, tuple[int, ...]] = {}  # by word
        self._tokens: dict[str, list[Token]] = {}  # for those words whose offsets were needed
        self._kept = 0

    @classmethod
    def load(cls, repository: Path) -> "Tokenizer":
        try:
            return cls((repository / "tokenizer.json").read_text(encoding="utf-8"))
        except Exception as error:  # the library raises the bare class
            raise SettingsError(f"Cannot load the tokenizer of {repository} ({error}). Check --models.") from error

    def encode(self, sentences: Sequence[str]) -> list[list[int]]:
        """The ids of each sentence start and end with a marker."""
        texts = [sentence.split(" ") for sentence in sentences]
        opening, closing, ids_of = self._opening, self._closing, self._learn(chain.from_iterable(texts))
        return [[opening, *chain.from_iterable(map(ids_of, words)), closing] for words in texts]

    def locator(self, sentence: str) -> Callable[[int], Token]:
        """Gives the token at any position of the sentence's ids, the markers aside."""
        words = sentence.split(" ")
        firsts = list(accumulate(map(len, map(self._learn(words), words)), initial=1))
        letters = list(accumulate(map(len, words), initial=0))

        def token_at(position: int) -> Token:
            number = bisect_right(firsts, position) - 1
            token, at = self._tokens_of(words[number])[position - firsts[number]], letters[number] + number
            return Token(token.start + at, token.end + at, token.word_start + at, token.word_end + at, token.is_tag)

        return token_at

    def offsets(self, sentence: str) -> list[tuple[int, int]]:
        """The start and end for each of the sentence's ids. The markers have (0, 0)."""
        [ids] = self.encode([sentence])
        return [(0, 0), *((t.start, t.end) for t in map(self.locator(sentence), range(1, len(ids) - 1))), (0, 0)]

    def _learn(self, words: Iterable[str]) -> Callable[[str], tuple[int, ...]]:
        """Gives the ids of any of these words. New ones share one call of the library."""
        if self._kept > _KEPT:
            self._ids, self._tokens, self._kept = {}, {}, 0
        if new := set(filterfalse(self._ids.__contains__, words)):
            edges = list(accumulate((len(word) + 1 for word in new), initial=0))
            encoding = self._tokenizer.encode(" ".join(new), add_special_tokens=False)
            ids, starts = tuple(encoding.ids), [start for start, _ in encoding.offsets]
            firsts = [bisect_left(starts, edge) for edge in edges]
            self._ids.update(zip(new, (ids[first:end] for first, end in pairwise(firsts)), strict=True))
            self._kept += edges[-1]
        return self._ids.__getitem__

    def _tokens_of(self, word: str) -> list[Token]:
        if word not in self._tokens:
            encoding = self._tokenizer.encode(word, add_special_tokens=False)
            tokens = list(zip(encoding.word_ids, encoding.offsets, encoding.tokens, strict=True))
            starts = {part: start for part, (start, _), _ in reversed(tokens)}
            ends = {part: end for part, (_, end), _ in tokens}
            self._tokens[word] = [Token(*at, starts[part], ends[part], name in _TAGS) for part, at, name in tokens]
        return self._tokens[word]


def cut_windows(encodings: Sequence[list[int]]) -> list[Window]:
    """One window for most sentences. Every token is owned by exactly one."""
    windows = []
    for sentence, ids in enumerate(encodings):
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
