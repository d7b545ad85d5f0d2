"""The brands and products that a text names, from the user's `--subjects` file."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from opinionstream.errors import SettingsError
from opinionstream.records.texts import plain_letters

_Words = tuple[str, ...]

_ADDRESS = re.compile(r"(?:https?://|www\.)\S+|(?<![\w.@])\w[\w.]*+@\w++\.\S+")  # links and e-mail name nothing
_WORD = re.compile(r"(?<!\w)[@#$]?\w++(?:\++(?!\w))?")
_LEADING_HANDLES = re.compile(r"[\s.\"“]*+((?:@[\w.@-]++[\s,:]*+)++)")


class Subjects:
    """Whole words in any letter case. Where two names overlap, the longer one counts."""

    def __init__(self, aliases: Mapping[str, Sequence[str]]) -> None:
        listed: dict[_Words, str] = {}
        for subject, names in aliases.items():
            for name in (subject, *names):
                if (words := _words(name)) and listed.setdefault(words, subject) != subject:
                    raise SettingsError(f"--subjects gives {name!r} to both {listed[words]!r} and {subject!r}")
        tags: dict[_Words, str] = {
            (sign + "".join(words),): subject
            for words, subject in listed.items()
            for sign in "@#"
            if words[0].isalnum()
        }
        self._subjects: dict[_Words, str] = {**tags, **listed}
        self._lengths: dict[str, list[int]] = {}  # of the names that start with a word, longest first
        for words in self._subjects:
            self._lengths[words[0]] = sorted({len(words), *self._lengths.get(words[0], ())}, reverse=True)

    @classmethod
    def load(cls, path: Path) -> "Subjects":
        try:
            text = path.read_text(encoding="utf-8-sig")
            document = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
            table = document["subjects"] if isinstance(document.get("subjects"), dict) else document
            aliases = msgspec.convert(table, dict[str, list[str] | str])
        except (OSError, ValueError) as error:
            example = '"Acme Air" = ["Acme", "@acme", "#flyacme"]'
            raise SettingsError(f"--subjects {path}: {error}. It must be UTF-8 TOML such as: {example}") from error
        return cls({subject: [names] if isinstance(names, str) else names for subject, names in aliases.items()})

    def find(self, text: str) -> tuple[str | None, list[str]]:
        """The subject that a text addresses or alone names, and all that it names."""
        named = self._named(text)
        if len(named) < 2:
            return next(iter(named), None), named
        handles = _LEADING_HANDLES.match(text)
        return next(iter(self._named(handles[1])), None) if handles else None, named

    def _named(self, text: str) -> list[str]:
        words = _words(_ADDRESS.sub(" ", text))
        named: dict[str, None] = {}
        free = 0
        for start, word in enumerate(words):
            for length in self._lengths.get(word, ()) if start >= free else ():
                if subject := self._subjects.get(words[start : start + length]):
                    named[subject], free = None, start + length
                    break
        return list(named)


def _words(text: str) -> _Words:
    return tuple(_WORD.findall(plain_letters(text).casefold()))
