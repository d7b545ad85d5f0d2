"""A BERT or RoBERTa encoder in a form that TorchScript can compile, with weights from `transformers`."""

from typing import Any

import tokenizers
import torch
from msgspec import Struct
from torch import Tensor, nn
from torch.nn import functional

from opinionstream.analysis.tokens import WINDOW
from opinionstream.errors import SettingsError


class EncoderShape(Struct):
    vocabulary: int
    width: int
    layers: int
    heads: int
    inner: int
    epsilon: float


def gelu(x: Tensor) -> Tensor:
    """A transposed view keeps torch from handing it to oneDNN, which compiles and keeps a kernel for each shape."""
    return functional.gelu(x.mT).mT


class Layer(nn.Module):
    def __init__(self, shape: EncoderShape, dropout: float) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attend: nn.Module = nn.Linear(shape.width, 3 * shape.width)  # query, key and value in one product
        self.mix: nn.Module = nn.Linear(shape.width, shape.width)
        self.attention_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.up: nn.Module = nn.Linear(shape.width, shape.inner)
        self.down: nn.Module = nn.Linear(shape.inner, shape.width)
        self.output_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        rows, length, width = x.shape
        qkv = self.attend(x).view(rows, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)  # (3, B, heads, L, d)
        attended = functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], visible)
        attended = attended.transpose(1, 2).reshape(rows, length, width)
        x = self.attention_norm(x + self.dropout(self.mix(attended)))
        output: Tensor = self.output_norm(x + self.dropout(self.down(gelu(self.up(x)))))
        return output


class Encoder(nn.Module):
    def __init__(self, shape: EncoderShape, dropout: float = 0.1) -> None:
        super().__init__()
        self.words: nn.Module = nn.Embedding(shape.vocabulary, shape.width, sparse=True)
        self.positions = nn.Parameter(torch.zeros(WINDOW, shape.width))
        self.norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(Layer(shape, dropout) for _ in range(shape.layers))

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Token ids (B, L), padded with 0, to hidden states (B, L, H) and the mask of real tokens (B, L)."""
        mask = real_tokens(tokens)
        x = self.dropout(self.norm(self.words(tokens) + self.positions[: tokens.size(1)]))
        for layer in self.layers:
            x = layer(x, mask[:, None, None, :])
        return x, mask


def real_tokens(tokens: Tensor) -> Tensor:
    mask = tokens != 0
    mask[:, 0] = True  # RoBERTa's opening marker has the id 0
    return mask


def pretrained(name: str, layers: int | None = None) -> tuple[EncoderShape, dict[str, Tensor], tokenizers.Tokenizer]:
    """The shape, weights and tokenizer of a hub model or a local folder. `layers` keeps only the lowest ones."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model: Any = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    except OSError as error:
        raise SettingsError(f"Cannot load the encoder '{name}': {str(error).splitlines()[0]}") from error
    config, source = model.config, model.state_dict()
    if config.model_type not in ("bert", "roberta"):
        raise SettingsError(f"The encoder '{name}' is a {config.model_type}. Use a BERT or RoBERTa architecture.")
    shape = EncoderShape(
        config.vocab_size,
        config.hidden_size,
        layers or config.num_hidden_layers,
        config.num_attention_heads,
        config.intermediate_size,
        config.layer_norm_eps,
    )
    first = config.pad_token_id + 1 if config.model_type == "roberta" else 0
    positions = source["embeddings.position_embeddings.weight"][first : first + WINDOW]
    weights = {
        "words.weight": source["embeddings.word_embeddings.weight"],
        "positions": positions + source["embeddings.token_type_embeddings.weight"][0],
    }
    parts = {
        "attend": [f"attention.self.{part}" for part in ("query", "key", "value")],
        "mix": ["attention.output.dense"],
        "attention_norm": ["attention.output.LayerNorm"],
        "up": ["intermediate.dense"],
        "down": ["output.dense"],
        "output_norm": ["output.LayerNorm"],
    }
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = source[f"embeddings.LayerNorm.{kind}"]
        for layer in range(shape.layers):
            for ours, theirs in parts.items():
                tensors = [source[f"encoder.layer.{layer}.{part}.{kind}"] for part in theirs]
                weights[f"layers.{layer}.{ours}.{kind}"] = torch.cat(tensors)
    return shape, weights, tokenizer.backend_tokenizer
