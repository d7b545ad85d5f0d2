"""Labelled examples through the worker's own pipeline, with an exported repository or a network in training."""

import asyncio
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from opinionstream.analysis import batching
from opinionstream.analysis.cache import MemoryCache
from opinionstream.analysis.inference import Answer
from opinionstream.analysis.pipeline import Pipeline, open_pipeline
from opinionstream.analysis.repository import Stamp
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.records.record import Record
from opinionstream_train.data.examples import Example
from opinionstream_train.networks.network import Network
from opinionstream_train.scores import Judged

Sets = Mapping[str, Sequence[Example]]


class NetworkInference:
    """Keeps each batch's hidden states, so that trying other settings of the heads is quick."""

    def __init__(self, network: Network) -> None:
        self.policy = batching.GPU if network.device.type == "cuda" else batching.CPU
        self._network = network.eval()
        self._encoded: dict[tuple[int, bytes], tuple[Tensor, Tensor]] = {}

    async def infer(self, tokens: NDArray[np.int32]) -> Answer:
        network, key = self._network, (len(tokens), tokens.tobytes())
        with torch.no_grad():
            if key not in self._encoded:
                with network.mixed_precision():
                    self._encoded[key] = network.encode(torch.from_numpy(tokens).to(network.device))
            hidden, mask = self._encoded[key]
            aspects = network.aifi(hidden.float(), mask) if network.aifi else torch.zeros(*tokens.shape, 3)
            labels = network.ntn(hidden.float(), mask) if network.ntn else torch.zeros(len(tokens), 4)
        return Answer(aspects.cpu().numpy(), labels.cpu().numpy(), Stamp(0, network.tokenizer.fingerprint, 0))

    def judge(self, sets: Sets) -> dict[str, Judged]:
        return asyncio.run(_judge(Pipeline(self._network.tokenizer, self, MemoryCache(0)), sets))


def judge_served(settings: AnalysisSettings, sets: Sets) -> dict[str, Judged]:
    async def run() -> dict[str, Judged]:
        async with open_pipeline(settings) as pipeline:
            return await _judge(pipeline, sets)

    return asyncio.run(run())


async def _judge(pipeline: Pipeline, sets: Sets) -> dict[str, Judged]:
    judged: dict[str, Judged] = {}
    for name, examples in sets.items():
        events = await pipeline.analyze([Record(record_id="", source=name, text=e.text) for e in examples])
        judged[name] = list(zip(examples, events, strict=True))
    return judged
