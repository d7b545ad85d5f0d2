"""The exported models alone, on a GPU where there is one: their rate, and how far answers move with the number format
and with a sentence's neighbours in the batch.

python -m benchmarks.graphs
"""

import asyncio
import time
from pathlib import Path

import click
import numpy as np
import torch

from benchmarks import corpus
from benchmarks.processes import cpu_name
from opinionstream.analysis.batching import pad, plan_batches
from opinionstream.analysis.embedded import EmbeddedInference
from opinionstream.analysis.inference import Answer
from opinionstream.analysis.precision import fastest_precision
from opinionstream.analysis.repository import find_repository
from opinionstream.analysis.tokens import Tokenizer, cut_windows

_COMPARED = 1000  # sentences


async def answer(
    inference: EmbeddedInference, rows: list[list[int]], plan: list[list[int]]
) -> tuple[float, list[Answer]]:
    batches = [pad([rows[row] for row in numbers], inference.policy) for numbers in plan]
    start = time.perf_counter()
    answers = await asyncio.gather(*map(inference.infer, batches))
    return time.perf_counter() - start, answers


def labels(inference: EmbeddedInference, rows: list[list[int]], alone: bool) -> list[object]:
    """For each sentence: its polarity, its subjectivity, and its spans with their sentiments."""
    plan = [[row] for row in range(len(rows))] if alone else plan_batches(list(map(len, rows)), inference.policy)
    found = {
        row: (shares[:3].argmax(), shares[3] >= 0.5, aspects[: len(rows[row]), :2].tolist())
        for numbers, each in zip(plan, asyncio.run(answer(inference, rows, plan))[1], strict=True)
        for row, aspects, shares in zip(numbers, each.aspects, each.labels, strict=True)
    }
    return [found[row] for row in range(len(rows))]


def changed(one: list[object], other: list[object]) -> str:
    return f"{np.mean([a != b for a, b in zip(one, other, strict=True)]):.1%}"


@click.command()
@corpus.data_dir_option
@click.option("--models", type=click.Path(path_type=Path))
def main(data_dir: Path | None, models: Path | None) -> None:
    repository, on_gpu = find_repository(models), torch.cuda.is_available()
    sentences = corpus.sentences(corpus.read_texts(data_dir))[: None if on_gpu else 4000]
    rows = [window.ids for window in cut_windows(Tokenizer.load(repository).encode(sentences))]
    click.echo(torch.cuda.get_device_name() if on_gpu else cpu_name())
    click.echo(f"{np.mean(list(map(len, rows))):.1f} tokens in a sentence")

    fastest = EmbeddedInference(repository, fastest_precision(), None)
    plan = plan_batches(list(map(len, rows)), fastest.policy)
    seconds = min(asyncio.run(answer(fastest, rows, plan))[0] for _ in range(5 if on_gpu else 2))
    click.echo(f"{fastest_precision()}: {len(rows) / seconds:,.0f} sentences a second (target on an H100: 250,000)")

    rows = rows[:_COMPARED]
    batched, exact = labels(fastest, rows, False), labels(EmbeddedInference(repository, "fp32", None), rows, False)
    click.echo(f"Sentences with any label changed: {changed(batched, exact)} against fp32")
    click.echo(f"Sentences with any label changed: {changed(batched, labels(fastest, rows, True))} when run alone")


if __name__ == "__main__":
    main()
