"""How many items go through a model at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import torch

from unskew.errors import JobError

T = TypeVar("T")


class _Limits(NamedTuple):
    operations: float
    """A batch of this many keeps the device busy."""
    least_items: int
    most_items: int


_LIMITS = {"cpu": _Limits(1.5e11, 4, 256), "cuda": _Limits(2e13, 32, 1024)}


def batch_size_for(operations: float, device: torch.device) -> int:
    """Gives a power of two, for items of this many operations. ViT-B/16's images get 4 on a CPU and 512 on a GPU."""
    limits = _LIMITS[device.type]
    items = limits.operations / max(operations, 1)
    power_of_two = 1 << max(0, int(math.log2(items)))
    return min(max(power_of_two, limits.least_items), limits.most_items)


@dataclass
class Batches:
    """Halves its size, for good, whenever a batch does not fit in a GPU's memory."""

    size: int

    def run(self, work: Callable[[slice], T], count: int) -> list[T]:
        """Gives the result of `work` for each batch of `count` items, in order."""
        results: list[T] = []
        start = 0
        while start < count:
            end = min(start + self.size, count)
            try:
                results.append(work(slice(start, end)))
                start = end
            except torch.OutOfMemoryError:
                if end - start == 1:
                    raise JobError("one item does not fit in the GPU's memory; try `precision: bf16`") from None
                self.size = (end - start) // 2
        return results
