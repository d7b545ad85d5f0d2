import hashlib
import json

import pytest

from opinionstream.errors import InputError, SettingsError
from opinionstream_train.data import formats
from opinionstream_train.data.examples import Example, label
from opinionstream_train.data.files import DataFiles
from opinionstream_train.data.sets import REPORTED, SET_NAMES, Catalogue
from opinionstream_train.recipe import FOLDER, find_recipe, read_variants


def terms(example):
    return [(example.text[m.start : m.end], label(m.sentiment)) for m in example.mentions]


def test_tagged_words_are_found_in_the_raw_sentence():
    [example] = formats.tagged_words("The lid-hinge (red) snapped.####The=O lid=T-NEG hinge=T-NEG red=O snapped=O .=O")
    assert (example.text, terms(example)) == ("The lid-hinge (red) snapped.", [("lid-hinge", "negative")])


def test_dmaste_opinions_without_an_aspect_are_left_out_and_disagreement_has_no_label():
    triplets = [([0], [2], "POS"), ([0], [4], "NEG"), ([-1], [4], "NEG"), ([6, 7], [8], "POS")]
    [example] = formats.dmaste(f"Strap is soft but weak , its clasp shines .####{triplets}####bags")
    assert example.text == "Strap is soft but weak, its clasp shines."
    assert terms(example) == [("Strap", None), ("its clasp", "positive")]


def test_a_file_is_downloaded_once_and_only_if_its_checksum_holds(tmp_path):
    origin, pins = tmp_path / "origin.txt", tmp_path / "pins.json"
    pins.write_text(json.dumps({"a/b": {"url": origin.as_uri(), "sha256": hashlib.sha256(b"right").hexdigest()}}))
    files = DataFiles(tmp_path / "data", download=True, pins=pins)
    origin.write_text("wrong")
    with pytest.raises(InputError, match="checksum"):
        files.read("a/b")
    origin.write_text("right")
    assert files.read("a/b") == "right"
    origin.unlink()
    assert files.read("a/b") == "right"


def test_a_held_out_text_is_found_with_its_accents_lost_or_its_sentences_cut_elsewhere(tmp_path, monkeypatch):
    catalogue = Catalogue(DataFiles(tmp_path, download=False))
    texts = ["The caf\ufffd by the station is a delight.", "I wear a size 8. 5 in most boots and these fit me well."]
    monkeypatch.setattr(catalogue, "load", lambda _: [Example(text) for text in texts])
    held_out = catalogue.held_out(["any"])
    assert held_out(Example("the café by the station is a delight"))
    assert held_out(Example("Well, I wear a size 8.5 in most boots and these fit me well, mostly."))
    assert not held_out(Example("I wear a size 9 in most boots."))


def test_a_sentence_of_a_held_out_set_is_found_inside_a_longer_text_in_another_spelling(tmp_path):
    catalogue = Catalogue(DataFiles(tmp_path, download=False))
    held_out = catalogue.held_out(["written-dev"])
    sentence = next(e.text for e in catalogue.load("written-dev") if len(e.text) > 40 and e.text.count(".") == 1)
    assert held_out(Example(f"It came today! {sentence.upper().replace(',', ' ,')}"))
    assert not held_out(Example("It came today!"))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.toml")), ids=lambda path: path.stem)
def test_shipped_recipes_name_known_sets_and_never_learn_from_a_test_set(path):
    for recipe in read_variants(path).values():
        assert {*recipe.train, *recipe.dev, *recipe.test} <= set(SET_NAMES)
        assert not [name for name in (*recipe.train, *recipe.dev) if name.endswith("-test") or "grocery" in name]
        assert all(find_recipe(portion.teacher) for portion in recipe.train.values() if portion.teacher)


@pytest.mark.parametrize("name", ["teacher", "student"])
def test_the_shipped_models_are_kept_from_every_set_that_is_reported(name):
    assert set(read_variants(find_recipe(name))[""].test) == set(REPORTED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("encoder = ", "line 1|end of document"),
        ("train = {}\ndev = []\nrate = 1", "rate"),
        ("train = {}\ndev = []", "encoder"),
    ],
)
def test_a_wrong_recipe_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "mine.toml").write_text(content)
    with pytest.raises(SettingsError, match=cause):
        read_variants(tmp_path / "mine.toml")
