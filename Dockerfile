# docker build --target worker   --tag opinionstream-worker:0.1.0 .     every command, without torch: needs Triton
# docker build --target embedded --tag opinionstream-embedded:0.1.0 .   the same with torch, for CPUs
# docker build --target triton   --tag opinionstream-triton:0.1.0 .     Triton with the models
#
# Add --build-context models=DIR to put another model repository in an image.

FROM scratch AS models
COPY model_repo/ /

# NVIDIA's image with only the libtorch and Python back ends. With another release, change the version of PyTorch in
# tests/deployment/test_images.py, which loads the models with it.
FROM nvcr.io/nvidia/tritonserver:25.12-pyt-python-py3 AS triton
COPY --from=models --chmod=555 / /models/
USER 10001:10001
EXPOSE 8000 8001 8002
CMD ["tritonserver", "--model-repository=/models"]

# Not slim: on Arm, pycld2 has no wheel and needs the compiler.
FROM python:3.12.12-trixie AS build
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 UV_CONSTRAINT=/src/requirements.txt VIRTUAL_ENV=/opt/opinionstream
WORKDIR /src
COPY requirements.txt ./
# requirements.txt pins the version.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint requirements.txt uv && uv venv "$VIRTUAL_ENV"
COPY pyproject.toml README.md LICENSE ./
COPY worker/ worker/
COPY training/ training/
COPY --from=models --chmod=555 / model_repo/
RUN uv pip install ".[dashboard]"

FROM build AS build-embedded
RUN uv pip install --torch-backend cpu ".[dashboard,embedded]"

FROM python:3.12.12-slim-trixie AS runtime
ENV PATH=/opt/opinionstream/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --home-dir /tmp opinionstream && install --directory --owner opinionstream /data
COPY --chmod=555 worker/opinionstream/sample/sample.jsonl /opt/sample.jsonl
WORKDIR /tmp
USER 10001:10001
ENTRYPOINT ["opinionstream"]
CMD ["run"]

FROM runtime AS embedded
COPY --from=build-embedded /opt/opinionstream /opt/opinionstream

FROM runtime AS worker
COPY --from=build /opt/opinionstream /opt/opinionstream
