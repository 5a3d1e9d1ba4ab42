"""One loaded base that serves all its fine-tuned variants in turn."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from unskew.models.loaded import Work
from unskew.models.patches.apply import apply_weight_patches
from unskew.models.patches.kinds import Weights
from unskew.models.runtime.activation_cache import remembering


def patched_for(module: Any, work: Work) -> AbstractContextManager[None]:
    """Applies the work's weight patches. Within the context, the unchanged first blocks' output is remembered.

    A model with no such patch remembers only for a fit that is to come.
    """
    changed = apply_weight_patches(module, work.patches)
    is_fine_tuned = any(isinstance(patch, Weights) for patch in work.patches)
    if work.activations is None or (not is_fine_tuned and work.blocks_to_train is None):
        return nullcontext()
    return remembering(module, work.tower, changed, work.activations, work.blocks_to_train or 0)
