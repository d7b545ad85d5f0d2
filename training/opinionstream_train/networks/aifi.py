"""AIFI: aspect spans and the sentiment of each.

Chen, Liu, Zhang, Zhuang and Zhong, "Modeling Adaptive Inter-Task Feature Interactions via Sentiment-Aware Contrastive
Learning for Joint Aspect-Sentiment Prediction", AAAI 2024. Equation numbers are the paper's.

Shapes: B sentences, L tokens, H encoder width, D task width, E experts, W span lengths, M labelled spans.
"""

from typing import NamedTuple

import torch
from msgspec import Struct
from torch import Tensor, nn
from torch.nn import functional

from opinionstream_train.networks.encoder import gelu


class AifiSettings(Struct, forbid_unknown_fields=True):
    width: int = 128
    experts: int = 3
    longest_span: int = 8  # tokens
    sentiment_weight: float = 1.0  # λ1
    correlation_weight: float = 0.1  # λ2
    contrast_weight: float = 0.1  # λ3; 0 is the ablation without contrastive learning
    temperature: tuple[float, float] = (0.05, 1.0)  # τ min and max; equal values are the fixed-temperature ablation


class AifiTargets(NamedTuple):
    labelled: Tensor  # (B,) whether the sentence has aspect labels at all
    boundaries: Tensor  # (B, L, 3) probability that a token starts, ends and lies inside an aspect
    spans: Tensor  # (M, 3) sentence, first token, last token
    sentiments: Tensor  # (M, 3) probability of each class, times the probability that the span is an aspect


class Aifi(nn.Module):
    threshold: Tensor
    softness: Tensor

    def __init__(self, hidden: int, settings: AifiSettings, dropout: float = 0.1) -> None:
        super().__init__()
        width = settings.width
        self.longest_span = settings.longest_span
        self.weights = (settings.sentiment_weight, settings.correlation_weight, settings.contrast_weight)
        self.tau_min, self.tau_max = settings.temperature
        self.expert_count = settings.experts
        self.experts = nn.Linear(hidden, settings.experts * width)
        self.gates = nn.Linear(hidden, 2 * settings.experts)
        self.dropout = nn.Dropout(dropout)
        # The third boundary score, "inside", is ours. It stops one aspect's start from pairing with another's end.
        self.boundary = nn.Linear(width, 3)
        self.polarity = nn.Linear(width, 3)
        self.correlation = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 3))
        nn.init.constant_(self.boundary.bias, -3.0)  # few tokens are aspects
        self.register_buffer("threshold", torch.tensor(0.0))  # both are set on development data
        self.register_buffer("softness", torch.tensor(1.0))

    def task_features(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The expert network g of Eq. 1: each task takes its own mixture of shared experts."""
        rows, length, _ = hidden.shape
        hidden = self.dropout(hidden)
        experts = gelu(self.experts(hidden)).view(rows, length, self.expert_count, -1)  # (B, L, E, D)
        gates = self.gates(hidden).view(rows, length, 2, self.expert_count).softmax(-1)  # (B, L, 2, E)
        mixed = gates @ experts  # (B, L, 2, D)
        return mixed[:, :, 0], mixed[:, :, 1]  # h_ap, h_sp

    def candidates(self, hidden: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """For the span of each start and length: its logit (B, L, W), and its sentiment logits (B, L, W, 3)."""
        h_ap, h_sp = self.task_features(hidden)
        scores = self.boundary(h_ap).float().masked_fill(~_words(mask)[:, :, None], -1e4)  # (B, L, 3), Eq. 1
        ahead = self._ahead(scores, -1e4)  # (B, L, 3, W)
        inside = ahead[:, :, 2].cummin(-1).values
        logits = torch.minimum(torch.minimum(scores[:, :, :1], ahead[:, :, 1]), inside)
        totals = self._ahead(self.polarity(h_sp).float(), 0.0).cumsum(-1)  # (B, L, 3, W)
        lengths = torch.ones_like(totals[:1, :1, :1]).cumsum(-1)
        return logits, (totals / lengths).transpose(2, 3) / self.softness

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """(B, L, 3): the length of the aspect that starts at each token or 0, its sentiment and the confidence."""
        logits, sentiments = self.candidates(hidden, mask)
        best, extra = logits.max(-1)  # (B, L): each start keeps its best end
        # The heuristic extraction: a span stays if it passes the threshold and no better span overlaps it.
        first = torch.ones_like(extra).cumsum(1)
        last = first + extra
        overlaps = (first[:, :, None] <= last[:, None]) & (first[:, None] <= last[:, :, None])  # (B, L, L)
        beaten = (overlaps & (best[:, None] > best[:, :, None])).any(-1)
        chosen = sentiments.gather(2, extra[:, :, None, None].expand(-1, -1, 1, 3))[:, :, 0]  # (B, L, 3)
        confidence, sentiment = chosen.softmax(-1).max(-1)
        # Ours: a pair counts only if its sentiment is right too, so a doubtful sentiment raises the bar for its span.
        kept = (best + 2 * confidence.log() > self.threshold) & ~beaten
        return torch.stack([extra.float() + 1, sentiment.float(), confidence], -1) * kept[:, :, None]

    def losses(self, hidden: Tensor, mask: Tensor, targets: AifiTargets) -> dict[str, Tensor]:
        """The weighted terms of Eq. 11, each summed over the labelled sentences."""
        h_ap, h_sp = self.task_features(hidden)
        words = _words(mask) & targets.labelled[:, None]
        scores = self.boundary(h_ap).float()
        boundary = functional.binary_cross_entropy_with_logits(
            scores[words], targets.boundaries[words], reduction="sum"
        )

        totals = self.polarity(h_sp).float().cumsum(1)  # (B, L, 3)
        row, first, last = targets.spans.unbind(1)
        logits = (totals[row, last] - totals[row, first - 1]) / (last - first + 1)[:, None]  # the mean over each span
        sentiment = -(targets.sentiments * logits.log_softmax(-1)).sum()

        polar = targets.sentiments[:, 0] + targets.sentiments[:, 2]
        counts = polar.new_zeros(len(mask)).index_add(0, row, polar)  # Eq. 6
        strength = counts.round().clamp(max=2).long()[targets.labelled]  # Eq. 7
        s_ap, s_sp = (_mean(h.float(), mask)[targets.labelled] for h in (h_ap, h_sp))  # (B, D)
        # The gradient is cut off on both sides of the correlation network: it learns from Eq. 8 and nothing else,
        # and Eq. 8 teaches nothing else.
        relatedness = self.correlation((s_ap * s_sp).detach()).float()  # Eq. 5
        correlation = functional.cross_entropy(relatedness, strength, reduction="sum")  # Eq. 8
        tau = self.temperatures(relatedness.detach())

        similarity = (functional.normalize(s_ap, dim=1) @ functional.normalize(s_sp, dim=1).T).float()  # (B, B)
        contrast = -(similarity / tau[:, None]).log_softmax(1).diagonal().sum()  # Eq. 10
        return {
            "boundary": boundary,  # Eq. 2
            "sentiment": self.weights[0] * sentiment,  # Eq. 3
            "correlation": self.weights[1] * correlation,
            "contrast": self.weights[2] * contrast,
        }

    def temperatures(self, relatedness: Tensor) -> Tensor:
        """Eq. 9: the more polar aspects a sentence is expected to have, the stricter its alignment."""
        shares = relatedness.softmax(-1)
        expected = shares[:, 1] + 2 * shares[:, 2]
        return self.tau_min + (self.tau_max - self.tau_min) * (1 - expected / 2)

    def _ahead(self, values: Tensor, fill: float) -> Tensor:
        """(B, L, C) to (B, L, C, W): each token's values and those of the tokens after it."""
        return functional.pad(values, [0, 0, 0, self.longest_span - 1], value=fill).unfold(1, self.longest_span, 1)


def _words(mask: Tensor) -> Tensor:
    """The real tokens less the two markers."""
    words = mask & mask.roll(-1, 1)
    words[:, 0] = False
    words[:, -1] = False
    return words


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)
