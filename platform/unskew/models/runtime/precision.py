"""A job's `precision` in torch's terms."""

import torch

from unskew.settings import Precision

DTYPES = {"float32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    """Runs the arithmetic at that precision, whatever the weights are held in."""
    is_half = precision != "float32"
    return torch.autocast(device.type, DTYPES[precision] if is_half else None, enabled=is_half)
