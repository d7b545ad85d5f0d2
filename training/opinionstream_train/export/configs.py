"""The config.pbtxt of each model, for Triton's libtorch back end."""

from typing import NamedTuple

from opinionstream.analysis.batching import MAX_ROWS
from opinionstream.analysis.repository import ENSEMBLE


class _Tensor(NamedTuple):
    kind: str
    dims: list[int]


# Each model's inputs and outputs in the order of its `forward`, by their names in the ensemble. ntn waits for aifi,
# because Triton 2.51 crashes if a client goes away while two steps of its request run side by side.
_STEPS = {
    "encoder": (["TOKENS"], ["HIDDEN", "MASK", "ENCODER_STAMP"]),
    "aifi": (["HIDDEN", "MASK"], ["ASPECTS", "AIFI_STAMP", "NEXT_MASK"]),
    "ntn": (["HIDDEN", "NEXT_MASK"], ["LABELS", "NTN_STAMP"]),
}
_OUTPUTS = ("ASPECTS", "LABELS", "ENCODER_STAMP", "AIFI_STAMP", "NTN_STAMP")

_SERVING = """
# Requests of one width that wait together are joined. No request is held back for it.
dynamic_batching { }
# On every GPU, or on the CPU where there is none.
instance_group [ { kind: KIND_AUTO, count: 1 } ]
parameters { key: "INFERENCE_MODE", value: { string_value: "true" } }
# The optimising executor would compile the graph again for each new shape.
parameters { key: "DISABLE_OPTIMIZED_EXECUTION", value: { string_value: "true" } }
"""


def configs(width: int) -> dict[str, str]:
    tensors = {
        "TOKENS": _Tensor("INT32", [-1]),
        "HIDDEN": _Tensor("FP32", [-1, width]),
        "MASK": _Tensor("BOOL", [-1]),
        "NEXT_MASK": _Tensor("BOOL", [-1]),
        "ASPECTS": _Tensor("FP32", [-1, 3]),
        "LABELS": _Tensor("FP32", [4]),
        "ENCODER_STAMP": _Tensor("INT64", [3]),
        "AIFI_STAMP": _Tensor("INT64", [1]),
        "NTN_STAMP": _Tensor("INT64", [1]),
    }

    def heading(model: str, platform: str, inputs: dict[str, str], outputs: dict[str, str]) -> str:
        return f'name: "{model}"\nplatform: "{platform}"\nmax_batch_size: {MAX_ROWS}\n' + "".join(
            f'{side} {{ name: "{name}", data_type: TYPE_{tensors[shared].kind}, dims: {tensors[shared].dims} }}\n'
            for side, names in (("input", inputs), ("output", outputs))
            for name, shared in names.items()
        )

    texts, steps = {}, ""
    for model, sides in _STEPS.items():
        inputs, outputs = ({f"{name.lower()}__{index}": name for index, name in enumerate(side)} for side in sides)
        texts[model] = heading(model, "pytorch_libtorch", inputs, outputs) + _SERVING
        maps = "".join(
            f'    {side}_map {{ key: "{name}", value: "{shared}" }}\n'
            for side, names in (("input", inputs), ("output", outputs))
            for name, shared in names.items()
        )
        steps += f'  step {{\n    model_name: "{model}"\n    model_version: 1\n{maps}  }}\n'
    whole = heading(ENSEMBLE, "ensemble", {"TOKENS": "TOKENS"}, {name: name for name in _OUTPUTS})
    return texts | {ENSEMBLE: f"{whole}\nensemble_scheduling {{\n{steps}}}\n"}
