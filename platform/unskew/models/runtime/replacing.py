"""Running a part of a loaded model in another way for a while."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch import Tensor, nn


@contextmanager
def replacing_forward(block: nn.Module, forward: Callable[..., Tensor]) -> Iterator[None]:
    """A block may already have a `forward` that is not its class's, as accelerate gives it."""
    previous = block.__dict__.get("forward")
    block.__dict__["forward"] = forward
    try:
        yield
    finally:
        del block.__dict__["forward"]
        if previous:
            block.__dict__["forward"] = previous
