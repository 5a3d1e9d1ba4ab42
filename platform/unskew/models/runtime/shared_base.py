"""One loaded base that serves all its fine-tuned variants in turn."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

from unskew.models.loaded import Work
from unskew.models.patches.kinds import Weights
from unskew.settings import Precision

if TYPE_CHECKING:
    from unskew.models.runtime.activation_cache import Memory


def patched_for(module: Any, work: Work, precision: Precision) -> AbstractContextManager[None]:
    """Applies the work's weight patches. Within the context, the unchanged first blocks' output is remembered."""
    from unskew.models.patches.apply import apply_weight_patches
    from unskew.models.runtime.activation_cache import remembering

    changed = apply_weight_patches(module, work.patches)
    if not any(isinstance(patch, Weights) for patch in work.patches):
        return nullcontext()
    return remembering(module, work.tower, changed, _memory(), (work.origin, precision))


def forget_activations() -> None:
    """Frees the unchanged blocks' output that this process has kept."""
    _memory.cache_clear()


@cache
def _memory() -> "Memory":
    """There is one for the process, so that a sweep's trials share it too."""
    from unskew.models.runtime.activation_cache import Memory

    return Memory()
