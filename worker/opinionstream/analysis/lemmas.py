"""The dictionary form of an aspect term, by which its mentions are counted together."""

from functools import lru_cache

import simplemma

from opinionstream.records.texts import plain_letters

_IRREGULAR = ("men", "feet", "teeth", "mice", "children")
# Their singular is another thing, or none.
_UNCHANGED = frozenset(
    {"clothes", "electronics", "glasses", "goods", "graphics", "jeans", "leggings", "news", "pants", "series", "shorts"}
    | {"sunglasses", "tights", "trousers", "windows", "lens", "canvas", "gas", "chaos"}
    | {"ios", "macos", "itunes", "gps", "ups", "usps", "sms", "mms", "dns", "fps", "bios"}
)
# The dictionary reads these as verbs, or as other nouns.
_SINGULARS = {"lenses": "lens", "leaves": "leaf", "shelves": "shelf", "knives": "knife", "bases": "base"}


@lru_cache(maxsize=1 << 15)
def lemma(term: str) -> str:
    """Lower case, with the last word in the singular. Terms are nouns, so "shipping" stays "shipping"."""
    rest, space, last = " ".join(plain_letters(term).lower().split()).rpartition(" ")
    return rest + space + _singular(last.removesuffix("'s").removesuffix("’s") or last)


def _singular(word: str) -> str:
    plural = (word.endswith("s") and not word.endswith("ss") and len(word) > 2) or word.endswith(_IRREGULAR)
    if not plural or word in _UNCHANGED:
        return word
    if word in _SINGULARS:
        return _SINGULARS[word]
    if word.endswith("ings"):  # the dictionary gives the verb for "settings"
        return word[:-1]
    found: str = simplemma.lemmatize(word, lang="en", low_memory=True).lower()
    # It leaves new words as they are: "usbs", "airpods".
    return word.removesuffix("s") if found == word and not word.endswith(("us", "is", "ics")) else found
