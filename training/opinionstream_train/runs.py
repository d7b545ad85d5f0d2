"""From a recipe to a finished network, with the runs that it depends on. Finished work is never done twice."""

import json
import random
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch

from opinionstream.errors import SettingsError
from opinionstream_train import progress, scores
from opinionstream_train.calibration import calibrate
from opinionstream_train.curriculum import arrange
from opinionstream_train.data.examples import Example
from opinionstream_train.data.sets import Catalogue
from opinionstream_train.evaluation import NetworkInference
from opinionstream_train.networks.network import Network
from opinionstream_train.recipe import Portion, Recipe, find_recipe, read_variants
from opinionstream_train.scores import Scores
from opinionstream_train.teaching import Teacher
from opinionstream_train.trainer import Trainer


class Run(NamedTuple):
    path: Path  # of the recipe
    variant: str = ""
    seed: int = 0

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.path.stem, self.variant, f"seed{self.seed}")))

    def recipe(self) -> Recipe:
        variants = read_variants(self.path)
        if self.variant not in variants:
            named = ", ".join(filter(None, variants)) or "none"
            raise SettingsError(f"{self.path.name} has no variant '{self.variant}'. It has: {named}.")
        return variants[self.variant]


class Workshop:
    """A folder of runs."""

    def __init__(self, folder: Path, catalogue: Catalogue, device: str) -> None:
        self._folder, self._catalogue, self._device = folder, catalogue, device
        self._teachers: dict[Run, Teacher] = {}
        self._memories: dict[tuple[str, int], dict[bytes, torch.Tensor]] = {}

    def network_file(self, run: Run) -> Path:
        return self._folder / run.name / "network.pt"

    def discard(self, run: Run) -> None:
        shutil.rmtree(self._folder / run.name, ignore_errors=True)

    def train(self, run: Run) -> Scores:
        """Start the run, resume it, or find it finished."""
        recipe, folder = run.recipe(), self._folder / run.name
        network = self._with_memory(self._finished(run), recipe)
        if not (folder / "scores.json").exists():
            judged = NetworkInference(network).judge(self._samples(recipe.test, recipe.test_limit))
            (folder / "scores.json").write_text(json.dumps({name: scores.score(each) for name, each in judged.items()}))
        return msgspec.json.decode((folder / "scores.json").read_bytes(), type=Scores)

    def _fit(self, run: Run, recipe: Recipe, folder: Path) -> None:
        examples = arrange(self._training_sets(run, recipe), run.seed)
        dev = self._samples(recipe.dev, recipe.dev_limit)
        if recipe.start:
            network = self._finished(Run(find_recipe(recipe.start, run.path.parent)))
        else:
            torch.manual_seed(run.seed)
            network = Network.on_pretrained(str(recipe.encoder), recipe.layers, recipe.aifi, recipe.ntn).to(
                self._device
            )

        def on_dev() -> float:
            return scores.headline([scores.score(each) for each in NetworkInference(network).judge(dev).values()])

        trainer = Trainer(self._with_memory(network, recipe), recipe.schedule, folder, run.seed)
        trainer.fit(examples, on_dev, run.name)
        for name, judged in calibrate(network, dev).items():
            measures = ", ".join(f"{measure} {value:.1f}" for measure, value in scores.score(judged).items())
            progress.say(f"{run.name} on {name}: {measures}")
        network.save(self.network_file(run))
        trainer.clean()

    def _training_sets(self, run: Run, recipe: Recipe) -> list[tuple[list[Example], Portion]]:
        held_out = self._catalogue.held_out([] if recipe.keep_leaks else [*recipe.dev, *recipe.test])
        sets = []
        for name, portion in recipe.train.items():
            examples = [e for e in _sample(self._catalogue.load(name), portion.limit) if not held_out(e)]
            if portion.teacher:
                teacher = self._teacher(Run(find_recipe(portion.teacher, run.path.parent)))
                examples = teacher.complete_sentences(examples, name, portion.teaches)
            sets.append((examples, portion))
        self._teachers.clear()
        return sets

    def _with_memory(self, network: Network, recipe: Recipe) -> Network:
        """Runs on one wholly frozen encoder share its hidden states."""
        layers = network.design.shape.layers
        if recipe.encoder and recipe.schedule.frozen_layers == layers and not recipe.schedule.dropout:
            network.memory = self._memories.setdefault((recipe.encoder, layers), {})
        return network

    def _samples(self, names: list[str], limit: int | None) -> dict[str, list[Example]]:
        return {name: _sample(self._catalogue.load(name), limit) for name in names}

    def _teacher(self, run: Run) -> Teacher:
        if run not in self._teachers:
            self._teachers[run] = Teacher(self._finished(run), self._folder / run.name / "labels")
        return self._teachers[run]

    def _finished(self, run: Run) -> Network:
        recipe, folder = run.recipe(), self._folder / run.name
        _claim(folder, recipe)
        if not self.network_file(run).exists():
            self._fit(run, recipe, folder)
        return Network.load(self.network_file(run)).to(self._device)


def _claim(folder: Path, recipe: Recipe) -> None:
    """A checkpoint belongs to the recipe that it was started with."""
    path = folder / "recipe.json"
    if any(folder.glob("*.pt")) and msgspec.json.decode(path.read_bytes(), type=Recipe) != recipe:
        raise SettingsError(f"{folder} was trained with another form of its recipe. Train that with --restart.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.encode(recipe))


def _sample(examples: Sequence[Example], limit: int | None) -> list[Example]:
    """A larger sample holds every smaller one."""
    return random.Random(0).sample(list(examples), len(examples))[:limit]
