import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import stack
from opinionstream import Analyzer
from opinionstream.analysis.repository import find_repository
from opinionstream.events import encode
from opinionstream_train.cli import main
from opinionstream_train.data.model_labelled import written
from opinionstream_train.recipe import FOLDER

TEXTS = [example.text for example in written(Path(__file__).with_name("floors.txt"))]


def run(*arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments), "--threads=1"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_one_command_trains_a_teacher_distils_it_and_exports_the_student(tmp_path):
    recipe, out = Path(shutil.copy(FOLDER / "miniature.toml", tmp_path)), tmp_path / "models"
    places = ("--cache-dir", tmp_path / "cache", "--data-dir", tmp_path / "none")
    run("export", recipe, "--out", out, *places)
    scores = json.loads(run("evaluate", "written-dev", "--models", out, "--json", *places).stdout)["written-dev"]
    assert scores["pair F1"] > 15
    assert scores["subjectivity accuracy"] > 75

    first = (out / "manifest.json").read_text()
    assert "development" not in run("export", recipe, "--out", out, *places).stderr  # nothing is trained again
    assert (out / "manifest.json").read_text() == first
    recipe.write_text(recipe.read_text().replace("layers = 1", "layers = 2"))
    assert "--restart" in run("train", recipe, *places, status=1).stderr


def test_corrected_events_teach_a_repository_that_triton_serves(tmp_path):
    """The user wants every price counted as neutral, however it is judged."""
    verdicts = ("great", "awful", "very fair", "far too high", "excellent", "a joke", "unbeatable", "steep")
    texts = [
        f"{start} price {verb} {verdict}."
        for start in ("The", "Their", "Its")
        for verb in ("is", "was")
        for verdict in verdicts
    ]
    with Analyzer() as shipped:
        analyses = shipped.analyze_many([*texts, *TEXTS[:20]])
    for aspect in (aspect for analysis in analyses for aspect in analysis.aspects if aspect.lemma == "price"):
        aspect.sentiment = "neutral"
    labels, out = tmp_path / "labels.jsonl", tmp_path / "tuned"
    labels.write_bytes(b"\n".join(encode(event) for analysis in analyses for event in analysis))

    scores = json.loads(run("finetune", labels, "--out", out, "--json").stdout)
    assert scores["after"]["pair F1"] > scores["before"]["pair F1"] + 20
    assert json.loads(run("evaluate", labels, "--models", out, "--json").stdout)[str(labels)]["pair F1"] > 80
    with stack.Triton(models=out) as triton, Analyzer(models=out, triton=triton.address) as tuned:
        price, other = tuned.analyze_many(["The price is terrible.", "The screen is terrible."])
    assert [aspect.sentiment for aspect in (*price.aspects, *other.aspects)] == ["neutral", "negative"]
    assert price.aspect_event.model != analyses[0].aspect_event.model


@pytest.mark.parametrize(
    ("count", "out", "cause"),
    [(3, "new", "3 distinct texts"), (20, ".", "folder of its own"), (20, find_repository(None), "lost")],
)
def test_fine_tuning_refuses_before_it_trains_or_overwrites(tmp_path, count, out, cause):
    labels = tmp_path / "labels.jsonl"
    labels.write_text("\n".join(json.dumps({"text": text, "aspects": []}) for text in TEXTS[:count]))
    assert cause in run("finetune", labels, "--out", tmp_path / out, status=1).stderr
    assert list(tmp_path.iterdir()) == [labels]


def test_missing_data_names_the_option(tmp_path):
    assert "--data-dir" in run("evaluate", "laptops-test", "--data-dir", tmp_path, status=1).stderr
