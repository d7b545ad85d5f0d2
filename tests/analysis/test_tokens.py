import pytest
from hypothesis import given
from hypothesis import strategies as st

from opinionstream.analysis.batching import MAX_ROWS, BatchPolicy, pad, plan_batches
from opinionstream.analysis.repository import find_repository
from opinionstream.analysis.tokens import WINDOW, Tokenizer, cut_windows

TOKENIZER = Tokenizer.load(find_repository(None))


def ids(text):
    return TOKENIZER.encode([text])[0].ids


@given(st.integers(0, 500))
def test_each_token_is_owned_by_one_window_that_holds_it(words):
    [encoding] = TOKENIZER.encode([" ".join(["red", "blue", "green"][n % 3] for n in range(words))])
    windows = cut_windows([encoding])
    assert [position for window in windows for position in window.owned] == list(range(1, words + 1))
    for window in windows:
        assert len(window.ids) <= WINDOW
        assert [window.ids[position - window.shift] for position in window.owned] == [
            encoding.ids[position] for position in window.owned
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


def test_each_emoji_has_a_token_of_its_own():
    assert len(set(ids("😀😡👍👎❤️🤮")[1:-1])) == 6


def test_the_names_of_markers_in_a_text_are_text():
    first, *body, last = ids("[CLS] [SEP] [PAD]")
    assert not {first, last, 0} & set(body)


@given(st.lists(st.integers(2, WINDOW), max_size=700), st.sampled_from([1, 8]), st.sampled_from([200, 50_000]))
def test_batches_hold_each_row_once_within_their_budget(lengths, step, budget):
    plan = plan_batches(lengths, BatchPolicy(budget, step, 32))
    assert sorted(row for rows in plan for row in rows) == list(range(len(lengths)))
    for rows in plan:
        tokens = pad([[7] * lengths[row] for row in rows], step)
        assert tokens.size <= budget
        assert len(tokens) <= MAX_ROWS
        assert (tokens == 7).sum(1).tolist() == [lengths[row] for row in rows]
