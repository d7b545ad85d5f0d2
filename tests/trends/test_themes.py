import pytest

from opinionstream.errors import SettingsError
from opinionstream.trends.themes import NO_ASPECT, Themes
from tests.trends.made import pair

SHIPPED = Themes()


def found(marked, themes=SHIPPED, subjects=()):
    aspects, subjectivity = pair(marked)
    findings = themes.findings(aspects.text, aspects.aspects, subjectivity.sentences, subjects)
    return [(finding.theme, finding.sentiment) for finding in findings]


def own(tmp_path, content):
    (tmp_path / "themes.toml").write_text(content, encoding="utf-8-sig")
    return Themes(tmp_path / "themes.toml")


@pytest.mark.parametrize(
    ("theme", "lemmas"),
    [
        ("battery", ["battery", "batteries", "battery life", "life of the battery"]),
        ("screen", ["screen quality", "touch screen", "quality of the display"]),
        ("quality", ["quality", "build quality", "high quality", "fabric quality"]),
        ("service", ["customer service", "#service", "hold time"]),
        ("zipper", ["zipper", "front zipper", "zippers on the pocket", "zipper problem"]),
        ("gate", ["gate 12", "gate problem"]),
        ("sound", ["noise cancellation", "bass response"]),
        ("connectivity", ["connection", "network connection", "connected", "connecting", "disconnections"]),
        ("performance", ["worked", "working", "performed"]),
        ("quality", ["built", "sturdiness", "flimsiness"]),
        ("book", ["book"]),
        ("building", ["building"]),
        (None, ["product", "this thing", "1234", "!!!"]),
    ],
)
def test_terms_group_by_keyword_or_else_by_head_word(theme, lemmas):
    assert {SHIPPED.of_lemma(lemma) for lemma in lemmas} == {theme}


def test_keywords_match_opinions_that_name_no_aspect_but_not_facts():
    assert found("-Two hours ON HOLD | It was delivered on Monday | +Wow") == [
        ("service", "negative"),
        (NO_ASPECT, "positive"),
    ]


def test_only_a_complaint_that_no_theme_explains_has_no_named_aspect():
    assert found("Bad [screen-] | -What a joke") == [("screen", "negative")]
    assert found("Good [screen+] | -What a joke") == [("screen", "positive"), (NO_ASPECT, "negative")]


def test_keywords_do_not_match_in_a_sentence_with_an_aspect_nor_inside_words_handles_or_links():
    assert found("Nice [seat+] for the price") == [("seat", "positive")]
    assert found("-Chocolate? @price_watch https://a.example/app") == [(NO_ASPECT, "negative")]


@pytest.mark.parametrize("brand", ["[@Rival-]", "@[Rival-]", "[US Airways-]", "[usairways-]", "[US Air-]"])
def test_brands_and_handles_are_no_themes_and_leave_their_sentence_to_the_keywords(brand):
    assert found(f"{brand} left me on hold", subjects=["US Airways"]) == [("service", "negative")]


def test_a_word_that_is_another_subjects_name_is_not_ranked(site):
    site.add([*pair("[Globex+] has a better [hinge+]"), *pair("Fine", subject="Globex")])
    assert list(site.themes()) == ["hinge"]


def test_a_term_listed_under_aspects_joins_its_theme_but_is_no_keyword(tmp_path):
    themes = own(tmp_path, '[aspects]\nPower = ["charge"]')
    assert found("Poor [charge-] | Nice [look+]", themes) == [("Power", "negative"), ("design", "positive")]
    assert found("-Look who is in charge", themes) == [(NO_ASPECT, "negative")]


def test_a_users_themes_come_before_the_shipped_ones(tmp_path):
    themes = own(tmp_path, 'ignore = ["box"]\n[themes]\nHelp = ["service"]\nPrice = ["tariff"]')
    lemmas = ["customer service", "tariffs", "price", "fee", "gift box", "screen"]
    assert [themes.of_lemma(lemma) for lemma in lemmas] == ["Help", "Price", "Price", "fee", None, "screen"]
    assert own(tmp_path, "shipped = false").of_lemma("display") == "display"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("themes:\n  a: [b]", "must be UTF-8 TOML"),
        ('battery = ["charger"]', "unknown field `battery`"),
        ('[themes]\na = "b"', "Expected `array`"),
        ('[themes]\na = ["fee"]\nb = ["fees"]', "keyword of both 'a' and 'b'"),
        ('[themes]\na = ["?"]', "no letters"),
    ],
)
def test_a_bad_themes_file_gets_its_cause(tmp_path, content, cause):
    with pytest.raises(SettingsError, match=cause):
        own(tmp_path, content)


def test_a_word_with_two_senses_follows_its_text():
    assert found("Poor [connection-] outdoors") == [("connectivity", "negative")]
    assert found("The flight was fine | Tight [connection-] | Bad [wifi connection-]") == [
        ("travel connections", "negative"),
        ("connectivity", "negative"),
    ]


def test_a_users_theme_names_and_aspects_come_before_shipped_keywords_and_senses(tmp_path):
    themes = own(
        tmp_path, '[themes]\nShipping = ["van"]\n[aspects]\nLink = ["connection", "signal"]\nBattery = ["cell"]'
    )
    lemmas = ["shipping", "signal", "cell", "battery"]
    assert [themes.of_lemma(lemma) for lemma in lemmas] == ["Shipping", "Link", "battery", "battery"]
    assert found("Missed [connection-]", themes) == [("Link", "negative")]
