"""Places values along a chart's axis, and picks its ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

MOST_TICKS = 6
_MARGIN = 0.09
"""The room beyond the furthest value at each end, as a share of the values' span."""
_LEAST_SPAN = 0.01
"""An axis spans at least this much, or this share of its values if they are large, so that equal values have one."""


@dataclass(frozen=True)
class Scale:
    """Maps the values from `low` to `high` onto the positions from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> Self:
        middle = (min(values) + max(values)) / 2
        span = max(max(values) - min(values), _LEAST_SPAN * max(1, abs(middle)))
        reach = span * (0.5 + _MARGIN)
        return cls(middle - reach, middle + reach, start, end)

    def position(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, *, whole: bool = False) -> dict[float, str]:
        """Gives round values with their labels. They lie 1, 2 or 5 times a power of ten apart."""
        least_step = (self.high - self.low) / MOST_TICKS
        power = 10.0 ** math.floor(math.log10(least_step))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least_step)
        if whole:
            step = max(step, 1)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        values = [multiple * step for multiple in multiples if multiple >= 0 or not whole]
        return {value: _label(value, step) for value in values}


def _label(value: float, step: float) -> str:
    if abs(value) >= 1e9:
        return f"{value:.3g}"
    if abs(value) >= 1e6:
        return f"{value / 1e6:g}M"
    if abs(value) >= 1e5:
        return f"{value / 1e3:g}k"
    decimals = max(0, -math.floor(math.log10(step)))
    return f"{value:,.{decimals}f}"
