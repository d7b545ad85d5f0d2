"""Installs and trains SetFit ABSA once, in the user's cache folder."""

import json
import random
import sys
from pathlib import Path

from benchmarks.processes import PEERS
from opinionstream_train.data.examples import Example, label
from stack import programs

_PACKAGES = ("setfit==1.2.0", "spacy==3.8.21", "torch==2.16.0")
_SENTENCES = 1200


def setfit_command(training: list[Example]) -> list[object]:
    """The command to which a file of records is added."""
    script = PEERS / "setfit_absa.py"

    def install(folder: Path) -> None:
        programs.call_uv("venv", "--python", sys.executable, folder)
        programs.call_uv("pip", "install", "--python", folder / "bin" / "python", *_PACKAGES)
        model = next(programs.conda("spacy-model-en_core_web_sm=3.8").parent.glob("lib/*/site-packages/en_core_web_sm"))
        packages = next(folder.glob("lib/*/site-packages"))
        for part in model.parent.glob("en_core_web_sm*"):
            (packages / part.name).symlink_to(part)

    def train(folder: Path) -> None:
        spans = [
            {"text": e.text, "span": e.text[m.start : m.end], "label": label(m.sentiment)}
            | {"ordinal": e.text.count(e.text[m.start : m.end], 0, m.start)}
            for e in random.Random(0).sample(training, _SENTENCES)
            for m in e.mentions or ()
            if label(m.sentiment)
        ]
        (folder / "spans.json").write_text(json.dumps(spans))
        programs.call(python, script, "train", folder, folder / "spans.json")

    python = programs.cached("setfit", _PACKAGES, install) / "bin" / "python"
    return [python, script, "analyze", programs.cached("setfit-model", (_PACKAGES, _SENTENCES), train)]
