import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opinionstream import Analyzer, OpinionstreamError
from stack import free_port


@pytest.fixture(scope="module")
def analyzer():
    with Analyzer() as opened:
        yield opened


def found(analysis):
    text = analysis.aspect_event.text
    assert all(text[aspect.start : aspect.end] == aspect.term for aspect in analysis.aspects)
    return [(aspect.lemma, aspect.sentiment) for aspect in analysis.aspects]


def test_a_review_gives_its_aspects_and_tells_opinion_from_fact(analyzer):
    analysis = analyzer.analyze("Great screen, but the batteries die fast. I bought it in May.")
    assert found(analysis) == [("screen", "positive"), ("battery", "negative")]
    assert [(s.start, s.end, s.subjectivity) for s in analysis.sentences] == [
        (0, 41, "subjective"),
        (42, 61, "objective"),
    ]
    assert analysis.subjectivity == "subjective"


@pytest.mark.parametrize(
    "before", ["👨‍👩‍👧 ", "\u200b\ufeff", "İẞ cafe\u0301: ", "\ud83d ", "@a_shop https://a.example/b ", "\0"]
)
def test_offsets_count_code_points_whatever_stands_before_the_term(analyzer, before):
    assert ("keyboard", "negative") in found(analyzer.analyze(f"{before}the keyboard is terrible"))


@pytest.mark.parametrize("filler", ["It came in a box on Monday. ", "and then we went on to the next town "])
def test_a_long_text_is_analysed_to_its_end(analyzer, filler):
    analysis = analyzer.analyze(filler * 300 + "and the staff were very rude")
    assert found(analysis)[-1] == ("staff", "negative")
    assert analysis.subjectivity == "subjective"


@pytest.mark.parametrize(
    ("text", "reason"), [(" \n", "empty"), ("Der Akku ist leider schon nach zwei Tagen kaputt gegangen.", "language")]
)
def test_no_guess_is_published_for_a_text_that_is_skipped(analyzer, text, reason):
    analysis = analyzer.analyze(text)
    assert [event.skipped for event in analysis] == [reason, reason]
    assert (analysis.aspects, analysis.sentences, analysis.polarity, analysis.subjectivity) == ([], [], None, None)


def test_records_keep_their_fields_and_their_order(analyzer):
    analyses = analyzer.analyze_many({"id": n, "text": "Love it!", "stars": 5} for n in range(2500))
    assert [analysis.aspect_event.record_id for analysis in analyses] == [str(n) for n in range(2500)]
    assert {(analysis.aspect_event.rating, analysis.polarity) for analysis in analyses} == {(5, "positive")}


def test_an_events_id_follows_from_its_type_and_its_record(analyzer):
    one, again, edited = analyzer.analyze_many({"id": "r", "text": text} for text in ("Good.", "Good.", "Bad."))
    assert [event.id for event in one] == [event.id for event in again]
    assert len({event.id for event in (*one, *edited)}) == 4


async def test_threads_share_an_analyzer_inside_a_running_loop(analyzer):
    with ThreadPoolExecutor(4) as pool:
        texts = [f"Order {number} was awful." for number in range(8)]
        assert [analysis.aspect_event.text for analysis in pool.map(analyzer.analyze, texts)] == texts
    assert analyzer.analyze("Awful.").polarity == "negative"


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        (["ok", None], "Item 2 is a NoneType"),
        ([{"a": 1}], "no text field"),
        ("text", "call analyze"),
        (["a" * 10**6], "limit"),
    ],
    ids=["none", "no-text", "string", "long"],
)
def test_a_bad_item_is_named(analyzer, items, cause):
    with pytest.raises(OpinionstreamError, match=cause):
        analyzer.analyze_many(items)


def test_bad_settings_are_named(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    for settings, cause in (
        ({"models": tmp_path}, "not a model repository"),
        ({"precision": "fp8"}, "fp8"),
        ({"triton": address}, address),
    ):
        with pytest.raises(OpinionstreamError, match=cause):
            Analyzer(**settings)


def test_triton_and_redis_give_the_answers_of_the_process_itself(analyzer, triton, redis):
    text = "The waiter was rude and the pasta was delicious."
    for _ in ("fresh", "cached"):
        with Analyzer(triton=triton.address, redis=f"redis://{redis.address}") as served:
            analysis = served.analyze(text)
        assert found(analysis) == found(analyzer.analyze(text)) == [("waiter", "negative"), ("pasta", "positive")]
        assert analysis.aspect_event.id == analyzer.analyze(text).aspect_event.id
    with pytest.raises(OpinionstreamError, match="closed"):
        served.analyze(text)


def test_the_manuals_example_prints_what_it_says():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    code, shown = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.DOTALL).groups()
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == shown


def test_a_handle_or_a_link_is_never_the_edge_of_a_term(analyzer):
    texts = ["@Some_Shop is awful", "terrible @some_shop service", "the https://a.example/page is so slow"]
    terms = [aspect.term for analysis in analyzer.analyze_many(texts) for aspect in analysis.aspects]
    assert terms == ["service"]
