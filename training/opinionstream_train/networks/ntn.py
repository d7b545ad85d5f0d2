"""NTN: a sentence's subjectivity and polarity, joined by a neural tensor layer.

Satapathy, Pardeshi and Cambria, "Polarity and Subjectivity Detection with Multitask Learning and BERT Embedding",
Future Internet 2022. Steps are those of the paper's Algorithm 1. The paper feeds each branch a sentence of its own data
set. In service there is one sentence, so both branches read it, and the loss of a task without a label is masked.

Shapes: B sentences, L tokens, H encoder width, D task width, K tensor slices.
"""

from typing import NamedTuple

import torch
from msgspec import Struct
from torch import Tensor, nn
from torch.nn import functional

from opinionstream.analysis.tokens import WINDOW
from opinionstream_train.networks.encoder import gelu


class NtnSettings(Struct, forbid_unknown_fields=True):
    lstm: int = 128  # in each direction
    width: int = 64
    slices: int = 32  # 0 is multi-task learning without the tensor layer
    weight: float = 1.0  # of its loss, where it shares an encoder with AIFI


class NtnTargets(NamedTuple):
    """The row of a sentence without that label is all zeros, which masks its loss."""

    polarity: Tensor  # (B, 3)
    subjectivity: Tensor  # (B, 2)


class BiLstm(nn.Module):
    """Step 2. The backward pass starts at each sentence's own end, so that padding cannot change an answer."""

    def __init__(self, hidden: int, size: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(hidden, size, batch_first=True)
        self.backwards = nn.LSTM(hidden, size, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        mirror = (mask.sum(1, keepdim=True) - mask.cumsum(1))[:, :, None]  # (B, L, 1): n-1, ..., 1, 0, then 0s
        rows, length, _ = x.shape
        room = [0, 0, 0, -length % 8, 0, -rows % 4]  # oneDNN spends a millisecond and half a megabyte on each new shape
        ahead = self.forwards(functional.pad(x, room))[0][:rows, :length]
        behind = self.backwards(functional.pad(x.gather(1, mirror.expand_as(x)), room))[0][:rows, :length]
        return torch.cat([ahead, behind.gather(1, mirror.expand_as(behind))], -1)


class Branch(nn.Module):
    """Steps 3 to 8 for one task: a dense layer on each token, self-attention, and a dense layer on the result."""

    def __init__(self, size: int, width: int, dropout: float) -> None:
        super().__init__()
        self.per_token = nn.Linear(size, width)
        self.w_att = nn.Linear(width, 1, bias=False)
        self.w_alpha = nn.Parameter(2 * torch.eye(WINDOW))
        self.dense = nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        length = states.size(1)
        h = self.dropout(gelu(self.per_token(states)))  # (B, L, D)
        p = torch.tanh(self.w_att(h))[:, :, 0] * mask  # (B, L), Eq. 1
        alpha = (p @ self.w_alpha[:length, :length]).masked_fill(~mask, -1e4).softmax(1)  # Eq. 2
        s = (alpha[:, :, None] * h).sum(1)  # (B, D), Eq. 3
        features: Tensor = self.dropout(gelu(self.dense(s)))
        return features


class TensorLayer(nn.Module):
    """Step 10: tanh(s_subj T s_pol + (s_subj ⊕ s_pol) W + b)."""

    def __init__(self, width: int, slices: int) -> None:
        super().__init__()
        self.t = nn.Parameter(torch.randn(width * width, slices) / width)
        self.w = nn.Parameter(torch.randn(2 * width, slices) / (2 * width) ** 0.5)
        self.b = nn.Parameter(torch.zeros(slices))

    def forward(self, s_subj: Tensor, s_pol: Tensor) -> Tensor:
        pairs = (s_subj[:, :, None] * s_pol[:, None]).flatten(1)  # (B, D * D)
        return torch.tanh(pairs @ self.t + torch.cat([s_subj, s_pol], 1) @ self.w + self.b)  # (B, K)


class Ntn(nn.Module):
    softness: Tensor

    def __init__(self, hidden: int, settings: NtnSettings, dropout: float = 0.1) -> None:
        super().__init__()
        width = settings.width
        self.weight = settings.weight
        self.lstm = BiLstm(hidden, settings.lstm)
        self.subjectivity_branch = Branch(2 * settings.lstm, width, dropout)
        self.polarity_branch = Branch(2 * settings.lstm, width, dropout)
        self.tensor_layer = TensorLayer(width, settings.slices)
        self.subjectivity_dense = nn.Linear(width, width)
        self.polarity_dense = nn.Linear(width, width)
        self.subjectivity = nn.Linear(width + settings.slices, 2)
        self.polarity = nn.Linear(width + settings.slices, 3)
        self.register_buffer("softness", torch.ones(2))  # of polarity and subjectivity, set on development data

    def logits(self, hidden: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Polarity (B, 3) and subjectivity (B, 2)."""
        states = self.lstm(hidden, mask)
        s_subj, s_pol = self.subjectivity_branch(states, mask), self.polarity_branch(states, mask)
        shared = self.tensor_layer(s_subj, s_pol)
        polarity = self.polarity(torch.cat([self.polarity_dense(s_pol), shared], 1))  # steps 9, 11 and 12
        subjectivity = self.subjectivity(torch.cat([self.subjectivity_dense(s_subj), shared], 1))
        return polarity.float(), subjectivity.float()

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """(B, 4): the probability of negative, neutral and positive, and of subjective."""
        polarity, subjectivity = self.logits(hidden, mask)
        subjective = (subjectivity / self.softness[1]).softmax(1)[:, 1:]
        return torch.cat([(polarity / self.softness[0]).softmax(1), subjective], 1)

    def losses(self, hidden: Tensor, mask: Tensor, targets: NtnTargets) -> dict[str, Tensor]:
        """Each task's cross-entropy, summed over the sentences that have its label."""
        polarity, subjectivity = self.logits(hidden, mask)
        return {
            "polarity": -self.weight * (targets.polarity * polarity.log_softmax(1)).sum(),
            "subjectivity": -self.weight * (targets.subjectivity * subjectivity.log_softmax(1)).sum(),
        }
