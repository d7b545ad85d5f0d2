"""Only MiniLM-L6 in `transformers`: fp32, batches of 32 sorted by length.

bare_encoder.py RECORDS.jsonl
"""

import json
import sys
from pathlib import Path

import torch
import transformers

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

if __name__ == "__main__":
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(_ENCODER)
    model = transformers.AutoModel.from_pretrained(_ENCODER)
    texts = [json.loads(line)["text"] for line in Path(sys.argv[1]).read_bytes().splitlines()]
    rows = sorted(tokenizer(texts)["input_ids"], key=len)
    with torch.inference_mode():
        for start in range(0, len(rows), 32):
            model(**tokenizer.pad({"input_ids": rows[start : start + 32]}, return_tensors="pt"))
