"""SetFit ABSA with MiniLM-L6 in both stages and spaCy's small model. It runs in an environment of its own.

setfit_absa.py train FOLDER SPANS.json
setfit_absa.py analyze FOLDER RECORDS.jsonl
"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import torch
import transformers
from datasets import Dataset
from setfit import AbsaModel, AbsaTrainer, TrainingArguments

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SPACY = "en_core_web_sm"


def train(folder: Path, spans: Path) -> None:
    model = AbsaModel.from_pretrained(_ENCODER, _ENCODER, spacy_model=_SPACY)
    arguments = TrainingArguments(
        str(folder / "steps"), batch_size=16, max_steps=150, num_iterations=2, report_to="none"
    )
    arguments.save_strategy, arguments.show_progress_bar = "no", False
    AbsaTrainer(model, arguments, train_dataset=Dataset.from_list(json.loads(spans.read_bytes()))).train()
    model.save_pretrained(folder / "aspect", folder / "polarity")


def analyze(folder: Path, records: Path) -> None:
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    with redirect_stdout(sys.stderr):
        model = AbsaModel.from_pretrained(str(folder / "aspect"), str(folder / "polarity"), spacy_model=_SPACY)
    for found in model.predict([json.loads(line)["text"] for line in records.read_bytes().splitlines()]):
        print(json.dumps({"aspects": [{"term": each["span"], "sentiment": str(each["polarity"])} for each in found]}))


if __name__ == "__main__":
    {"train": train, "analyze": analyze}[sys.argv[1]](*map(Path, sys.argv[2:]))
