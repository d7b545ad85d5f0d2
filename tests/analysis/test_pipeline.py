import numpy as np
import pytest

from opinionstream.analysis.cache import MemoryCache
from opinionstream.analysis.embedded import EmbeddedInference
from opinionstream.analysis.pipeline import Pipeline
from opinionstream.analysis.repository import find_repository
from opinionstream.analysis.tokens import Tokenizer
from opinionstream.errors import InferenceError, UnavailableError
from opinionstream.records.record import Record


class Watched(EmbeddedInference):
    """The real models. It counts their rows, and lets a test spoil their answers."""

    rows = 0
    spoil = staticmethod(lambda answer: answer)

    async def infer(self, tokens):
        self.rows += len(tokens)
        return self.spoil(await super().infer(tokens))


@pytest.fixture
async def rig():
    repository = find_repository(None)
    models = Watched(repository, None, 1)
    pipeline = Pipeline(Tokenizer.load(repository), models, MemoryCache(3))
    await pipeline.probe()
    models.rows = 0
    yield pipeline, models
    models.close()


def records(*texts):
    return [Record(record_id="r", source="test", text=text) for text in texts]


def restamp(**fields):
    return lambda answer: answer._replace(stamp=answer.stamp._replace(**fields))


async def test_a_sentence_reaches_the_models_once_until_the_cache_drops_it(rig):
    pipeline, models = rig
    batch = records("Nice lid. Nice lid.", "Bad cup. Nice lid.")
    assert await pipeline.analyze(batch) == await pipeline.analyze(batch)
    assert models.rows == 2
    await pipeline.analyze(records("One. Two. Three."))
    await pipeline.analyze(batch)
    assert models.rows == 7


async def test_new_weights_answer_the_whole_batch_and_not_only_what_was_uncached(rig):
    pipeline, models = rig
    [(before, _)] = await pipeline.analyze(records("Nice lid."))
    models.spoil, models.rows = restamp(weights=1), 0
    [(after, _)] = await pipeline.analyze(records("Nice lid. Bad cup."))
    assert after.model != before.model
    assert models.rows == 3


@pytest.mark.parametrize(
    ("spoil", "error"),
    [(restamp(tokenizer=1), UnavailableError), (lambda a: a._replace(labels=a.labels * np.nan), InferenceError)],
)
async def test_an_answer_that_cannot_be_right_is_not_published(rig, spoil, error):
    pipeline, models = rig
    models.spoil = spoil
    with pytest.raises(error):
        await pipeline.analyze(records("Nice lid."))
