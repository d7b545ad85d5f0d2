"""One suite over every way to run the shipped files. docs/models.md states these tolerances."""

from pathlib import Path

import numpy as np
import pytest
import torch

import stack
from opinionstream.analysis.batching import pad
from opinionstream.analysis.embedded import EmbeddedInference
from opinionstream.analysis.precision import fastest_precision
from opinionstream.analysis.repository import find_repository
from opinionstream.analysis.settings import PRECISIONS, AnalysisSettings
from opinionstream.analysis.tokens import Tokenizer
from opinionstream.analysis.triton import TritonInference
from opinionstream.errors import InferenceError
from opinionstream_train.data.model_labelled import written
from opinionstream_train.export.repository import read_repository

REPOSITORY = find_repository(None)
TEXTS = [example.text for example in written(Path(__file__).parents[1] / "training" / "floors.txt")[:100]]
ROWS = Tokenizer.load(REPOSITORY).encode(TEXTS)

# The mean change in a probability, and the share of sentences in which any label or span changes.
EXACT, ROUNDED = (1e-4, 0.0), (0.01, 0.06)

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.fixture(scope="module")
def reference():
    """The network as it is trained, with the shipped weights."""
    network = read_repository(REPOSITORY)
    with torch.no_grad():
        hidden, mask = network.encoder(torch.from_numpy(pad(ROWS)))
        return by_row(network.aifi(hidden, mask).numpy(), network.ntn(hidden, mask).numpy(), ROWS)


@pytest.fixture(params=["fp32", "bf16", "int8", pytest.param("fp16", marks=needs_gpu), "triton"])
async def served(request):
    """The models, and the precision in which they run."""
    if request.param == "triton":
        inference = TritonInference(AnalysisSettings(triton=request.getfixturevalue("triton").address))
        yield inference, fastest_precision()
        await inference.close()
    else:
        inference = EmbeddedInference(REPOSITORY, request.param, 1)
        yield inference, request.param
        inference.close()


def by_row(aspects, labels, rows):
    return [(spans[: len(row), :2].tolist(), shares) for spans, shares, row in zip(aspects, labels, rows, strict=True)]


async def ask(inference, rows, widths=()):
    answer = await inference.infer(pad(rows, inference.policy._replace(widths=widths)))
    return by_row(answer.aspects, answer.labels, rows)


def assert_alike(ones, others, precision):
    drift, changed = EXACT if precision == "fp32" else ROUNDED
    decided = [[(spans, p[:3].argmax(), p[3] > 0.5) for spans, p in side] for side in (ones, others)]
    assert np.mean([abs(one[1] - other[1]) for one, other in zip(ones, others, strict=True)]) <= drift
    assert np.mean([one != other for one, other in zip(*decided, strict=True)]) <= changed


async def test_served_answers_equal_the_training_networks(served, reference):
    inference, precision = served
    assert_alike(await ask(inference, ROWS), reference, precision)
    assert PRECISIONS[(await inference.infer(pad(ROWS[:1]))).stamp.precision] == precision


async def test_neighbours_and_padding_do_not_change_an_answer(served):
    inference, precision = served
    alone = [(await ask(inference, [row]))[0] for row in ROWS[:50]]
    assert_alike(await ask(inference, ROWS[:50], widths=[64, 96]), alone, precision)


async def test_a_batch_that_fails_leaves_the_models_answering(served):
    inference, _ = served
    with pytest.raises(InferenceError):
        await inference.infer(pad([[101] * 200]))  # longer than a window
    assert len(await ask(inference, ROWS[:2])) == 2


async def test_the_repository_answers_in_triton_as_it_stands(reference):
    with stack.Triton(precision=None) as triton:
        inference = TritonInference(AnalysisSettings(triton=triton.address))
        assert_alike(await ask(inference, ROWS), reference, "fp16" if torch.cuda.is_available() else "fp32")
        await inference.close()
