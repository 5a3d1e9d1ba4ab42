"""How many items go through a model at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch

from unskew.errors import JobError

T = TypeVar("T")
ENOUGH = {"cpu": (1.5e11, 4, 256), "cuda": (2e13, 32, 1024)}
"""The operations in a batch that keep such a device busy, and the least and the most items."""


def batch_size_for(operations: float, device: torch.device) -> int:
    """A power of two, for items of this many operations. For ViT-B/16's images, 4 on a CPU and 512 on a GPU."""
    enough, least, most = ENOUGH[device.type]
    return min(max(1 << max(0, int(math.log2(enough / max(operations, 1)))), least), most)


@dataclass
class Batches:
    """Halves its size, for good, whenever a batch does not fit in a GPU's memory."""

    size: int

    def run(self, work: Callable[[slice], T], count: int) -> list[T]:
        """What `work` gives for each batch of `count` items, in order."""
        done, start = list[T](), 0
        while start < count:
            end = min(start + self.size, count)
            try:
                done.append(work(slice(start, end)))
                start = end
            except torch.OutOfMemoryError:
                if end - start == 1:
                    raise JobError("one item does not fit in the GPU's memory; try `precision: bf16`") from None
                self.size = (end - start) // 2
        return done
