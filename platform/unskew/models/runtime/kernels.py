"""The quicker of torch's two libraries of matrix products, where that is not its default."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from unskew.models.runtime.replacing import replacing_forward

LEAST_OPERATIONS = 1e8
"""oneDNN compiles a kernel for each new shape, which a smaller product does not repay."""
_PLAIN_MLPS = ("transformers.models.siglip.modeling_siglip", "transformers.models.siglip2.modeling_siglip2")
"""In these modules, a layer with an `activation_fn` is just `fc2(activation_fn(fc1(rows)))`."""


def quickest_kernels(device: torch.device) -> AbstractContextManager[Any]:
    """Gives a context for inference in one thread."""
    return OneDnn() if gains_from_onednn(device) else nullcontext()


def gains_from_onednn(device: torch.device) -> bool:
    """MKL is slow on AMD's processors with AVX-512. On others oneDNN gains nothing."""
    is_amd = "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    has_onednn = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    return bool(device.type == "cpu" and is_amd and has_avx512 and has_onednn)


class OneDnn(TorchFunctionMode):
    """Runs large float32 linear layers through the operator that torch's own compiler uses for them."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3 and _suits(*args[:2]):
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))


@contextmanager
def fused_gelu(module: nn.Module, device: torch.device) -> Iterator[None]:
    """Within it, oneDNN applies SigLIP's activation as part of the product before it, at a quarter of torch's cost."""
    with ExitStack() as restore:
        if gains_from_onednn(device):
            for mlp in filter(_has_tanh_gelu, module.modules()):
                restore.enter_context(replacing_forward(mlp, partial(_fused_mlp, mlp, mlp.forward)))
        yield


def _has_tanh_gelu(layer: nn.Module) -> bool:
    activation = getattr(layer, "activation_fn", None)
    is_plain = type(layer).__module__ in _PLAIN_MLPS and type(getattr(layer, "fc1", None)) is nn.Linear
    return is_plain and type(activation).__name__ == "GELUTanh"


def _fused_mlp(mlp: Any, plain: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    if not _suits(rows, mlp.fc1.weight):
        return plain(rows)
    hidden = torch.ops.mkldnn._linear_pointwise(rows, mlp.fc1.weight, mlp.fc1.bias, "gelu", [], "tanh")
    output: Tensor = mlp.fc2(hidden)
    return output


def _suits(rows: Tensor, weight: Tensor) -> bool:
    is_float32 = rows.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    operations = 2 * rows.numel() * len(weight)
    return is_float32 and not torch.is_grad_enabled() and operations >= LEAST_OPERATIONS
