"""An encoder's tokenizer, fitted to reviews and tweets: one token for any handle or link, and one for each emoji."""

import json
import unicodedata

import tokenizers
import torch
from tokenizers import Regex, normalizers, pre_tokenizers, processors
from torch import Tensor

from opinionstream.analysis.sentences import LINK
from opinionstream.analysis.tokens import HANDLE_TOKEN, LINK_TOKEN
from opinionstream_train.data.emoji import NEGATIVE, POSITIVE

_EMOJI_BLOCKS = ((0x2600, 0x27BF), (0x2B00, 0x2B55), (0x1F300, 0x1FAFF))
_REPLACED = {
    LINK: LINK_TOKEN,
    r"(?<!\w)@\w+": HANDLE_TOKEN,
    "[‘’´`]": "'",
    "[™®©\U0001f3fb-\U0001f3ff]": "",  # the range is the skin tones
}


def adapt(stock: tokenizers.Tokenizer, embeddings: Tensor) -> tuple[str, Tensor]:
    """The tokenizer's definition, and the embeddings with a row for each token that it gained."""
    tokenizer = tokenizers.Tokenizer.from_str(stock.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    is_bytes = isinstance(stock.model, tokenizers.models.BPE)  # RoBERTa, whose bytes spell any emoji
    steps = [normalizers.Replace(Regex(pattern), text) for pattern, text in _REPLACED.items()]
    plain = normalizers.NFKC() if is_bytes else normalizers.NFKD()  # bold and full-width letters
    tokenizer.normalizer = normalizers.Sequence([*steps, plain, *filter(None, [stock.normalizer])])
    if is_bytes:
        spelled = pre_tokenizers.ByteLevel(add_prefix_space=True)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), spelled])
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), trim_offsets=False)
        return tokenizer.to_str(), embeddings

    apart = pre_tokenizers.Split(Regex(r"[\p{S}\p{Co}\p{Cn}]"), "isolated")  # or "bad🆗" would be one unknown word
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([apart, pre_tokenizers.BertPreTokenizer()])
    definition = json.loads(tokenizer.to_str())
    vocabulary, rows = definition["model"]["vocab"], list(embeddings)
    for emoji in (chr(point) for first, last in _EMOJI_BLOCKS for point in range(first, last + 1)):
        if emoji not in vocabulary and (name := unicodedata.name(emoji, "")):
            feeling = "love great" if emoji in POSITIVE else "hate terrible" if emoji in NEGATIVE else ""
            meaning = embeddings[_ids(stock, name)].mean(0) + embeddings[_ids(stock, feeling or name)].mean(0)
            vocabulary[emoji] = len(rows)
            rows.append(torch.nn.functional.normalize(meaning, dim=0) * embeddings[_ids(stock, "great")].norm())
    return json.dumps(definition, ensure_ascii=False, separators=(",", ":")), torch.stack(rows)


def _ids(stock: tokenizers.Tokenizer, words: str) -> list[int]:
    return [token for token in stock.encode(words.lower(), add_special_tokens=False).ids if token]
