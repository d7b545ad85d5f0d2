"""A recipe: the TOML file that says what to train on what. recipes/ holds the shipped ones."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from opinionstream.errors import SettingsError
from opinionstream_train.data.examples import TASKS, Task
from opinionstream_train.networks.aifi import AifiSettings
from opinionstream_train.networks.ntn import NtnSettings

FOLDER = Path(__file__).with_name("recipes")

Positive = Annotated[int, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Schedule(Struct, forbid_unknown_fields=True):
    batch_tokens: Positive = 768
    encoder_rate: float = 1e-4
    head_rate: float = 1e-3
    warmup: Share = 0.05  # of the run; the rates then fall to 0 in a straight line
    dropout: Share = 0.1
    frozen_layers: int | None = None  # the embeddings and this many of the lowest layers stay as they are
    checks: Positive = 1  # on development data, evenly spaced; the best one is kept


class Portion(Struct, forbid_unknown_fields=True):
    """How one data set is used."""

    passes: Annotated[float, Meta(gt=0)] = 1.0
    limit: Positive | None = None  # use only this many of its examples, always the same ones
    swap: Share = 0.0  # of examples in which one aspect gives way to another term of the set
    teacher: str | None = None  # the recipe whose network supplies the labels that an example lacks
    teaches: tuple[Task, ...] = TASKS  # the labels that are taken from the teacher


class Recipe(Struct, forbid_unknown_fields=True):
    train: dict[str, Portion]
    dev: list[str]  # chooses the checkpoint, the threshold and the calibration
    test: list[str] = []  # scored at the end. Text of these and of `dev` is removed from `train`.
    encoder: str | None = None  # a hub model or a folder
    layers: Positive | None = None
    start: str | None = None  # in place of an encoder: the recipe whose finished network this one goes on from
    aifi: AifiSettings | None = None
    ntn: NtnSettings | None = None
    schedule: Schedule = msgspec.field(default_factory=Schedule)
    dev_limit: Positive | None = None  # examples of each development set
    test_limit: Positive | None = None  # examples of each test set that are scored
    keep_leaks: bool = False  # for a paper whose own training file shares sentences with its test file

    def __post_init__(self) -> None:
        if (self.encoder is None) == (self.start is None) or (self.encoder and not (self.aifi or self.ntn)):
            raise ValueError("it needs either `start`, or `encoder` with an [aifi] or [ntn] table")


def find_recipe(name: str, beside: Path = FOLDER) -> Path:
    for path in (Path(name), beside / f"{name}.toml", FOLDER / f"{name}.toml"):
        if path.is_file():
            return path
    shipped = ", ".join(sorted(path.stem for path in FOLDER.glob("*.toml")))
    raise SettingsError(f"There is no recipe '{name}'. Name a TOML file or one of: {shipped}.")


def read_variants(path: Path) -> dict[str, Recipe]:
    """The recipe under the name "", and each [variants.NAME] table laid over it.

    With `folds = N` the variants are fold1 to foldN, and `{fold}` stands for the number.
    """
    try:
        text = path.read_text(encoding="utf-8")
        table = tomllib.loads(text)
        tables = {name: _overlay(table, changes) for name, changes in {"": {}, **table.pop("variants", {})}.items()}
        if folds := table.get("folds"):
            tables = {f"fold{n}": tomllib.loads(text.replace("{fold}", str(n))) for n in range(1, folds + 1)}
        return {name: msgspec.convert(_without(each, "folds"), Recipe) for name, each in tables.items()}
    except (ValueError, msgspec.ValidationError) as error:
        raise SettingsError(f"The recipe {path} is wrong: {error}") from error


def _overlay(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Settings are changed one by one, but `train` is replaced whole."""
    merged = {key: {**table.get(key, {}), **changes[key]} for key in ("aifi", "ntn", "schedule") if key in changes}
    return table | changes | merged


def _without(table: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name != key}
