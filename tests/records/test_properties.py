"""What holds for any message, from its bytes through the real models to the JSON of its events."""

import asyncio
import io
import json
from contextlib import AsyncExitStack

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from opinionstream.analysis.pipeline import open_pipeline
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.output.batches import analyze_outcomes
from opinionstream.output.writers import json_lines
from opinionstream.records.record import PassedOver

_ANY = st.text(st.characters(exclude_categories=()), max_size=6)  # lone surrogates too
# Characters that change in number when a text is lower-cased, normalised, unescaped or encoded.
_TRAPS = st.sampled_from(
    [
        "😍",
        "👨‍👩‍👧",
        "e\u0301",
        "\u0301",
        "İ",
        "ß",
        "ﬁ",
        "㎡",
        "한",
        "\0",
        "\u200b",
        "\ufeff",
        "\xa0",
        "&amp;",
        "<br />",
        "[SEP]",
    ]
)
_BREAKS = st.sampled_from([" ", ". ", "!", "...", "\n", "\r\n", "\u2028", "\x1c", "\x85"])
_WORDS = st.sampled_from(["screen", "The screen is great", " but the battery is terrible ", "and the " * 50])
_TEXTS = st.lists(_ANY | _TRAPS | _BREAKS | _WORDS, max_size=10).map("".join)
_REVIEWS = st.tuples(_TEXTS, _TEXTS).map(" The screen is great. ".join)  # so that most have an aspect
_FORMS = st.sampled_from([{}, {"id_str": "1"}, {"asin": "B1", "overall": 1}, {"title": "İ😍 Good fit"}])
_MESSAGES = st.one_of(
    st.builds(lambda form, text: {**form, "text": text}, _FORMS, _TEXTS),
    _TEXTS.map(lambda text: text.encode(errors="surrogatepass")),
    st.binary(max_size=12),
    st.sampled_from([None, {"limit": {"track": 1}}, {"id": 1, "deleted": True}, {"text": 5}, b'{"text": "cut']),
)


@pytest.fixture(scope="module")
def analyse():
    """The events of some outcomes, as a consumer decodes them."""

    async def events(outcomes):
        file = io.BytesIO()
        with json_lines(file) as write:
            async for results in analyze_outcomes(outcomes, pipeline):
                write(results)
        return [json.loads(line.decode()) for line in file.getvalue().splitlines()]

    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        pipeline = runner.run(stack.enter_async_context(open_pipeline(AnalysisSettings(threads=1))))
        yield lambda *outcomes: runner.run(events(outcomes))
        runner.run(stack.aclose())


def check_offsets(mentions, opinions):
    text, sentences = mentions["text"], opinions["sentences"]
    assert opinions["text"] == text
    position = 0
    for sentence in sentences:
        assert position <= sentence["start"] < sentence["end"] <= len(text)
        assert not text[position : sentence["start"]].strip()
        position = sentence["end"]
    assert "skipped" in opinions or not text[position:].strip()
    position = 0
    for aspect in mentions["aspects"]:
        sentence = sentences[aspect["sentence"]]
        assert text[aspect["start"] : aspect["end"]] == aspect["term"]
        assert max(position, sentence["start"]) <= aspect["start"] < aspect["end"] <= sentence["end"]
        position = aspect["end"]


@given(st.lists(st.tuples(_FORMS, _REVIEWS), min_size=3, max_size=3))
def test_terms_are_at_their_offsets_and_sentences_cover_the_text_in_order(read, analyse, reviews):
    events = analyse(*(read({**form, "text": text}) for form, text in reviews))
    assert len(events) == 2 * len(reviews)
    for mentions, opinions in zip(events[::2], events[1::2], strict=True):
        check_offsets(mentions, opinions)


@given(st.lists(_TRAPS, max_size=4).map("".join))
@example("😍İﬁe\u0301\0")
def test_a_term_is_found_in_place_after_characters_of_any_width(read, analyse, prefix):
    mentions, _ = analyse(read({"text": f"{prefix}\nThe screen is great."}))
    assert ("screen", len(prefix) + 5) in [(aspect["term"], aspect["start"]) for aspect in mentions["aspects"]]


@given(st.lists(_MESSAGES, max_size=8))
def test_each_message_has_one_outcome_in_its_place(read, analyse, messages):
    outcomes = [read(message, offset=offset) for offset, message in enumerate(messages)]
    events = analyse(*outcomes)
    offsets = [event["origin"]["offset"] for event in events]
    assert offsets == sorted(offsets)
    for offset, outcome in enumerate(outcomes):
        own = [event for event in events if event["origin"]["offset"] == offset]
        types = [event["type"] for event in own]
        if len(own) == 2:
            assert types == ["aspect-sentiment", "subjectivity"]
            check_offsets(*own)
        else:
            assert types in ([[]] if isinstance(outcome, PassedOver) else [["deleted"], ["dead-letter"]])


def test_a_review_of_50000_characters_is_analysed_to_its_end(read, analyse):
    text = "We got there at seven. " * 2200 + "The screen is great."
    mentions, opinions = analyse(read({"text": text}))
    check_offsets(mentions, opinions)
    assert mentions["aspects"][-1]["start"] == text.index("screen") > 50_000


@pytest.mark.parametrize("space", ["\xa0", "\u202f"])
def test_no_break_spaces_change_no_finding(read, analyse, space):
    text = "The screen is great. The battery is terrible."
    usual, _, pasted, _ = analyse(read({"text": text}), read({"text": text.replace(" ", space)}))
    assert [(aspect["term"], aspect["sentiment"]) for aspect in usual["aspects"]] == [
        ("screen", "positive"),
        ("battery", "negative"),
    ]
    assert [{**aspect, "confidence": 0} for aspect in pasted["aspects"]] == [
        {**aspect, "confidence": 0} for aspect in usual["aspects"]
    ]
