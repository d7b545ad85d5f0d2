"""The README's commands and the manual's links."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from opinionstream.cli.main import main as worker
from opinionstream_train.cli import main as training

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def shell(command):
    done = subprocess.run(command, shell=True, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def holds(real, shown):
    """The README leaves out some fields, and a confidence may differ a little from one CPU to another."""
    if isinstance(shown, dict):
        return all(holds(real[key], value) for key, value in shown.items())
    if isinstance(shown, list):
        return len(real) == len(shown) and all(map(holds, real, shown))
    return real == (pytest.approx(shown, abs=0.05) if isinstance(shown, float) else shown)


def test_the_readmes_example_gives_the_events_that_it_shows():
    command, shown = re.search(r"```sh\n(echo .*)\n```\s+```json\n([^`]*)```", README).groups()
    events = [json.loads(line) for line in shell(command).splitlines()]
    assert holds(events, [json.loads(event) for event in shown.split("\n\n")])


@pytest.mark.parametrize("command", re.findall(r"\| `(opinionstream.*)` \|", README))
def test_the_readmes_other_commands_are_accepted(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("reviews.csv").touch()
    program, name, *arguments = shlex.split(command)
    assert os.access(Path(sys.executable).with_name(program), os.X_OK)
    group = training if program.endswith("train") else worker
    assert group.get_command(click.Context(group), name).make_context(name, arguments).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], name
