"""`opinionstream analyze` on a CPU, against SetFit ABSA and the bare encoder. Start-up is measured and taken off.

python -m benchmarks.cpu
"""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks import corpus
from benchmarks.processes import OPINIONSTREAM, PEERS, Cost, cost, cpu_name
from benchmarks.setfit_peer import setfit_command
from opinionstream_train.cli import Places
from opinionstream_train.data.examples import Example, label


def run(command: Sequence[object], texts: Sequence[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return cost(*command, corpus.write_records(texts, Path(folder, "records.jsonl")))


def rate(command: Sequence[object], texts: Sequence[str]) -> float:
    """Sentences for each CPU-second."""
    start_up = min(run(command, ["The screen is bright."]).cpu for _ in range(2))
    return len(corpus.sentences(texts)) / (run(command, texts).cpu - start_up)


def pair_f1(command: Sequence[object], examples: Sequence[Example]) -> float:
    """On all sentences. Terms are matched by their text, because SetFit gives no positions."""
    events = map(json.loads, run(command, [example.text for example in examples]).output.splitlines())
    answers = [event["aspects"] for event in events if "aspects" in event]
    found = Counter((row, each["term"], each["sentiment"]) for row, answer in enumerate(answers) for each in answer)
    truths = Counter(
        (row, example.text[m.start : m.end], label(m.sentiment))
        for row, example in enumerate(examples)
        for m in example.mentions or ()
        if label(m.sentiment)
    )
    return 200 * (found & truths).total() / (found.total() + truths.total())


@click.command()
@corpus.data_dir_option
@click.option("--texts", "count", default=2000, show_default=True, help="The larger run has ten times as many.")
@click.option("--peers-only", is_flag=True, help="Leave out F1 and the run on ten times the input.")
def main(data_dir: Path | None, count: int, peers_only: bool) -> None:
    texts, catalogue = corpus.read_texts(data_dir), Places(data_dir, None).catalogue()
    analyze = [OPINIONSTREAM, "analyze"]
    setfit = setfit_command(catalogue.load("laptops-train"))
    click.echo(cpu_name())

    # The peers are handed sentences, and fewer of them. Ours also reads records, splits them and runs NTN.
    ours = rate([*analyze, "--threads", 1], texts[: 4 * count])
    click.echo(f"opinionstream: {ours:,.0f} sentences per CPU-second")
    for name, command, share, target in (
        ("SetFit ABSA", setfit, count // 4, "10"),
        ("Bare encoder", [sys.executable, PEERS / "bare_encoder.py"], count, "2 with AVX2, 4 with AMX"),
    ):
        theirs = rate(command, corpus.sentences(texts[:share]))
        click.echo(f"{name}: {theirs:,.0f}. Ratio {ours / theirs:.1f} (target {target})")
    if peers_only:
        return

    laptops = catalogue.load("laptops-test")
    click.echo(f"Pair F1 on laptops: {pair_f1(analyze, laptops):.1f}, and SetFit ABSA {pair_f1(setfit, laptops):.1f}")
    lone, small, large = (run(analyze, texts[:size]) for size in (1, count, 10 * count))
    click.echo(
        f"One text: {lone.wall:.1f} s. --help: {min(cost(OPINIONSTREAM, '--help').wall for _ in range(3)):.2f} s"
    )
    click.echo(
        f"All cores: {len(corpus.sentences(texts[: 10 * count])) / (large.wall - lone.wall):,.0f} sentences a second"
    )
    click.echo(f"Ten times the input: {(large.cpu - lone.cpu) / (small.cpu - lone.cpu):.1f} times the time (target 11)")
    click.echo(f"Memory: {small.megabytes:.0f} MB, then {large.megabytes:.0f} MB (target flat, and under 1,500)")


if __name__ == "__main__":
    main()
