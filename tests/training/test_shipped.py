"""The files in model_repo/. floors.txt is model-written, and no stage of training has seen it."""

import re
from pathlib import Path
from zipfile import ZipFile

import pytest
import torch

from opinionstream.analysis.precision import fastest_precision
from opinionstream.analysis.repository import find_repository, graph_file
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream_train.data.model_labelled import FOLDER, written
from opinionstream_train.evaluation import judge_served
from opinionstream_train.export.configs import configs
from opinionstream_train.export.repository import read_repository, write_repository
from opinionstream_train.scores import score

REPOSITORY = find_repository(None)
FLOORS = {"pair F1": 78, "polarity F1": 85, "subjectivity accuracy": 92}


@pytest.mark.parametrize("precision", ["fp32", fastest_precision()])
def test_the_shipped_weights_hold_their_floors(precision):
    seen = {example.text for example in written(FOLDER / "written.txt")}
    examples = [example for example in written(Path(__file__).with_name("floors.txt")) if example.text not in seen]
    scores = score(judge_served(AnalysisSettings(precision=precision), {"": examples})[""])
    assert {name: scores[name] for name, floor in FLOORS.items() if scores[name] < floor} == {}


@pytest.mark.parametrize("model", ["encoder", "aifi", "ntn"])
def test_the_graphs_name_no_device_and_no_path(model):
    with ZipFile(graph_file(REPOSITORY, model)) as archive:
        code = b"".join(archive.read(name) for name in archive.namelist() if "/code/" in name)
    assert b"def forward" in code
    assert not re.search(rb'torch\.device\(|"(cpu|cuda[:\d]*)"|\.(cpu|cuda)\(|site-packages', code)


def test_the_repository_is_under_45_megabytes():
    assert sum(path.stat().st_size for path in REPOSITORY.rglob("*") if path.is_file()) < 45e6


def test_the_configs_are_those_that_an_export_writes():
    for model, text in configs(384).items():
        assert (REPOSITORY / model / "config.pbtxt").read_text() == text


def test_reading_and_writing_a_repository_keeps_its_weights(tmp_path):
    network = read_repository(REPOSITORY)
    write_repository(network, tmp_path)
    torch.testing.assert_close(read_repository(tmp_path).state_dict(), network.state_dict())
