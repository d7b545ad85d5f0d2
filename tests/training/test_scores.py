from types import SimpleNamespace

import pytest

from opinionstream.events import Aspect
from opinionstream_train.data.examples import CERTAIN, Example, Mention
from opinionstream_train.scores import Bet, calibration_error, score


def answer(*spans, polarity=None):
    aspects = [Aspect("", "", start, end, 0, sentiment, 0.9) for start, end, sentiment in spans]
    return SimpleNamespace(aspects=aspects), SimpleNamespace(polarity=polarity, sentences=[])


def test_the_papers_protocol_forgives_a_wrong_position_and_a_sentence_without_aspects():
    twice = Example("lid and lid", (Mention(0, 3, CERTAIN["positive"]),))
    scores = score([(twice, answer((8, 11, "positive"))), (Example("a cup", ()), answer((2, 5, "neutral")))])
    assert (scores["pair F1"], scores["pair F1, paper's way"]) == (0, 100)


def test_a_pair_needs_both_its_span_and_its_sentiment():
    example = Example("lid and cup", (Mention(0, 3, CERTAIN["positive"]), Mention(8, 11, CERTAIN["negative"])))
    assert score([(example, answer((0, 3, "positive"), (8, 11, "positive")))])["pair F1"] == 50


def test_each_polarity_counts_alike_however_rare_it_is():
    truths = ["positive"] * 8 + ["negative", "neutral"]
    scores = score([(Example("", None, CERTAIN[truth]), answer(polarity="positive")) for truth in truths])
    assert (scores["polarity accuracy"], scores["polarity F1"]) == pytest.approx((80, 1600 / 18 / 3))


def test_errors_of_calibration_in_different_bins_do_not_cancel():
    assert calibration_error([Bet(0.75, True), Bet(0.25, False)]) == 25
    assert calibration_error([Bet(0.75, True)] * 3 + [Bet(0.75, False)]) == 0
