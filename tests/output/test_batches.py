import itertools
import threading
from contextlib import aclosing

import pytest

from opinionstream.errors import InferenceError, InputError
from opinionstream.output.batches import BATCH_RECORDS, analyze_outcomes
from opinionstream.records.record import Deletion, PassedOver, Record, Unreadable


def record(text):
    return Record(record_id=text, source="a", text=text)


class FailingPipeline:
    """Gives back each text, and fails on any batch that holds "poison"."""

    is_broken = False

    async def analyze(self, records):
        if any(record.text == "poison" for record in records):
            raise InferenceError("the models failed")
        return [record.text for record in records]

    async def probe(self):
        if self.is_broken:
            raise InferenceError("the models fail on anything")


async def collect(outcomes, pipeline, results):
    async for batch in analyze_outcomes(outcomes, pipeline):
        results.extend(batch)
    return results


async def test_every_outcome_has_its_result_in_order_and_a_failing_record_costs_only_itself():
    texts = [str(number) for number in range(2 * BATCH_RECORDS + 5)]
    others = [Deletion(record_id="7", source="a"), Unreadable(code="x", reason="", source="a"), PassedOver("like")]
    results = await collect([*others, record("poison"), *map(record, texts)], FailingPipeline(), [])
    assert (results[0].record_id, results[1].code, results[2].kind, results[3].code) == ("7", "x", "like", "analysis")
    assert results[4:] == texts


async def test_no_record_is_blamed_while_the_models_fail_on_anything():
    pipeline = FailingPipeline()
    pipeline.is_broken = True
    with pytest.raises(InferenceError, match="anything"):
        await collect([record("poison")], pipeline, [])


async def test_an_error_in_reading_comes_after_the_results_before_it():
    def outcomes():
        yield record("a")
        raise InputError("cut short")

    results = []
    with pytest.raises(InputError):
        await collect(outcomes(), FailingPipeline(), results)
    assert results == ["a"]


async def test_reading_stays_a_few_batches_ahead_and_stops_with_its_consumer():
    numbers, stopped = itertools.count(), threading.Event()

    def endless():
        try:
            yield from (record(str(number)) for number in numbers)
        finally:
            stopped.set()

    async with aclosing(analyze_outcomes(endless(), FailingPipeline())) as batches:
        await anext(batches)
        assert not stopped.wait(0.3)
    assert stopped.wait(60)
    assert next(numbers) < 5 * BATCH_RECORDS
