"""Examples to tensors: token ids, and the targets of both networks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from opinionstream.analysis.batching import BatchPolicy, pad, plan_batches
from opinionstream.analysis.tokens import WINDOW, Tokenizer
from opinionstream_train.data.examples import Example
from opinionstream_train.networks.aifi import AifiTargets
from opinionstream_train.networks.ntn import NtnTargets


class Row(NamedTuple):
    example: Example
    ids: list[int]
    offsets: list[tuple[int, int]]


class Batch(NamedTuple):
    tokens: Tensor
    aifi: AifiTargets
    ntn: NtnTargets


def group(examples: Sequence[Example], tokenizer: Tokenizer, budget: int) -> list[list[Row]]:
    """Rows of like length, up to `budget` tokens in each group."""
    encodings = tokenizer.encode([example.text for example in examples])
    rows = [Row(e, ids, tokenizer.offsets(e.text)) for e, ids in zip(examples, encodings, strict=True)]
    plan = plan_batches([min(len(row.ids), WINDOW) for row in rows], BatchPolicy(budget, slack=budget))
    return [[rows[number] for number in numbers] for numbers in plan]


def token_tensor(rows: Sequence[Row]) -> Tensor:
    """The few sentences that are longer than a window lose their end."""
    return torch.from_numpy(pad([row.ids[:-1][: WINDOW - 1] + row.ids[-1:] for row in rows]))


def make_batch(rows: Sequence[Row], device: torch.device) -> Batch:
    tokens = token_tensor(rows)
    boundaries = np.zeros((*tokens.shape, 3), np.float32)
    spans, sentiments = [], []
    for row, (example, _, places) in enumerate(rows):
        offsets = places[:-1][: WINDOW - 1]
        for mention in example.mentions or ():
            inside = [n for n, (start, end) in enumerate(offsets) if n and start < mention.end and end > mention.start]
            if inside:
                first, last = inside[0], inside[-1]
                for place in (np.s_[row, first, 0], np.s_[row, last, 1], np.s_[row, first : last + 1, 2]):
                    boundaries[place] = np.maximum(boundaries[place], mention.weight)
                spans.append((row, first, last))
                sentiments.append([share * mention.weight for share in mention.sentiment])
    examples = [row.example for row in rows]
    subjectivity = [(0, 0) if e.subjective is None else (1 - e.subjective, e.subjective) for e in examples]

    def tensor(values: object, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(values, dtype=dtype, device=device)

    return Batch(
        tokens.to(device),
        AifiTargets(
            tensor([example.mentions is not None for example in examples], torch.bool),
            tensor(boundaries),
            tensor(spans, torch.long).view(-1, 3),
            tensor(sentiments).view(-1, 3),
        ),
        NtnTargets(tensor([example.polarity or (0, 0, 0) for example in examples]), tensor(subjectivity)),
    )
