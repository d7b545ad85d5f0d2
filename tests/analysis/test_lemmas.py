import pytest

from opinionstream.analysis.lemmas import lemma


@pytest.mark.parametrize(
    ("term", "expected"),
    {
        "Batteries": "battery",
        "USB  Ports": "usb port",
        "shipping": "shipping",
        "settings": "setting",
        "lenses": "lens",
        "lens": "lens",
        "glasses": "glasses",
        "earbuds": "earbud",
        "waitress": "waitress",
        "status": "status",
        "screen's": "screen",
        "Cafe\u0301s": "café",
    }.items(),
)
def test_a_lemma_is_the_lower_case_singular(term, expected):
    assert lemma(term) == expected
