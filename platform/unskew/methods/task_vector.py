"""The task vector method sets W = W_0 - scale * (W_tuned - W_0), where the tuning is on the stereotypical pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from unskew.data.caption_pairs import Pair
from unskew.methods.fine_tuning.method import FineTuning
from unskew.methods.search_space import Between
from unskew.models.patches.kinds import Weights
from unskew.settings import Number


class TaskVector(FineTuning):
    """Fine-tunes on stereotypical captioned images, and subtracts that change from the original weights."""

    space = {"scale": Between(low=0.05, high=2, log=True)}  # noqa: RUF012
    after_fit = ("scale", "normalise")

    scale: Number = Field(1.0, ge=0)
    """The multiple of the change that is subtracted. It is the paper's (1 - blend) * alpha."""
    normalise: bool = False
    """Whether each tensor's change is first scaled to a norm of 1, as in the authors' code."""

    def candidates(self, pairs: Sequence[Pair]) -> list[Pair]:
        return [pair for pair in pairs if pair.stereotypical]

    def applied(self, change: Mapping[str, Any]) -> tuple[Mapping[str, Any], float]:
        tensors = Weights.normalised(change) if self.normalise else change
        return tensors, -self.scale
