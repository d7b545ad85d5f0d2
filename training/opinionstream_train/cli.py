"""The `opinionstream-train` command. Each subcommand imports torch only when it runs, so that --help is quick."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.cli.analysis_options import analysis_options
from opinionstream.cli.main import Group
from opinionstream.cli.options import option, settings_group
from opinionstream.errors import SettingsError

if TYPE_CHECKING:
    from opinionstream_train.data.sets import Catalogue
    from opinionstream_train.runs import Workshop
    from opinionstream_train.scores import Scores

_FOLDER = click.Path(file_okay=False, path_type=Path)


@dataclass(frozen=True)
class Places:
    data_dir: Path | None
    cache_dir: Path | None

    @property
    def cache(self) -> Path:
        import platformdirs

        return self.cache_dir or platformdirs.user_cache_path("opinionstream")

    def catalogue(self) -> "Catalogue":
        from opinionstream_train.data.files import DataFiles
        from opinionstream_train.data.sets import Catalogue

        return Catalogue(DataFiles(self.data_dir or self.cache / "data", download=self.data_dir is None))

    def workshop(self, threads: int | None) -> "Workshop":
        from opinionstream_train.runs import Workshop

        return Workshop(self.cache / "runs", self.catalogue(), _device(threads))


_places = settings_group(
    "places",
    Places,
    option("--data-dir", type=_FOLDER, help="Folder of the public data sets.  [default: download them]"),
    option("--cache-dir", type=_FOLDER, help="Holds runs and downloads.  [default: ~/.cache/opinionstream]"),
)
_threads = option("--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all allowed]")
_json = option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
_out = option("--out", type=_FOLDER, required=True, help="Folder to write the model repository to.")


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
def main() -> None:
    """Train, score, export and fine-tune opinionstream's models. A GPU is used where there is one."""
    import importlib.util

    if missing := [name for name in ("torch", "transformers") if not importlib.util.find_spec(name)]:
        raise SettingsError(f"Training needs {missing[0]}. Install the extra opinionstream[train].")


@main.command()
@click.argument("recipe")
@option("--variant", "variants", multiple=True, metavar="NAME", help="A variant of the recipe. May be repeated.")
@option("--seed", "seeds", type=click.IntRange(0, 2**31 - 1), multiple=True, default=[0], help="May be repeated.")
@option("--restart", is_flag=True, help="Discard what an earlier call trained.")
@_places
@_threads
@_json
def train(
    recipe: str,
    variants: tuple[str, ...],
    seeds: tuple[int, ...],
    restart: bool,
    places: Places,
    threads: int | None,
    as_json: bool,
) -> None:
    """Train RECIPE, a TOML file or the name of a shipped one, and score it on its test sets.

    Its teachers are trained first. The same command resumes a run that was stopped.
    """
    from opinionstream_train.recipe import find_recipe, read_variants
    from opinionstream_train.runs import Run

    path, workshop = find_recipe(recipe), places.workshop(threads)
    known = read_variants(path)
    results: dict[str, list[dict[str, float]]] = {}
    for variant in variants or ([""] if "" in known else known):
        for run in (Run(path, variant, seed) for seed in seeds):
            if restart:
                workshop.discard(run)
            for name, measures in workshop.train(run).items():
                row = f"{name} ({variant})" if variants else name if "" in known else "all folds"
                results.setdefault(row, []).append(measures)
    _show({row: _mean_and_spread(runs) for row, runs in results.items()}, as_json)


@main.command()
@click.argument("recipe", default="student")
@option("--variant", default="", metavar="NAME", help="A variant of the recipe.")
@_out
@_places
@_threads
def export(recipe: str, variant: str, out: Path, places: Places, threads: int | None) -> None:
    """Write RECIPE's network as a model repository, training it first if need be.

    With the default recipe this rebuilds the shipped models from public data.
    """
    from opinionstream_train.export.repository import check_target, write_repository
    from opinionstream_train.networks.network import Network
    from opinionstream_train.recipe import find_recipe
    from opinionstream_train.runs import Run

    check_target(out)
    run, workshop = Run(find_recipe(recipe), variant), places.workshop(threads)
    workshop.train(run)
    write_repository(Network.load(workshop.network_file(run)), out)
    click.echo(f"Wrote {out}. Use it with --models {out}.", err=True)


@main.command()
@click.argument("sets", nargs=-1, metavar="[FILE|SET]...")
@analysis_options
@_places
@_json
def evaluate(sets: tuple[str, ...], analysis: AnalysisSettings, places: Places, as_json: bool) -> None:
    """Score a model repository as it is served, on files of labels or on public sets by name.

    With neither, it is scored on the test sets of the model card.
    """
    from opinionstream_train.data.sets import REPORTED, SET_NAMES
    from opinionstream_train.data.user_labels import read_labels
    from opinionstream_train.evaluation import judge_served
    from opinionstream_train.scores import score

    catalogue = places.catalogue()
    examples = {
        name: catalogue.load(name) if name in SET_NAMES else read_labels(Path(name)) for name in sets or REPORTED
    }
    _show({name: score(judged) for name, judged in judge_served(analysis, examples).items()}, as_json)


@main.command()
@click.argument("labels", type=click.Path(dir_okay=False, path_type=Path))
@_out
@option("--models", type=_FOLDER, metavar="DIR", help="The repository to start from.  [default: the shipped one]")
@option("--passes", type=click.IntRange(min=1), help="Over the labels.  [default: 6, or more if they are few]")
@option("--seed", type=click.IntRange(0, 2**31 - 1), default=0)
@_threads
@_json
def finetune(
    labels: Path, out: Path, models: Path | None, passes: int | None, seed: int, threads: int | None, as_json: bool
) -> None:
    """Adapt the models to LABELS: corrected events as JSON Lines, or SemEval XML.

    A fifth of the texts is held back, and scored before and after.
    """
    from opinionstream_train.finetuning import adapt

    _show(adapt(labels, models, out, passes, seed, _device(threads)), as_json)
    click.echo(f"Wrote {out}. Use it with --models {out}.", err=True)


def _device(threads: int | None) -> str:
    import torch

    from opinionstream.analysis.precision import allowed_cores

    torch.set_num_threads(threads or allowed_cores())
    return "cuda" if torch.cuda.is_available() else "cpu"


def _mean_and_spread(runs: list[dict[str, float]]) -> dict[str, float]:
    summary = {}
    for name in runs[0]:
        values = [run[name] for run in runs if name in run]
        summary[name] = statistics.mean(values)
        if len(values) > 1:
            summary[f"{name}, standard deviation"] = statistics.stdev(values)
    return summary


def _show(scores: "Scores", as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(scores))
        return
    for name, measures in scores.items():
        click.echo(name)
        for measure, value in measures.items():
            click.echo(f"  {measure:<44}{value:6.1f}")
