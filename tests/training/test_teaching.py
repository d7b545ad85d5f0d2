import random

import pytest

from opinionstream_train.data.examples import CERTAIN, Example, label
from opinionstream_train.data.reconciliation import reconcile
from opinionstream_train.data.variation import blend
from opinionstream_train.teaching import Teacher
from tests.training.test_networks import small_network


def labels(guesses, whole):
    sentences = reconcile([Example("", polarity=guess) for guess in guesses], CERTAIN[whole])
    assert all(sum(sentence.polarity) == pytest.approx(1) for sentence in sentences)
    return [label(sentence.polarity) for sentence in sentences]


def test_the_sentences_of_a_neutral_text_lean_to_neutral():
    assert labels([(0.6, 0.3, 0.1), (0.05, 0.35, 0.6)], "neutral") == ["neutral", "neutral"]


def test_a_polar_label_goes_to_the_likeliest_sentence_and_leaves_a_fact_alone():
    assert labels([(0.02, 0.95, 0.03), (0.1, 0.6, 0.3)], "positive") == ["neutral", "positive"]


def test_a_clearly_negative_sentence_stays_so_in_a_positive_text():
    assert labels([(0.9, 0.05, 0.05), (0.02, 0.03, 0.95)], "positive") == ["negative", "positive"]


def test_a_teacher_gives_only_the_tasks_that_it_is_asked_for_and_keeps_given_labels(tmp_path):
    examples = [Example("It came today. The lid is bent."), Example("Love it!", subjective=0.25)]
    sentences = Teacher(small_network(), tmp_path).complete_sentences(examples, "test", ["subjective"])
    assert [sentence.text for sentence in sentences] == ["It came today.", "The lid is bent.", "Love it!"]
    assert all(s.mentions is None and s.polarity is None and 0 < s.subjective < 1 for s in sentences)
    assert sentences[2].subjective == 0.25


def test_blended_texts_are_new_unlabelled_and_of_the_given_words():
    texts = ["a b c d e f g h", "s t u v w x y z"]
    blended = blend([Example(text, subjective=1.0) for text in texts], 30, random.Random(0))
    assert len({example.text for example in blended} - set(texts)) > 15
    assert all(e.subjective is None and set(e.text.split()) <= set(" ".join(texts).split()) for e in blended)
