"""The quicker of torch's two libraries of matrix products, where that is not its default."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

LEAST_OPERATIONS = 1e8
"""oneDNN compiles a kernel for each new shape, which a smaller product does not repay."""


def quickest_kernels(device: torch.device) -> AbstractContextManager[Any]:
    """Gives a context for inference. MKL is slow on AMD's processors with AVX-512. On others oneDNN gains nothing."""
    is_amd = "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    has_onednn = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    if device.type == "cpu" and is_amd and has_avx512 and has_onednn:
        return OneDnn()
    return nullcontext()


class OneDnn(TorchFunctionMode):
    """Runs large float32 linear layers through the operator that torch's own compiler uses for them."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3 and _suits(*args[:2]):
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))


def _suits(rows: Tensor, weight: Tensor) -> bool:
    is_float32 = rows.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    operations = 2 * rows.numel() * len(weight)
    return is_float32 and not torch.is_grad_enabled() and operations >= LEAST_OPERATIONS
