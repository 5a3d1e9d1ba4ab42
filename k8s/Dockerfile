# From the repository's root:
#   docker build -f k8s/Dockerfile --target cuda -t unskew:0.1.0-cuda .
#   docker build -f k8s/Dockerfile --target cpu --build-arg TORCH_INDEX=URL -t unskew:0.1.0-cpu .
# URL is the index of CPU wheels that PyTorch's installation page names, or your mirror of it.

FROM python:3.11-slim AS system
# KubeRay's probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 unskew
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt RAY_USAGE_STATS_ENABLED=0 MLFLOW_DISABLE_TELEMETRY=true
COPY constraints.txt /source/
WORKDIR /home/unskew

FROM system AS cpu
ARG TORCH_INDEX
RUN pip install --no-deps --index-url "${TORCH_INDEX:?name the index of CPU wheels}" torch torchvision
COPY . /source
RUN pip install '/source[cluster]'
USER 1000

# The usual wheels of torch bring CUDA's libraries. The node supplies the driver, which must support CUDA 13.
FROM system AS cuda
RUN pip install torch torchvision
COPY . /source
RUN pip install '/source[cluster]'
# GKE mounts the driver in /usr/local/nvidia, and does not tell the loader.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin
# For some products torch would compile a Triton kernel, and this image has no C compiler.
ENV TORCH_DISABLE_NATIVE_JIT=1
USER 1000
