"""Inference in this process, from the same TorchScript files that Triton loads."""

import asyncio
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.jit._fuser import optimized_execution
from torch.jit._serialization import load  # torch 2.16 no longer names it torch.jit.load

from opinionstream.analysis import batching
from opinionstream.analysis.inference import Answer
from opinionstream.analysis.precision import allowed_cores, fastest_precision
from opinionstream.analysis.repository import Stamp, graph_file
from opinionstream.errors import InferenceError, SettingsError


class EmbeddedInference:
    def __init__(self, repository: Path, precision: str | None, threads: int | None) -> None:
        precision = precision or fastest_precision()
        on_gpu = torch.cuda.is_available() and precision != "int8"
        self._device = "cuda" if on_gpu else "cpu"
        self.policy = batching.GPU if on_gpu else batching.CPU
        self._encoder, self._aifi, self._ntn = (self._load(repository, name) for name in ("encoder", "aifi", "ntn"))
        try:
            self._encoder.prepare(precision)
        except RuntimeError as error:
            raise SettingsError(f"This machine cannot run the models in {precision}. Check --precision.") from error
        if not self._encoder.fingerprint == self._aifi.fingerprint == self._ntn.fingerprint:
            raise SettingsError(f"The three models in {repository} come from different exports. Check --models.")
        # A whole batch on each core does more per CPU-second than all cores on each product of matrices.
        workers = 2 if on_gpu else threads or allowed_cores()
        self._pool = ThreadPoolExecutor(workers, "inference", torch.set_num_threads, (1,))

    async def infer(self, tokens: NDArray[np.int32]) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(self._pool, self._run, tokens)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _load(self, repository: Path, model: str) -> Any:
        path = graph_file(repository, model)
        try:
            with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated, and is what Triton reads
                return load(path, map_location=self._device)
        except (RuntimeError, ValueError) as error:
            raise SettingsError(f"Cannot load {path} ({str(error).splitlines()[0]}). Check --models.") from error

    def _run(self, tokens: NDArray[np.int32]) -> Answer:
        try:
            # The optimising executor would compile the graphs again for each new shape.
            with torch.inference_mode(), optimized_execution(False):
                hidden, mask, stamp = self._encoder(torch.from_numpy(tokens).to(self._device))
                aspects, labels = self._aifi(hidden, mask)[0], self._ntn(hidden, mask)[0]
                return Answer(aspects.cpu().numpy(), labels.cpu().numpy(), Stamp(*stamp[0].tolist()))
        except RuntimeError as error:
            raise InferenceError(f"The models failed: {str(error).strip().splitlines()[-1]}") from error
