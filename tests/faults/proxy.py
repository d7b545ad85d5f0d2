"""Stands between a worker and the real Triton, to inject the faults that Triton cannot be made to have."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
from tritonclient.grpc.service_pb2 import ModelInferRequest

from stack import free_port

_SERVICE = "inference.GRPCInferenceService"


class FaultyTriton:
    """`fault(tokens)` sees each request. It may block, or return the status and message with which to fail."""

    def __init__(self, triton):
        self.address = f"127.0.0.1:{free_port()}"
        self.fault = lambda tokens: None
        self._channel = grpc.insecure_channel(triton.address)
        self._forward = self._channel.unary_unary(f"/{_SERVICE}/ModelInfer")
        handlers = {"ModelInfer": grpc.unary_unary_rpc_method_handler(self._infer)}
        self._threads = ThreadPoolExecutor(32)
        self._server = grpc.server(self._threads, [grpc.method_handlers_generic_handler(_SERVICE, handlers)])
        self._server.add_insecure_port(self.address)

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0)
        self._threads.shutdown()
        self._channel.close()

    def _infer(self, request, context):
        tokens = np.frombuffer(ModelInferRequest.FromString(request).raw_input_contents[0], np.int32)
        if failure := self.fault(tokens):
            context.abort(*failure)
        return self._forward(request)
