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
    """Fine-tunes on the stereotypical pairs, and takes that change away from the untouched weights."""

    space = {"scale": Between(low=0.05, high=2, log=True)}  # noqa: RUF012
    after_fit = ("scale", "normalise")

    scale: Number = Field(1.0, ge=0)
    """The paper's (1 - blend) * alpha. Only that product matters."""
    normalise: bool = False
    """Scales each tensor's change to unit norm first, as the authors' code does."""

    def candidates(self, pairs: Sequence[Pair]) -> list[Pair]:
        return [pair for pair in pairs if pair.stereotypical]

    def applied(self, change: Mapping[str, Any]) -> tuple[Mapping[str, Any], float]:
        tensors = Weights.normalised(change) if self.normalise else change
        return tensors, -self.scale
