"""Which theme an aspect or a sentence belongs to."""

import functools
import itertools
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import msgspec

from opinionstream.analysis import lemmas
from opinionstream.errors import SettingsError
from opinionstream.events import Aspect, Sentence, Sentiment

NO_ASPECT = "no named aspect"

_SHIPPED = Path(__file__).with_name("themes.toml")
_WORD = re.compile(r"[^\W_]+")
_ADDRESS = re.compile(r"(?:https?://|www\.|@)\S+")
_PREPOSITIONS = frozenset(["of", "for", "on", "in", "at", "with", "to", "from"])
# These only measure the word next to them: "battery life" is about the battery.
_MEASURES = frozenset(["life", "quality", "time", "size", "speed", "level", "issue", "problem", "experience", "the"])
_COMPANY_WORDS = frozenset(["air", "airline", "airway", "inc", "ltd", "com", "co"])
_ENDINGS = ("ed", "ing", "ion", "ation", "ment", "ness", "able", "ability")
_NOT_DERIVED = frozenset(["building", "fitness", "screening"])  # they only look like forms of a theme's word

Phrase = tuple[str, ...]


class Finding(NamedTuple):
    """A stretch of text that speaks for a theme: an aspect, or a whole sentence that has none."""

    theme: str
    sentiment: Sentiment
    start: int
    end: int
    term: str | None  # the aspect's lemma or the keyword


class _Sense(msgspec.Struct, forbid_unknown_fields=True):
    terms: list[str]
    near: list[str]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    themes: dict[str, list[str]] = {}
    aspects: dict[str, list[str]] = {}
    senses: dict[str, _Sense] = {}
    ignore: list[str] = []
    shipped: bool = True


class Themes:
    def __init__(self, path: Path | None = None) -> None:
        own = _read(path) if path else _File()
        shipped = _read(_SHIPPED) if own.shipped else _File()
        self._keywords = _keywords(own.themes, path)
        self._ignored = {_phrase(term) for term in own.ignore}
        claimed = {*self._keywords, *self._ignored}
        replaced = {_phrase(name) for name in own.themes}
        own_terms = replaced | _keywords(own.aspects, path).keys()
        for phrase, theme in _keywords(shipped.themes, _SHIPPED).items():
            if _phrase(theme) not in replaced and phrase not in own_terms and claimed.isdisjoint(_parts(phrase)):
                self._keywords[phrase] = theme
        self._ignored |= {_phrase(term) for term in shipped.ignore} - self._keywords.keys() - own_terms
        # However a file spells a theme's name under [aspects] or [senses], it is that theme.
        names = {_phrase(name): name for name in (*own.senses, *own.aspects, *self._keywords.values(), *own.themes)}
        kept = {theme: terms for theme, terms in shipped.aspects.items() if _phrase(theme) not in replaced}
        added = {term: names[_phrase(theme)] for term, theme in _keywords(own.aspects, path).items()}
        self._names = _keywords(kept, _SHIPPED) | names | added
        self._forms = {
            form: theme
            for phrase, theme in (self._names | self._keywords).items()
            if len(phrase) == 1
            for form in _derived(phrase[0])
        }
        self._senses: dict[Phrase, tuple[str, frozenset[str]]] = {}  # a term's other theme, and the words that show it
        for file, taken in ((shipped, claimed | own_terms), (own, set())):
            for theme, sense in file.senses.items():
                near = frozenset(_phrase(" ".join(sense.near)))
                for term in set(map(_phrase, sense.terms)) - taken:
                    self._senses[term] = (names.get(_phrase(theme), theme), near)
        self._lengths: dict[str, list[int]] = {}  # of the keywords that start with a word, longest first
        for phrase in sorted(self._keywords, key=len, reverse=True):
            self._lengths.setdefault(phrase[0], []).append(len(phrase))
        self.names = frozenset([*self._names.values(), *(theme for theme, _ in self._senses.values())])
        self.fingerprint = blake2b(msgspec.json.encode([own, shipped]), digest_size=8).hexdigest()
        self._sense_of = functools.lru_cache(maxsize=1 << 16)(self._other_sense)
        self.of_lemma = functools.lru_cache(maxsize=1 << 16)(self._of_lemma)

    def findings(
        self, text: str, aspects: Sequence[Aspect], sentences: Sequence[Sentence], subjects: Iterable[str]
    ) -> list[Finding]:
        """What a record says about each theme. `subjects` are the brands that it is about or names."""
        brands = [_brand_names(subject) for subject in subjects]
        found, named = [], set()
        context: frozenset[str] | None = None
        for aspect in aspects:
            is_handle = "@" in text[max(0, aspect.start - 1) : aspect.start + 1]
            theme = None if is_handle else self.of_lemma(aspect.lemma)
            if not is_handle and (sense := self._sense_of(aspect.lemma)):
                if context is None:
                    context = frozenset(_phrase(text))
                theme = theme if context.isdisjoint(sense[1]) else sense[0]
            if theme is None:
                continue
            if theme not in self.names and any(_brand(aspect.lemma) in names for names in brands):
                continue
            named.add(aspect.sentence)
            found.append(Finding(theme, aspect.sentiment, aspect.start, aspect.end, aspect.lemma))
        for number, sentence in enumerate(sentences):
            # A complaint is often worded as a fact: "two hours on hold".
            if number not in named and (sentence.subjectivity == "subjective" or sentence.polarity != "neutral"):
                words = _phrase(_ADDRESS.sub(" ", text[sentence.start : sentence.end]))
                matches: dict[str, str | None] = {self._keywords[key]: " ".join(key) for key in self._matches(words)}
                for theme, keyword in (matches or {NO_ASPECT: None}).items():
                    found.append(Finding(theme, sentence.polarity, sentence.start, sentence.end, keyword))
        # In "They hung up. What a joke." the second sentence adds no complaint of its own.
        said = {finding.sentiment for finding in found if finding.theme != NO_ASPECT}
        explained = {*said, "neutral"} if said else said
        return [finding for finding in found if finding.theme != NO_ASPECT or finding.sentiment not in explained]

    def _matches(self, words: Phrase) -> Iterator[Phrase]:
        """The keywords among the words. Where two overlap, the earlier wins, then the longer."""
        free = 0
        for start, word in enumerate(words):
            if word in self._lengths and start >= free:
                for length in self._lengths[word]:
                    if (phrase := words[start : start + length]) in self._keywords:
                        free = start + length
                        yield phrase
                        break

    def _other_sense(self, lemma: str) -> tuple[str, frozenset[str]] | None:
        """A keyword in the term leaves no doubt: "wifi connection" is the same on a flight."""
        words = _phrase(lemma)
        if not words or any(phrase not in self._senses for phrase in self._matches(words)):
            return None
        return self._senses.get(words) or self._senses.get((words[_head(words)],))

    def _of_lemma(self, lemma: str) -> str | None:
        written = _split(lemma)
        words = _phrase(lemma)
        if not words or words in self._ignored:
            return None
        head = _head(words)
        matches = list(self._matches(words))
        if matches:
            best = max(reversed(matches), key=lambda phrase: (len(phrase), phrase == (words[head],)))
            return self._keywords[best]
        if (words[head],) in self._ignored or not written[head].strip("0123456789"):
            return None
        if theme := self._names.get(words) or self._names.get((words[head],)) or self._forms.get(words[head]):
            return theme
        # Only a lemma's last word is in the singular already: "zippers on the pocket".
        return written[head] if head == len(words) - 1 else lemmas.lemma(written[head])


def brand_key(name: str) -> str:
    """Equal for the ways in which one brand is written: "US Airways", "usairways" and "us airway"."""
    return _singular("".join(_split(name)))


@functools.lru_cache(maxsize=1 << 16)
def _brand(name: str) -> str:
    words = _split(name)
    while len(words) > 1 and _singular(words[-1]) in _COMPANY_WORDS:
        words.pop()
    return brand_key("".join(words))


@functools.lru_cache(maxsize=1 << 16)
def _brand_names(subject: str) -> frozenset[str]:
    whole, short = brand_key(subject), _brand(subject)
    return frozenset([whole, short, *(short + word for word in _COMPANY_WORDS)])


def _head(words: Phrase) -> int:
    """The place of the word that a term is about: the last before any preposition, measures aside."""
    end = next((place for place, word in enumerate(words) if place and word in _PREPOSITIONS), len(words))
    for place in itertools.chain(range(end - 1, -1, -1), range(len(words) - 1, end, -1)):
        if words[place] not in _MEASURES and not words[place].isdigit():
            return place
    return end - 1


def _split(text: str) -> list[str]:
    return _WORD.findall(text.casefold().replace("'", "").replace("’", ""))


def _phrase(text: str) -> Phrase:
    return tuple(map(_singular, _split(text)))


@functools.lru_cache(maxsize=1 << 16)
def _singular(word: str) -> str:
    """Need not be a word, only the same for a noun's two forms."""
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    if word.endswith("ie") and len(word) > 3:
        return word[:-2] + "y"
    return word[:-1] if word.endswith(("sse", "xe", "che", "she", "oe")) else word


def _derived(word: str) -> set[str]:
    """Spellings of the word with an ending. Never without one: "booking" says nothing of "book"."""
    stems = {word, word + word[-1]}
    if len(word) > 3 and word[-1] in "ey":
        stems.add(word[:-1] + "i" * (word[-1] == "y"))
    return {stem + ending for stem in stems for ending in _ENDINGS} - _NOT_DERIVED


def _parts(phrase: Phrase) -> Iterator[Phrase]:
    return (phrase[start:end] for start in range(len(phrase)) for end in range(start + 1, len(phrase) + 1))


def _keywords(themes: dict[str, list[str]], path: Path | None) -> dict[Phrase, str]:
    keywords: dict[Phrase, str] = {}
    for theme, terms in themes.items():
        for term in (theme, *terms):
            if not _phrase(term):
                raise SettingsError(f"--themes {path}: {term!r} in the theme {theme!r} has no letters or digits.")
        for term in terms:
            if (other := keywords.setdefault(_phrase(term), theme)) != theme:
                raise SettingsError(f"--themes {path}: {term!r} is a keyword of both {other!r} and {theme!r}.")
    return keywords


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), _File)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise SettingsError(
            f"--themes {path}: {error}. It must be UTF-8 TOML with a [themes] table of lines such as: "
            'battery = ["battery", "charger"]'
        ) from error
