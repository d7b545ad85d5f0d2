"""Whether a text is clearly not English. In doubt it is English: a skipped review is lost to its readers."""

import re

import pycld2

from opinionstream.analysis.sentences import LINK
from opinionstream.records.texts import plain_letters

_NOT_PROSE = re.compile(rf"{LINK}|[@#]\w+")
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
# Two letters in a row of a script other than Latin. One alone is more often part of a face: ¯\_(ツ)_/¯.
_OTHER_SCRIPT = re.compile(r"(?:[^\W\d_a-zA-Z\xaa-\u036f\u1d00-\u1eff]|[\u0900-\u0dff\u0e00-\u0eff]){2,}")
_IDEOGRAPHS_FROM = "\u2e80"  # from here on, one character says as much as three letters

_FEWEST_WORDS = 3  # below this, CLD2 takes names and slang for other languages
_SURE_WORDS = 8  # from here on, its best guess is good enough, and so is a rare language
_COMMON_LANGUAGES = frozenset("es pt fr de it nl sv da no fi pl cs sk hu ro hr sr bs tr id ms tl vi ca gl sw".split())  # noqa: SIM905
# Words of English reviews that those languages seldom use. They outvote a dish, a place or a name.
_ENGLISH_WORDS = frozenset(
    """the and this that these with from have had were are been not it it's its i'm i've you your my our they their
    she his very really too much than then what when why how would could should can't don't doesn't didn't won't of to
    is was at about but out here there just love loved like hate good great nice best better awesome amazing excellent
    delicious tasty yummy perfect terrible awful worst horrible please thanks thank works work add need""".split()  # noqa: SIM905
)


def is_foreign(text: str) -> bool:
    try:
        if pycld2.detect(text, isPlainText=True)[2][0][1] == "en":
            return False
    except pycld2.error:  # it refuses control characters, which the words below are free of
        pass
    prose = _NOT_PROSE.sub(" ", plain_letters(text))
    words = _WORD.findall(prose)
    english = sum(word.lower().replace("’", "'") in _ENGLISH_WORDS for word in words)
    if not prose.isascii() and _is_mostly_another_script(prose, words, english):
        return True
    if len(words) < _FEWEST_WORDS or english * 4 >= len(words):
        return False
    is_long = len(words) >= _SURE_WORDS
    try:
        reliable, _, found = pycld2.detect(" ".join(words), isPlainText=True, bestEffort=is_long)
    except pycld2.error:
        return False
    if not reliable or any(code in ("en", "sco") and percent >= 25 for _, code, percent, _ in found):
        return False
    return found[0][1] in _COMMON_LANGUAGES or (is_long and not english and found[0][1] != "un")


def _is_mostly_another_script(prose: str, words: list[str], english: int) -> bool:
    runs = _OTHER_SCRIPT.findall(prose)
    other = sum(len(run) * (3 if run[0] >= _IDEOGRAPHS_FROM else 1) for run in runs)
    latin = sum(map(len, words)) - sum(map(len, runs))
    return other > max(latin, 2) * (3 if english else 1)
