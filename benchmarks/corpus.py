"""The texts that are timed: real app reviews and airline tweets, as they would arrive, with no sentence twice."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

import click

from opinionstream.analysis.language import is_foreign
from opinionstream.analysis.sentences import split_sentences
from opinionstream_train.cli import Places
from opinionstream_train.data import formats

data_dir_option = click.option(
    "--data-dir", type=click.Path(path_type=Path), envvar="OPINIONSTREAM_DATA_DIR", help="[default: download the data]"
)


def read_texts(data_dir: Path | None) -> list[str]:
    """Texts in other languages are left out: they would be skipped, which is no work."""
    files = Places(data_dir, None).catalogue().files
    examples = [
        *formats.plain_lines(files.read("android-reviews/positive10k.txt")),
        *formats.plain_lines(files.read("android-reviews/negative10k.txt")),
        *formats.airline_tweets(files.read("airline-tweets/airline_sentiment_analysis.csv")),
    ]
    random.Random(0).shuffle(examples)
    texts: list[str] = []
    seen: set[str] = set()
    for example in examples:
        own = sentences([example.text])
        if own and seen.isdisjoint(own) and len(set(own)) == len(own) and not is_foreign(example.text):
            seen.update(own)
            texts.append(example.text)
    return texts


def sentences(texts: Sequence[str]) -> list[str]:
    return [text[start:end] for text in texts for start, end in split_sentences(text)]


def message(number: int, text: str) -> bytes:
    return json.dumps({"id": str(number), "text": text}).encode()


def write_records(texts: Sequence[str], path: Path) -> Path:
    path.write_bytes(b"".join(message(number, text) + b"\n" for number, text in enumerate(texts)))
    return path
