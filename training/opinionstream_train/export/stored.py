"""The encoder's layers as they ship: int8 weights, from which `prepare` derives the form that a machine runs fastest.

These classes are compiled to TorchScript, so they keep to its subset of Python.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers from -127 to 127, and a scale for each row."""
    scale = weight.detach().abs().amax(1).clamp(min=1e-8) / 127
    return (weight.detach() / scale[:, None]).round().to(torch.int8), scale


class StoredEmbedding(nn.Module):
    def __init__(self, source: nn.Embedding) -> None:
        super().__init__()
        self.levels, self.scale = map(nn.Buffer, quantise(source.weight))

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.embedding(tokens, self.levels) * functional.embedding(tokens, self.scale[:, None])


class StoredLinear(nn.Module):
    def __init__(self, source: nn.Linear) -> None:
        super().__init__()
        self.levels, self.scale = map(nn.Buffer, quantise(source.weight))
        self.bias = nn.Buffer(source.bias.detach())
        self.whole_numbers = False
        self.top = 255.0  # the highest level of an input
        self.row_sums = torch.empty(0)
        self.ready_weight, self.ready_bias, self.zeros = torch.empty(0), torch.empty(0), torch.empty(0)

    @torch.jit.export
    def prepare(self, dtype: torch.dtype, whole_numbers: bool) -> None:
        self.whole_numbers = whole_numbers
        self.ready_bias = self.bias.to(dtype)
        if whole_numbers:
            self.ready_weight = torch.ops.onednn.qlinear_prepack(self.levels, None)
            self.zeros = torch.zeros_like(self.scale, dtype=torch.long)
            self.row_sums = self.levels.sum(1) * self.scale
            # Without VNNI, pairs of products are added in 16 bits and can overflow. Inputs then get seven bits.
            brightest = self._product(torch.full_like(self.levels, 255, dtype=torch.uint8)[:64])
            self.top = 255.0 if torch.allclose(brightest, 255 * self.row_sums, 1e-3, 1e-2) else 127.0
        else:
            self.ready_weight = (self.levels * self.scale[:, None]).to(dtype)

    def forward(self, x: Tensor) -> Tensor:
        if not self.whole_numbers:
            return functional.linear(x, self.ready_weight, self.ready_bias)
        # Each token has its own range, so that its neighbours in the batch play no part in its rounding.
        low = x.amin(-1, keepdim=True)
        step = (x.amax(-1, keepdim=True) - low).clamp_(min=1e-6).div_(self.top)
        levels = (x * step.reciprocal()).add_(0.5 - low / step)
        levels = levels.to(torch.int32).to(torch.uint8)  # only the two steps are vectorised
        return self._product(levels).mul_(step).addcmul_(low, self.row_sums).add_(self.ready_bias)

    def _product(self, levels: Tensor) -> Tensor:
        tokens = levels.flatten(0, -2)
        count = tokens.size(0)
        tokens = functional.pad(tokens, [0, 0, 0, -count % 8])  # oneDNN compiles and keeps kernels for each count
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            tokens, 1.0, 0, self.ready_weight, self.scale, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.unflatten(product[:count], 0, levels.shape[:-1])


class StoredNorm(nn.Module):
    def __init__(self, source: nn.LayerNorm) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(source.weight.detach()), nn.Buffer(source.bias.detach())
        self.epsilon = source.eps
        self.ready_weight, self.ready_bias = torch.empty(0), torch.empty(0)

    @torch.jit.export
    def prepare(self, dtype: torch.dtype) -> None:
        self.ready_weight, self.ready_bias = self.weight.to(dtype), self.bias.to(dtype)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.ready_weight.dtype)
        return functional.layer_norm(x, [x.size(-1)], self.ready_weight, self.ready_bias, self.epsilon)
