"""Stands in for Triton's libtorch back end, which NVIDIA's wheel lacks. Triton runs it as `backends/pytorch/model.py`.

It refuses what that back end refuses, so that a repository which loads here has no fault of those kinds.
"""

import gc
import json
import os
import re
from pathlib import Path
from typing import Any

import torch
import triton_python_backend_utils as triton
from torch.jit._fuser import optimized_execution
from torch.jit._serialization import load  # torch 2.16 no longer names it torch.jit.load
from torch.utils.dlpack import from_dlpack

_TYPES = {
    "TYPE_BOOL": torch.bool,
    "TYPE_UINT8": torch.uint8,
    "TYPE_INT8": torch.int8,
    "TYPE_INT16": torch.int16,
    "TYPE_INT32": torch.int32,
    "TYPE_INT64": torch.int64,
    "TYPE_FP16": torch.float16,
    "TYPE_FP32": torch.float32,
    "TYPE_FP64": torch.float64,
}


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        config = json.loads(args["model_config"])
        parameters = {name: value["string_value"].lower() for name, value in config["parameters"].items()}
        self.inference_mode = parameters.get("INFERENCE_MODE", "true") in ("true", "on", "1")
        self.optimized = parameters.get("DISABLE_OPTIMIZED_EXECUTION", "false") not in ("true", "on", "1")
        self.batched = config["max_batch_size"] > 0
        on_gpu = args["model_instance_kind"] == "GPU"
        self.device = torch.device(f"cuda:{args['model_instance_device_id']}" if on_gpu else "cpu")

        file = Path(args["model_repository"], args["model_version"], "model.pt")
        self.module = load(file, map_location=self.device).eval()
        self.inputs = _input_order(config["input"], [each.name for each in self.module.forward.schema.arguments[1:]])
        self.outputs = [(_index(each["name"]), each) for each in config["output"]]
        for tensor in (*config["input"], *config["output"]):
            if tensor["data_type"] not in _TYPES:
                raise ValueError(f"unsupported datatype {tensor['data_type']} for '{tensor['name']}'")

        if (precision := os.environ["STACK_PRECISION"]) and hasattr(self.module, "prepare"):
            if precision == "fastest":
                from opinionstream.analysis.precision import fastest_precision

                precision = fastest_precision()
            self.module.prepare(precision)
        gc.freeze()  # or the process walks all of torch's objects several times before it exits

    def execute(self, requests: list[Any]) -> list[Any]:
        try:
            return self._answer(requests)
        except Exception as error:  # like libtorch, fail the batch and go on serving
            failure = f"PyTorch execute failure: {error}"
            return [triton.InferenceResponse(error=triton.TritonError(failure)) for _ in requests]

    def _answer(self, requests: list[Any]) -> list[Any]:
        # Tensors cross by DLPack: the wheel's NumPy bridge predates NumPy 2, and gives it empty outputs.
        columns = [
            [from_dlpack(triton.get_input_tensor_by_name(request, name).to_dlpack()) for request in requests]
            for name in self.inputs
        ]
        with torch.inference_mode(self.inference_mode), torch.no_grad(), optimized_execution(self.optimized):
            result = self.module(*(torch.cat(column).to(self.device) for column in columns))
        results = result if isinstance(result, tuple | list) else (result,)

        rows = [len(part) for part in columns[0]]
        answers: list[list[Any]] = [[] for _ in requests]
        for index, output in self.outputs:
            tensor = self._checked(results, index, output, sum(rows)).cpu()
            for answer, part in zip(answers, tensor.split(rows) if self.batched else [tensor], strict=True):
                dense = torch.empty(part.shape, dtype=part.dtype).copy_(part)
                answer.append(triton.Tensor.from_dlpack(output["name"], dense.__dlpack__()))
        return [triton.InferenceResponse(output_tensors=answer) for answer in answers]

    def _checked(self, results: Any, index: int, output: dict[str, Any], rows: int) -> torch.Tensor:
        name = output["name"]
        if index >= len(results) or not isinstance(tensor := results[index], torch.Tensor):
            raise ValueError(f"output '{name}' refers to an index at which the model gives no tensor")
        if tensor.dtype != _TYPES[output["data_type"]]:
            raise ValueError(f"configuration expects datatype {output['data_type']} for '{name}', got {tensor.dtype}")
        dims = (output.get("reshape") or {}).get("shape", output["dims"])
        shape = [rows] * self.batched + [int(size) for size in dims]
        if len(shape) != tensor.dim() or any(a not in (-1, b) for a, b in zip(shape, tensor.shape, strict=True)):
            raise ValueError(f"configuration expects shape {shape} for '{name}', got {list(tensor.shape)}")
        return tensor


def _input_order(inputs: list[dict[str, Any]], arguments: list[str]) -> list[str]:
    names = [each["name"] for each in inputs]
    if len(names) != len(arguments):
        raise ValueError(f"configuration expects {len(names)} inputs, model provides {len(arguments)}")
    if set(names) == set(arguments):
        return arguments
    if sorted(map(_index, names)) != list(range(len(names))):
        raise ValueError(f"the indices of the inputs {names} do not count up from 0")
    return sorted(names, key=_index)


def _index(name: str) -> int:
    # libtorch reads the number after the first "__".
    if not (match := re.fullmatch(r"\d+", name.partition("__")[2])):
        raise ValueError(f"'{name}' does not follow the naming convention <name>__<index>")
    return int(match[0])
