"""The three modules that are compiled to TorchScript. Each answer carries the fingerprint of its weights."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from opinionstream.analysis.settings import PRECISIONS
from opinionstream_train.export.stored import StoredEmbedding, StoredLinear, StoredNorm
from opinionstream_train.networks.encoder import Encoder

_STORED: dict[type[nn.Module], Any] = {nn.Embedding: StoredEmbedding, nn.Linear: StoredLinear, nn.LayerNorm: StoredNorm}


def stored_form(source: Encoder) -> Encoder:
    encoder = copy.deepcopy(source)
    for parent in list(encoder.modules()):
        for name, child in parent.named_children():
            if type(child) in _STORED:
                setattr(parent, name, _STORED[type(child)](child))
    return encoder


class ServedEncoder(nn.Module):
    def __init__(self, encoder: Encoder, fingerprint: int, tokenizer: int) -> None:
        super().__init__()
        self.encoder: Any = encoder
        self.fingerprint = fingerprint
        self.precisions = list(PRECISIONS)
        self.prepared = False
        self.stamp: Tensor = nn.Buffer(torch.tensor([fingerprint, tokenizer, 0]))

    @torch.jit.export
    def prepare(self, precision: str) -> None:
        dtype = torch.float16 if precision == "fp16" else torch.bfloat16 if precision == "bf16" else torch.float32
        whole_numbers = precision == "int8"
        self.stamp = self.stamp.clone()
        self.stamp[2] = self.precisions.index(precision)
        self.encoder.norm.prepare(dtype)
        for layer in self.encoder.layers:
            layer.attend.prepare(dtype, whole_numbers)
            layer.mix.prepare(dtype, whole_numbers)
            layer.up.prepare(dtype, whole_numbers)
            layer.down.prepare(dtype, whole_numbers)
            layer.attention_norm.prepare(dtype)
            layer.output_norm.prepare(dtype)
        self.prepared = True

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if not self.prepared:  # Triton only loads the file onto a device
            self.prepare("fp16" if tokens.is_cuda else "fp32")
        hidden, mask = self.encoder(tokens)
        return hidden.float(), mask, self.stamp.repeat(tokens.size(0), 1)


class ServedHead(nn.Module):
    def __init__(self, head: nn.Module, fingerprint: int) -> None:
        super().__init__()
        self.head = head
        self.fingerprint = fingerprint
        self.stamp = nn.Buffer(torch.tensor([fingerprint]))

    def forward(self, hidden: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mask is handed on, so that an ensemble can run one head after the other."""
        return self.head(hidden, mask), self.stamp.repeat(hidden.size(0), 1), mask
