import pytest
from hypothesis import given
from hypothesis import strategies as st

from opinionstream.analysis.sentences import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "Great screen.| the battery is poor.",
        "so bad!|the zip broke",
        "Nice fit.|The colour is off",
        "Title|\nThe body",
        "Paid $3.50 at shop.com, e.g. for Dr. Lee's order.",
        "See https://shop.example/a.b?c=d!e for more",
        "Lovely room! 😍😍| Awful bed. :(",
        "Thanks. @shop #fail",
        "Well... it works",
        "It weighs 3 lbs. and came on Jan. 5.",
        'He said "never again."| Then he left.',
        "1. Good sound|\n2. Bad strap",
    ],
)
def test_text_is_split_as_a_reader_would(marked):
    text = marked.replace("|", "")
    assert [text[start:end] for start, end in split_sentences(text)] == [part.strip() for part in marked.split("|")]


@given(st.text(st.sampled_from("ab AI.!?…\n\"')😀@#1") | st.characters(codec="utf-8")))
def test_sentences_are_in_order_and_leave_out_only_white_space(text):
    position = 0
    for start, end in split_sentences(text):
        assert position <= start < end <= len(text)
        assert not text[position:start].strip()
        position = end
    assert not text[position:].strip()
