"""The named data sets that recipes and `evaluate` refer to, and the filter that keeps test text out of training."""

import random
import re
from collections.abc import Callable, Iterable
from itertools import chain, filterfalse

from msgspec.structs import replace

from opinionstream.errors import SettingsError
from opinionstream_train.data import formats, model_labelled
from opinionstream_train.data.examples import CERTAIN, Example, bucket, by_sentence, label, text_key
from opinionstream_train.data.files import DataFiles
from opinionstream_train.data.semeval import semeval_xml
from opinionstream_train.data.variation import blend, vary

Loader = Callable[["Catalogue"], list[Example]]

_SHORTEST_LEAK = 20  # letters and digits; "Great food!" in two sets is no leak
_LEAKED_RUN = 12  # words
_PRODUCTS = ("beauty", "electronics", "fashion", "home")  # grocery is kept out of every stage, as an unseen domain
_DYNASENT = "dynasent/dynasent-v1.1-round{}.jsonl"


def _files(parse: Callable[[str], list[Example]], *names: str) -> Loader:
    return lambda catalogue: [example for name in names for example in parse(catalogue.files.read(name))]


def _join(*loaders: Loader) -> Loader:
    return lambda catalogue: [example for load in loaders for example in load(catalogue)]


def _then(load: Loader, change: Callable[[list[Example]], list[Example]]) -> Loader:
    return lambda catalogue: change(load(catalogue))


def _part(load: Loader, low: int, high: int) -> Loader:
    return _then(load, lambda examples: [example for example in examples if low <= bucket(example.text) < high])


def _split(name: str, load: Loader, dev: int) -> dict[str, Loader]:
    """Hold back `dev` per cent of a set that has no development split of its own."""
    return {f"{name}-train": _part(load, dev, 100), f"{name}-dev": _part(load, 0, dev)}


def _labelled(load: Loader, **labels: object) -> Loader:
    return _then(load, lambda examples: [replace(example, **labels) for example in examples])


def _unlabelled(name: str) -> Loader:
    return lambda catalogue: [Example(example.text) for example in catalogue.load(name)]


def _with_weak_subjectivity(examples: list[Example]) -> list[Example]:
    """A polar text is nearly always an opinion, and a neutral one mostly a fact."""
    return [replace(e, subjective=0.2 if e.polarity and label(e.polarity) == "neutral" else 0.97) for e in examples]


def _with_aspects(examples: list[Example]) -> list[Example]:
    return [example for example in examples if example.mentions]


def _parts_of_longer(examples: list[Example]) -> list[Example]:
    """The worker labels each sentence alone, and some of SUBJ's lines hold several."""
    parts = ((example, by_sentence([example])) for example in examples)
    return [replace(part, subjective=whole.subjective) for whole, each in parts if len(each) > 1 for part in each]


def _tweets(*parts: str) -> Loader:
    return _files(formats.semeval_tweets, *(f"semeval-tweets/twitter-{part}-A.tsv" for part in parts))


def _dmaste(split: str, domains: Iterable[str] = _PRODUCTS) -> Loader:
    return _files(formats.dmaste, *(f"dmaste/{domain}/{split}.txt" for domain in domains))


def _tagged(name: str) -> Loader:
    return _files(formats.tagged_words, f"spanabsa/{name}.txt")


def _unleaked_restaurants(catalogue: "Catalogue") -> list[Example]:
    trained_on = {text_key(example.text) for example in _tagged("rest_total_train")(catalogue)}
    return [example for example in _tagged("rest_total_test")(catalogue) if text_key(example.text) not in trained_on]


def _written_films(_: "Catalogue") -> list[Example]:
    return formats.plain_lines((model_labelled.FOLDER / "films.txt").read_text(encoding="utf-8"))


def _blended_films(catalogue: "Catalogue") -> list[Example]:
    """Held-out text is removed first: a piece of it would not be recognised later."""
    films = [*catalogue.load("subj-train"), *catalogue.load("films-text")]
    return blend(list(filterfalse(catalogue.held_out(["subj-dev", "subj-test"]), films)), 36_000, random.Random(0))


def _public_labelled(catalogue: "Catalogue") -> list[Example]:
    sources = ("amazon", "apps", "airlines", "complaints", "electronics", "dining", "laptops")
    return model_labelled.attach_labels(e for name in sources for e in catalogue.load(f"{name}-text"))


_LAPTOPS = _files(semeval_xml, "semeval-xml/14/laptop/Laptop_Train_v2.xml")
_RESTAURANTS = _files(
    semeval_xml,
    "semeval-xml/14/rest/Restaurants_Train_v2.xml",
    "semeval-xml/16/rest/ABSA16_Restaurants_Train_SB1_v2.xml",
)
_DYNASENT_DEV = _files(formats.dynasent, _DYNASENT.format("01-yelp-dev"), _DYNASENT.format("02-dynabench-dev"))
_SUBJ = _join(
    _labelled(_files(formats.film_sentences, "pang-lee-subj/quote.tok.gt9.5000"), subjective=1.0),
    _labelled(_files(formats.film_sentences, "pang-lee-subj/plot.tok.gt9.5000"), subjective=0.0),
)
_POL = _join(
    _labelled(_files(formats.film_sentences, "pang-lee-pol/rt-polarity.pos"), polarity=CERTAIN["positive"]),
    _labelled(_files(formats.film_sentences, "pang-lee-pol/rt-polarity.neg"), polarity=CERTAIN["negative"]),
)

_SETS: dict[str, Loader] = {
    # Aspects
    **_split("laptops", _LAPTOPS, dev=10),
    "laptops-test": _files(semeval_xml, "semeval-xml/14/laptop/Laptops_Test_Gold.xml"),
    **_split("restaurants", _RESTAURANTS, dev=10),
    "restaurants-test": _unleaked_restaurants,
    "mams-train": _files(semeval_xml, "mams-atsa/train.xml"),
    "products-train": _then(_dmaste("train"), by_sentence),
    "products-dev": _dmaste("dev"),
    "products-test": _dmaste("test"),
    "grocery-test": _dmaste("test", ["grocery"]),
    # Polarity and subjectivity
    "tweets-train": _then(_tweets("2013train", "2015train", "2016train", "2016dev"), _with_weak_subjectivity),
    "tweets-parts": lambda catalogue: catalogue.load("tweets-train"),  # the same, for a teacher to split and label
    "tweets-dev": _tweets("2013dev", "2016devtest"),
    "tweets-test": _tweets("2016test"),
    "dynasent-train": _then(_part(_DYNASENT_DEV, 20, 100), _with_weak_subjectivity),
    "dynasent-dev": _part(_DYNASENT_DEV, 0, 20),
    "dynasent-test": _files(formats.dynasent, _DYNASENT.format("01-yelp-test")),
    # The NTN paper's 72:8:20. Both sets are split by the text, so a sentence that they share falls on one side.
    **{
        f"{name}-{part}": _part(load, low, high)
        for name, load in (("subj", _SUBJ), ("pol", _POL))
        for part, low, high in (("dev", 0, 8), ("test", 8, 28), ("train", 28, 100))
    },
    "subj-parts": _then(_part(_SUBJ, 28, 100), _parts_of_longer),
    # Model-labelled, for all three tasks
    **_split("public", _public_labelled, dev=8),
    **_split("written", lambda _: model_labelled.written(model_labelled.FOLDER / "written.txt"), dev=8),
    "written-varied": lambda catalogue: vary(catalogue.load("written-train"), random.Random(0)),
    # Unlabelled. A set whose name ends in -text is split into sentences.
    "films-text": _join(_written_films, _unlabelled("pol-train")),
    "blended-text": _blended_films,
    "written-text": _unlabelled("written-train"),
    "amazon-text": _files(
        formats.starred_reviews, *(f"amazon-unlabelled/{domain}.txt" for domain in ("electronics", "fashion", "home"))
    ),
    "apps-text": _files(formats.plain_lines, "android-reviews/positive10k.txt", "android-reviews/negative10k.txt"),
    "airlines-text": _files(formats.airline_tweets, "airline-tweets/airline_sentiment_analysis.csv"),
    "complaints-text": _files(formats.complaint_tweets, "complaint-tweets/complaints-data.csv"),
    "electronics-text": _files(formats.subjqa, "subjqa/electronics/splits/train.csv"),
    "dining-text": _files(formats.subjqa, "subjqa/restaurants/splits/train.csv"),
    "laptops-text": _labelled(
        _files(semeval_xml, "semeval-xml/16/laptop/ABSA16_Laptops_Train_SB1_v2.xml"), mentions=None
    ),
    # The AIFI paper's own files
    **_split("paper-laptops", _tagged("laptop14_train"), dev=10),
    "paper-laptops-test": _tagged("laptop14_test"),
    **_split("paper-laptops-marked", _then(_tagged("laptop14_train"), _with_aspects), dev=10),
    **_split("paper-restaurants-marked", _then(_tagged("rest_total_train"), _with_aspects), dev=10),
    **_split("paper-restaurants", _tagged("rest_total_train"), dev=10),
    "paper-restaurants-test": _tagged("rest_total_test"),
    **{
        name: load
        for fold in range(1, 11)
        for name, load in {
            **_split(f"paper-twitter{fold}", _tagged(f"twitter{fold}_train"), dev=10),
            f"paper-twitter{fold}-test": _tagged(f"twitter{fold}_test"),
        }.items()
    },
}

SET_NAMES = tuple(sorted(_SETS))
REPORTED = (
    "laptops-test",
    "restaurants-test",
    "grocery-test",
    "products-test",
    "tweets-test",
    "dynasent-test",
    "subj-test",
)


class Catalogue:
    def __init__(self, files: DataFiles) -> None:
        self.files = files
        self._loaded: dict[str, list[Example]] = {}

    def load(self, name: str) -> list[Example]:
        if name not in _SETS:
            raise SettingsError(f"There is no data set '{name}'. There are: {', '.join(SET_NAMES)}.")
        if name not in self._loaded:
            examples = _SETS[name](self)
            self._loaded[name] = by_sentence(examples) if name.endswith("-text") else examples
        return self._loaded[name]

    def held_out(self, names: Iterable[str]) -> Callable[[Example], bool]:
        """A test for whether an example shares a sentence or a long run of words with a text of the named sets."""
        keys = {key for name in names for example in self.load(name) for key in _keys(example)}
        return lambda example: not keys.isdisjoint(_keys(example))


def _keys(example: Example) -> set[str]:
    """Its sentences and its runs of words. Sets split one text differently, and some have lost its accents."""
    sentences = ("".join(_words(part.text)) for part in (example, *by_sentence([Example(example.text)])))
    words = _words(example.text)
    runs = (" ".join(words[first : first + _LEAKED_RUN]) for first in range(len(words) - _LEAKED_RUN + 1))
    return {key for key in chain(sentences, runs) if len(key) >= _SHORTEST_LEAK}


def _words(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.encode("ascii", "ignore").decode().lower())
