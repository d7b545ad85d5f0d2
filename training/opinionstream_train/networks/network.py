"""One encoder with AIFI, NTN or both on it, and its file."""

from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import Tensor, nn

from opinionstream.analysis.tokens import Tokenizer
from opinionstream_train.networks import vocabulary
from opinionstream_train.networks.aifi import Aifi, AifiSettings
from opinionstream_train.networks.encoder import Encoder, EncoderShape, pretrained, real_tokens
from opinionstream_train.networks.ntn import Ntn, NtnSettings


class Design(msgspec.Struct):
    shape: EncoderShape
    aifi: AifiSettings | None
    ntn: NtnSettings | None


class Network(nn.Module):
    def __init__(self, design: Design, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.design, self.tokenizer = design, tokenizer
        self.encoder = Encoder(design.shape)
        self.aifi = Aifi(design.shape.width, design.aifi) if design.aifi else None
        self.ntn = Ntn(design.shape.width, design.ntn) if design.ntn else None
        self.memory: dict[bytes, Tensor] | None = None  # for a frozen encoder: hidden states by token ids

    def encode(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        if self.memory is None:
            return self.encoder.forward(tokens)
        mask = real_tokens(tokens)
        keys = [row[real].cpu().numpy().tobytes() for row, real in zip(tokens, mask, strict=True)]
        if new := [row for row, key in enumerate(keys) if key not in self.memory]:
            hidden, _ = self.encoder(tokens[new])
            self.memory |= {keys[row]: states[mask[row]].bfloat16() for row, states in zip(new, hidden, strict=True)}
        known = torch.cat([self.memory[key] for key in keys]).float()
        return known.new_zeros(*tokens.shape, known.size(1)).masked_scatter(mask[:, :, None], known), mask

    @classmethod
    def on_pretrained(
        cls, name: str, layers: int | None, aifi: AifiSettings | None, ntn: NtnSettings | None
    ) -> "Network":
        shape, weights, stock = pretrained(name, layers)
        definition, weights["words.weight"] = vocabulary.adapt(stock, weights["words.weight"])
        shape.vocabulary = len(weights["words.weight"])
        network = cls(Design(shape, aifi, ntn), Tokenizer(definition))
        network.encoder.load_state_dict(weights)
        return network

    @classmethod
    def load(cls, path: Path) -> "Network":
        saved = torch.load(path, map_location="cpu")
        network = cls(msgspec.json.decode(saved["design"], type=Design), Tokenizer(saved["tokenizer"]))
        network.load_state_dict(saved["weights"])
        return network.eval()

    def save(self, path: Path) -> None:
        design = msgspec.json.encode(self.design).decode()
        save_whole({"design": design, "tokenizer": self.tokenizer.definition, "weights": self.state_dict()}, path)

    @property
    def device(self) -> torch.device:
        return self.encoder.positions.device

    def mixed_precision(self) -> torch.autocast:
        """bf16 where the machine has it. Elsewhere it is emulated, and slower than fp32."""
        device = self.device.type
        native = torch.cuda.is_bf16_supported(False) if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(device, torch.bfloat16, enabled=native)


def save_whole(content: dict[str, Any], path: Path) -> None:
    """A process that is killed meanwhile leaves the earlier file."""
    partial = path.with_suffix(".part")
    torch.save(content, partial)
    partial.replace(path)
