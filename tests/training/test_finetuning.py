from opinionstream_train.data.examples import CERTAIN, Example, Mention, by_sentence
from opinionstream_train.finetuning import _in_windows, _sentences
from tests.training.test_networks import TOKENIZER

NEUTRAL = CERTAIN["neutral"]


def terms(example):
    return example.mentions and [example.text[mention.start : mention.end] for mention in example.mentions]


def test_every_example_of_a_text_carries_the_users_aspects():
    text = "Sad. The zip broke."
    examples = _sentences(text, [Example(text, (Mention(9, 12, NEUTRAL),)), Example(text, None, CERTAIN["negative"])])
    assert {example.text: terms(example) for example in examples} == {
        "Sad.": (),
        "The zip broke.": ["zip"],
        text: ["zip"],
    }


def test_an_aspect_at_the_end_of_a_long_sentence_is_trained_on():
    text = "and so on " * 60 + "to the zip"
    *_, last = _in_windows(Example(text, (Mention(len(text) - 3, len(text), NEUTRAL),)), TOKENIZER)
    assert terms(last) == ["zip"]
    assert len(last.text.split()) < 96


def test_a_term_that_is_cut_in_two_is_not_learnt_as_no_aspect():
    parts = by_sentence([Example("Hi there! Wham! bars. Bye.", (Mention(10, 20, NEUTRAL),))])
    assert [part.mentions for part in parts] == [(), None, None, ()]
