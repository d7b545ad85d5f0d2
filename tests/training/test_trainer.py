from pathlib import Path

import pytest
import torch

from opinionstream_train import trainer
from opinionstream_train.curriculum import arrange
from opinionstream_train.data.model_labelled import written
from opinionstream_train.networks.network import Network
from opinionstream_train.recipe import Portion, Schedule
from opinionstream_train.trainer import Trainer
from tests.training.test_networks import small_network

EXAMPLES = written(Path(__file__).with_name("floors.txt"))[:60]


def fit(folder, score, device="cpu"):
    folder.mkdir(exist_ok=True)
    network = small_network().to(device)
    Trainer(network, Schedule(batch_tokens=120, checks=3), folder, seed=1).fit(EXAMPLES, score, "test")
    return network.state_dict()


def scored(*results):
    """Gives these scores in turn, and then acts as Ctrl-C."""
    remaining = list(results)

    def score():
        if not remaining:
            raise KeyboardInterrupt
        return remaining.pop(0)

    return score


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(trainer, "_POOL", 25)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "broken", scored(1))
    resumed = fit(tmp_path / "broken", scored(2, 3))
    torch.testing.assert_close(resumed, fit(tmp_path / "whole", scored(1, 2, 3)), atol=0, rtol=0)


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA"))]
)
def test_the_weights_that_scored_best_on_development_data_are_kept(tmp_path, device):
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "first", scored(9), device)
    kept = fit(tmp_path / "whole", scored(9, 2, 3), device)
    torch.testing.assert_close(kept, Network.load(tmp_path / "first" / "best.pt").to(device).state_dict())


def test_each_set_is_seen_as_often_as_its_recipe_says_and_in_an_order_that_the_seed_sets():
    sets = [(EXAMPLES[:10], Portion(passes=3)), (EXAMPLES[10:], Portion(passes=0.5))]
    order = arrange(sets, 0)
    assert [order.count(example) for example in EXAMPLES[:10]] == [3] * 10
    assert 15 < len(order) - 30 < 35
    assert order == arrange(sets, 0) != arrange(sets, 1)


def test_a_swapped_term_keeps_every_span_on_a_term():
    terms = {e.text[m.start : m.end] for e in EXAMPLES for m in e.mentions}
    swapped = arrange([(EXAMPLES, Portion(swap=1))], 0)
    assert {e.text[m.start : m.end] for e in swapped for m in e.mentions} <= terms
    assert len(set(swapped) - set(EXAMPLES)) > 20
