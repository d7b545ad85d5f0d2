"""The dictionary form of an aspect term, by which its mentions are counted together."""

import unicodedata
from functools import lru_cache

import simplemma

_IRREGULAR = ("men", "feet", "teeth", "mice", "children")
# Their singular is another thing, or none.
_ALWAYS_PLURAL = frozenset(
    ["clothes", "glasses", "goods", "graphics", "ios", "jeans", "news", "pants", "shorts", "trousers"]
)


@lru_cache(maxsize=1 << 15)
def lemma(term: str) -> str:
    """Lower case, with the last word in the singular. Terms are nouns, so "shipping" stays "shipping"."""
    rest, space, last = " ".join(unicodedata.normalize("NFKC", term).lower().split()).rpartition(" ")
    plural = (last.endswith("s") and not last.endswith("ss") and len(last) > 2) or last.endswith(_IRREGULAR)
    if plural and last not in _ALWAYS_PLURAL:
        singular = simplemma.lemmatize(last, lang="en").lower()
        last = last[:-1] if last.endswith("ings") else singular  # the dictionary gives the verb for "settings"
    return rest + space + last
