"""A job's `precision` in torch's terms."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from unskew.settings import Precision

DTYPES = {"float32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    """Runs the arithmetic at that precision, whatever the weights are held in."""
    is_half = precision != "float32"
    return torch.autocast(device.type, DTYPES[precision] if is_half else None, enabled=is_half)


@contextmanager
def exact_float32() -> Iterator[None]:
    """Keeps float32 work in float32, in the forward and the backward pass, so that GPUs agree with CPUs."""
    with _exact_products(), exact_convolutions():
        yield


def exact_convolutions() -> AbstractContextManager[None]:
    """By default, cuDNN runs float32 convolutions in TF32."""
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False, fp32_precision="ieee")


@contextmanager
def _exact_products() -> Iterator[None]:
    """Forbids TF32 and bf16 inside float32 products. Torch has an older and a newer setting, which must agree."""
    backends = (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul)  # type: ignore[attr-defined]
    newer = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = "ieee"
    older = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(older)
        for backend, precision in zip(backends, newer, strict=True):
            backend.fp32_precision = precision
