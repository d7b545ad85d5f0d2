"""What the pipeline needs from the models, wherever they run."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from opinionstream.analysis.batching import BatchPolicy
from opinionstream.analysis.repository import Stamp


class Answer(NamedTuple):
    aspects: NDArray[np.float32]  # (rows, tokens, 3): length of the aspect that starts here or 0, sentiment, confidence
    labels: NDArray[np.float32]  # (rows, 4): probability of negative, neutral, positive, and of subjective
    stamp: Stamp


class Inference(Protocol):
    policy: BatchPolicy

    async def infer(self, tokens: NDArray[np.int32]) -> Answer:
        """Answer for a padded batch, or raise `UnavailableError` or `InferenceError`."""
