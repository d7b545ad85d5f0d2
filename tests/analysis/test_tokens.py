import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from opinionstream.analysis.batching import MAX_ROWS, BatchPolicy, pad, plan_batches
from opinionstream.analysis.repository import find_repository
from opinionstream.analysis.tokens import WINDOW, Tokenizer, cut_windows

TOKENIZER = Tokenizer.load(find_repository(None))


def ids(text):
    return TOKENIZER.encode([text])[0]


@given(st.integers(0, 500))
def test_each_token_is_owned_by_one_window_that_holds_it(words):
    [encoding] = TOKENIZER.encode([" ".join(["red", "blue", "green"][n % 3] for n in range(words))])
    windows = cut_windows([encoding])
    assert [position for window in windows for position in window.owned] == list(range(1, words + 1))
    for window in windows:
        assert len(window.ids) <= WINDOW
        assert [window.ids[position - window.shift] for position in window.owned] == [
            encoding[position] for position in window.owned
        ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("@some_shop hi", "@other hi"),
        ("see https://a.example/x?y=1", "see www.b.example"),
        ("DON’T", "don't"),
        ("ok👍🏽", "ok 👍"),
        ("awful⏰screen→", "awful ⏰ screen →"),
        ("𝐠𝐫𝐞𝐚𝐭 ｌｉｄ™", "great lid"),
        ("slowww...lid", "slowww ... lid"),
        ("HTTPS://A.EXAMPLE/B", "http://c.example"),
    ],
)
def test_spellings_that_mean_the_same_give_the_same_tokens(one, other):
    assert ids(one) == ids(other)


WHOLE = tokenizers.Tokenizer.from_str(TOKENIZER.definition)
WHOLE.encode_special_tokens = True
PIECES = [
    " ",
    "  ",
    "\t",
    "\xa0",
    "\u0301",
    "@",
    "www.",
    "http://",
    "é",
    "ﬁ",
    "👍🏽",
    "™",
    "lid",
    "unzipping",
    ".",
    "´",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=20).map("".join))
def test_word_by_word_gives_what_the_library_gives_for_the_whole_sentence(text):
    expected = WHOLE.encode(text)
    assert ids(text) == expected.ids
    assert TOKENIZER.offsets(text) == expected.offsets


def test_a_token_knows_the_word_that_it_is_part_of():
    text = "an  unzipping,lid"
    tokens = map(TOKENIZER.locator(text), range(1, len(ids(text)) - 1))
    words = [text[token.word_start : token.word_end] for token in tokens]
    assert words.count("unzipping") > 1
    assert list(dict.fromkeys(words)) == ["an", "unzipping", ",", "lid"]


def test_each_emoji_has_a_token_of_its_own():
    assert len(set(ids("😀😡👍👎❤️🤮")[1:-1])) == 6


def test_the_names_of_markers_in_a_text_are_text():
    first, *body, last = ids("[CLS] [SEP] [PAD]")
    assert not {first, last, 0} & set(body)


@given(
    st.lists(st.integers(2, WINDOW), max_size=700), st.sampled_from([(), (8, 48, 96)]), st.sampled_from([200, 50_000])
)
def test_batches_hold_each_row_once_within_their_budget(lengths, widths, budget):
    policy = BatchPolicy(budget, 32, widths)
    plan = plan_batches(lengths, policy)
    assert sorted(row for rows in plan for row in rows) == list(range(len(lengths)))
    for rows in plan:
        tokens = pad([[7] * lengths[row] for row in rows], policy)
        assert tokens.size <= budget
        assert tokens.shape[1] in (widths or lengths)
        assert len(tokens) <= MAX_ROWS
        assert (tokens == 7).sum(1).tolist() == [lengths[row] for row in rows]
