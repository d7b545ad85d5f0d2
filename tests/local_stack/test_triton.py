"""The stand-in back end, on tiny models of its own."""

from queue import Queue

import numpy as np
import pytest
import torch
import tritonclient.grpc as grpc
from torch.jit._script import script
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import stack

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")

CONFIG = """
platform: "pytorch_libtorch"
max_batch_size: 8
input [{name: "mask__1", data_type: TYPE_BOOL, dims: [-1]}, {name: "ids__0", data_type: TYPE_INT32, dims: [-1]}]
output [{name: "kept__1", data_type: TYPE_BOOL, dims: [-1]}, {name: "sum__0", data_type: TYPE_FP32, dims: [1]}]
dynamic_batching {max_queue_delay_microseconds: 50000}
instance_group [{kind: KIND_AUTO}]
"""


class Adder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = 0.0

    @torch.jit.export
    def prepare(self, precision: str):
        self.bias += 100.0 if precision == "int8" else 0.0

    def forward(self, ids, mask):
        total = (ids * mask).sum(1, keepdim=True) + self.bias
        if bool((ids < 0).any()):
            total = total.double()
        return total, mask


def write(models, name, config=CONFIG):
    (models / name / "1").mkdir(parents=True, exist_ok=True)
    (models / name / "config.pbtxt").write_text(config)
    script(Adder()).save(models / name / "1" / "model.pt")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    write(models, "adder")
    with stack.Triton(models=models, precision="int8", control="explicit", secured=True, threads=1) as triton:
        yield triton


@pytest.fixture
def client(server):
    with grpc.InferenceServerClient(server.address, ssl=True, root_certificates=str(server.certificates.ca)) as client:
        yield client


def inputs(ids):
    ids = np.array(ids, np.int32)
    return [
        grpc.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
        for name, array in {"ids__0": ids, "mask__1": ids != 9}.items()
    ]


def test_tensors_go_by_their_index_to_a_prepared_module(client):
    answer = client.infer("adder", inputs([[1, 2, 9], [9, 9, 4]]))
    assert answer.as_numpy("sum__0").tolist() == [[103], [104]]
    assert answer.as_numpy("kept__1").tolist() == [[True, True, False], [False, False, True]]


def test_requests_that_were_batched_together_get_their_own_rows(client):
    answers = [Queue() for _ in range(4)]
    for number, answer in enumerate(answers):
        client.async_infer("adder", inputs([[number, 1]] * 2), lambda result, error, to=answer: to.put(result))
    sums = [answer.get(timeout=60).as_numpy("sum__0").tolist() for answer in answers]
    assert sums == [[[101 + number]] * 2 for number in range(4)]


def test_an_output_of_another_type_than_configured_is_refused(client):
    with pytest.raises(InferenceServerException, match="expects datatype TYPE_FP32 for 'sum__0'"):
        client.infer("adder", inputs([[-1]]))


def test_a_tensor_without_an_index_is_refused(server):
    write(server.models, "unnumbered", config=CONFIG.replace("ids__0", "tokens"))
    with pytest.raises(stack.StackError, match="naming convention"):
        server.load("unnumbered")
