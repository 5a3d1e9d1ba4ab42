"""Conditions on a figure, as a sweep's `choose` states them."""

from typing import Self

from pydantic import Field, model_validator

from unskew.result import Figure
from unskew.settings import Number, Settings

ROUNDING = 1e-9
"""A loss of exactly five pictures in 500 is within 0.01, whatever floating point makes of it."""


class Rule(Settings):
    figure: str
    min_gain: Number | None = None
    """It must come closer to its ideal by more than this."""
    max_loss: Number | None = Field(None, ge=0)
    """It may move away from its ideal by this much at most."""
    within: Number | None = Field(None, ge=0)
    """It must lie this close to its ideal."""

    @model_validator(mode="after")
    def _one_condition(self) -> Self:
        if [self.min_gain, self.max_loss, self.within].count(None) != 2:
            raise ValueError("a rule takes exactly one of min_gain, max_loss and within")
        return self

    def shortfall(self, figure: Figure, baseline: Figure) -> float:
        """By how much the point estimates miss it: 0 if it is met, and at most 1."""
        gain = baseline.distance - figure.distance
        if self.min_gain is not None:
            short = self.min_gain + 2 * ROUNDING - gain
        else:
            short = figure.distance - self.within if self.within is not None else -gain - (self.max_loss or 0)
        return 0.0 if short <= ROUNDING else min(1.0, short)

    def __str__(self) -> str:
        if self.min_gain is not None:
            return f"{self.figure} gains more than {self.min_gain:g}"
        if self.max_loss is not None:
            return f"{self.figure} loses at most {self.max_loss:g}"
        return f"{self.figure} is within {self.within:g} of its ideal"
