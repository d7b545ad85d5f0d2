"""Prints what a model repository answers for two short sentences. It needs nothing but torch, of any version."""

import json
import sys

import torch
from torch.jit._fuser import optimized_execution
from torch.jit._serialization import load

torch.set_num_threads(1)
encoder, aifi, ntn = (load(f"{sys.argv[1]}/{name}/1/model.pt") for name in ("encoder", "aifi", "ntn"))
tokens = [[101, 1996, 3898, 2003, 2307, 1012, 102, 0], [101, 1996, 6046, 2003, 6659, 1998, 4030, 102]]
with torch.inference_mode(), optimized_execution(False):  # as the configs ask of Triton
    hidden, mask, _ = encoder(torch.tensor(tokens, dtype=torch.int32))
    outputs = torch.cat([aifi(hidden, mask)[0][mask].flatten(), ntn(hidden, mask)[0].flatten()])
print(json.dumps({"torch": torch.__version__, "outputs": outputs.tolist()}))
