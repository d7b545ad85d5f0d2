"""What goes into a batch: rows of like length, up to a budget of tokens."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from opinionstream.analysis.tokens import WINDOW

MAX_ROWS = 512  # max_batch_size in the Triton configs


class BatchPolicy(NamedTuple):
    tokens: int  # most tokens in a batch, padding included
    slack: int  # tokens of padding that cost as much as one more call
    widths: Sequence[int] = ()  # to which a row is padded; none means any
    rows: int = MAX_ROWS

    def width(self, length: int) -> int:
        return self.widths[bisect_left(self.widths, length)] if self.widths else length


_BUCKETS = (8, 16, 24, 32, 48, 64, WINDOW)  # few, since each is a call; close together where most sentences are

CPU = BatchPolicy(tokens=320, slack=24)  # larger activations leave the cache, and malloc maps them afresh
GPU = BatchPolicy(tokens=65536, slack=8192, widths=_BUCKETS, rows=4096)  # a call launches some 200 kernels at any size
# Its batcher joins only requests of one width. With no slack, a sentence is padded alike whatever comes with it.
TRITON = BatchPolicy(tokens=8192, slack=0, widths=_BUCKETS)


def plan_batches(lengths: Sequence[int], policy: BatchPolicy) -> list[list[int]]:
    """Group row numbers into batches, shortest rows first."""
    batches: list[list[int]] = []
    rows: list[int] = []
    width = padding = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        needed = policy.width(lengths[row])
        padding += (needed - width) * len(rows)
        if rows and (padding > policy.slack or needed * (len(rows) + 1) > policy.tokens or len(rows) == policy.rows):
            batches.append(rows)
            rows, padding = [], 0
        rows.append(row)
        width = needed
    return [*batches, rows] if rows else batches


def pad(rows: Sequence[Sequence[int]], policy: BatchPolicy = CPU) -> NDArray[np.int32]:
    """Token ids as one array, with zeros on the right."""
    lengths = np.fromiter(map(len, rows), np.int32, len(rows))
    tokens = np.zeros((len(rows), policy.width(int(lengths.max()))), np.int32)
    tokens[np.arange(tokens.shape[1]) < lengths[:, None]] = np.fromiter(chain.from_iterable(rows), np.int32)
    return tokens
