"""A teacher's labels for examples that lack some. They are in characters, so a student may tokenise otherwise."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path

import msgspec
import torch

from opinionstream.analysis.repository import fingerprint
from opinionstream_train import progress
from opinionstream_train.batches import Row, group, token_tensor
from opinionstream_train.data.examples import TASKS, Example, Mention, Task, by_sentence, fill, lacking
from opinionstream_train.data.reconciliation import reconcile
from opinionstream_train.networks.network import Network

_SHARD = 4096  # examples that are labelled and saved together
_FAINTEST = 0.03  # probability below which a span is left out


class Teacher:
    """Its labels are kept in `folder`, so that they are worked out once."""

    def __init__(self, network: Network, folder: Path) -> None:
        self._network, self._folder = network.eval(), folder
        folder.mkdir(exist_ok=True)
        shards = (msgspec.msgpack.decode(path.read_bytes(), type=list[Example]) for path in folder.glob("*.msgpack"))
        self._known = {example.text: example for shard in shards for example in shard}

    def complete(self, examples: Sequence[Example], name: str, tasks: Sequence[Task] = TASKS) -> list[Example]:
        """The labels that an example has stay."""
        needed = dict.fromkeys(example.text for example in examples if lacking(example, tasks))
        self._label([Example(text) for text in needed if text not in self._known], name)
        return [fill(example, self._known.get(example.text, example), tasks) for example in examples]

    def complete_sentences(self, examples: Sequence[Example], name: str, tasks: Sequence[Task]) -> list[Example]:
        """The same for the examples' sentences, which are what the worker meets."""
        texts = [by_sentence([example]) for example in examples]
        completed = iter(self.complete(list(chain.from_iterable(texts)), name, tasks))
        sentences = []
        for example, parts in zip(examples, texts, strict=True):
            own = list(islice(completed, len(parts)))
            sentences += reconcile(own, example.polarity) if example.polarity and len(own) > 1 else own
        return sentences

    def _label(self, examples: list[Example], name: str) -> None:
        budget = 32768 if self._network.device.type == "cuda" else 1024
        threads = torch.get_num_threads()
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        with pool, progress.bar(f"labelling {name}", len(examples)) as advance:
            for start in range(0, len(examples), _SHARD):
                shard = []
                groups = group(examples[start : start + _SHARD], self._network.tokenizer, budget)
                for labelled in pool.map(partial(_soft_labels, self._network), groups):
                    shard += labelled
                    advance(len(labelled), None)
                content = msgspec.msgpack.encode(shard)
                path = self._folder / f"{fingerprint(content):x}.part"
                path.write_bytes(content)
                path.replace(path.with_suffix(".msgpack"))
                self._known |= {example.text: example for example in shard}
        torch.set_num_threads(threads)


def _soft_labels(network: Network, rows: Sequence[Row]) -> list[Example]:
    with torch.no_grad(), network.mixed_precision():
        hidden, mask = network.encoder(token_tensor(rows).to(network.device))
        labels = network.ntn(hidden, mask).tolist() if network.ntn else None
        mentions: list[list[Mention]] = [[] for _ in rows]
        if network.aifi:
            logits, sentiments = network.aifi.candidates(hidden, mask)
            chances = (logits - network.aifi.threshold).sigmoid()
            likely = chances > _FAINTEST
            found = zip(
                likely.nonzero().tolist(), chances[likely].tolist(), sentiments[likely].softmax(1).tolist(), strict=True
            )
            for (row, first, extra), chance, shares in found:
                offsets = rows[row].offsets
                mentions[row].append(Mention(offsets[first][0], offsets[first + extra][1], tuple(shares), chance))
    return [
        Example(
            example.text,
            tuple(mentions[row]) if network.aifi else None,
            tuple(labels[row][:3]) if labels else None,
            labels[row][3] if labels else None,
        )
        for row, (example, _, _) in enumerate(rows)
    ]
