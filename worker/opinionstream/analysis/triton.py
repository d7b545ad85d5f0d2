"""Inference on a Triton server, over gRPC."""

import asyncio
import os
import re

import numpy as np
from numpy.typing import NDArray
from tritonclient.grpc import MAX_GRPC_MESSAGE_SIZE, InferInput
from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

from opinionstream.analysis import batching
from opinionstream.analysis.inference import Answer
from opinionstream.analysis.repository import ENSEMBLE, Stamp
from opinionstream.analysis.settings import AnalysisSettings
from opinionstream.errors import InferenceError, OpinionstreamError, SettingsError, UnavailableError

# gRPC would print each failed handshake on standard error, among our logs. Its errors say the same.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

_IN_FLIGHT = 8  # requests; enough to keep the server's batcher fed without running into the time limit
_TIME_LIMIT = 60.0  # seconds for one request
_RECONNECT = 60.0  # seconds; only a new channel looks the name up again and finds replicas that were added

# Passing any channel option drops the client's own, so the size limits are given again.
_CHANNEL = [
    ("grpc.max_send_message_length", MAX_GRPC_MESSAGE_SIZE),
    ("grpc.max_receive_message_length", MAX_GRPC_MESSAGE_SIZE),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.use_local_subchannel_pool", 1),  # or a new channel would take over the old one's connections
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
]
_BATCH_FAULTS = ("INTERNAL", "INVALID_ARGUMENT", "UNKNOWN")  # gRPC codes for which a record may be to blame
_OUT_OF_MEMORY = re.compile(r"memory|alloc", re.IGNORECASE)  # as CUDA, cuBLAS, cuDNN and the CPU's allocator word it


class TritonInference:
    policy = batching.TRITON

    def __init__(self, settings: AnalysisSettings) -> None:
        self._settings = settings
        self._slots = asyncio.Semaphore(_IN_FLIGHT)
        self._clients = [self._connect()]  # the last takes new requests, the one before finishes its own
        self._renewal = asyncio.create_task(self._renew())

    async def infer(self, tokens: NDArray[np.int32]) -> Answer:
        request = InferInput("TOKENS", list(tokens.shape), "INT32")
        request.set_data_from_numpy(tokens)
        try:
            async with self._slots:
                result = await self._clients[-1].infer(ENSEMBLE, [request], client_timeout=_TIME_LIMIT)
        except InferenceServerException as error:
            raise self._explain(error) from error
        stamp = Stamp(*result.as_numpy("ENCODER_STAMP")[0].tolist())
        if not stamp.weights == result.as_numpy("AIFI_STAMP")[0, 0] == result.as_numpy("NTN_STAMP")[0, 0]:
            raise UnavailableError(f"Triton at {self._settings.triton} holds models from different exports.")
        return Answer(result.as_numpy("ASPECTS"), result.as_numpy("LABELS"), stamp)

    async def close(self) -> None:
        self._renewal.cancel()
        for client in self._clients:
            await client.close()

    def _connect(self) -> InferenceServerClient:
        settings = self._settings
        try:
            return InferenceServerClient(
                settings.triton,
                ssl=settings.triton_tls or settings.triton_ca is not None,
                root_certificates=settings.triton_ca,
                channel_args=_CHANNEL,
            )
        except (InferenceServerException, OSError) as error:
            raise SettingsError(f"Cannot use Triton at {settings.triton}: {error}. Check --triton.") from error

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(max(_RECONNECT, _TIME_LIMIT))
            self._clients.append(self._connect())
            if len(self._clients) > 2:
                await self._clients.pop(0).close()

    def _explain(self, error: InferenceServerException) -> OpinionstreamError:
        address, code = self._settings.triton, str(error.status()).removeprefix("StatusCode.")
        detail = " ".join(str(error.message()).split())[-300:]
        if code in _BATCH_FAULTS:
            kind = UnavailableError if _OUT_OF_MEMORY.search(error.message()) else InferenceError
            return kind(f"Triton at {address} failed on a batch: {detail}")
        if code in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
            return SettingsError(
                f"Triton at {address} denies access. Let this client call inference, or change --triton."
            )
        if code == "NOT_FOUND":
            return UnavailableError(f"Triton at {address} has not loaded the model '{ENSEMBLE}'. Check --triton.")
        if "CERTIFICATE_VERIFY_FAILED" in error.message() or "Hostname Verification" in error.message():
            return SettingsError(f"The certificate of Triton at {address} is not trusted. Check --triton-ca.")
        # A server that expects TLS only closes the connection.
        options = "--triton" if "refused" in detail else "--triton, --triton-tls and --triton-ca"
        return UnavailableError(f"Triton at {address} does not answer ({detail}). Check {options}.")
