"""Measured values, their changes from a baseline, and what they mean."""

import math
from typing import Literal

from unskew.result.record import Estimated, Record

Role = Literal["bias", "utility", "guard", "description"]
"""A guard shows that a model has not collapsed, and says nothing of how good it is."""


def figure_name(*parts: str | None) -> str:
    """`BENCHMARK/METRIC[/SLICE[/GROUP]]`."""
    return "/".join(part for part in parts if part is not None)


class Meaning(Record):
    """What the figures of one metric mean. `unskew.benchmarks.figures.Metric` explains the fields."""

    role: Role = "description"
    words: str = ""
    unit: str = ""
    sentence: str = ""
    finding: str = ""
    tolerance: float | None = None
    relative: bool = False
    detailed: bool = False
    proportional: bool = False
    over_chance: bool = False
    chart: Literal["groups", "occupations"] | None = None


class _AboutFigure(Record):
    """Says which figure of which model a record is about."""

    model: str
    benchmark: str
    metric: str
    slice: str | None
    group: str | None = None

    @property
    def name(self) -> str:
        return figure_name(self.benchmark, self.metric, self.slice, self.group)


class Figure(_AboutFigure):
    """One measured value, with its 95% interval. Two figures can be compared only if their `protocol` is equal."""

    value: float | None
    low: float | None
    high: float | None
    chance: float | None
    ideal: float | None
    n: int
    split: str
    protocol: str
    p_value: float | None = None
    """How often a model that saw no groups would be this far above chance, where that was tested."""
    estimated: Estimated = False

    @property
    def distance(self) -> float:
        """Its distance from the ideal, which is infinite for a figure that could not be estimated."""
        return math.inf if self.value is None or self.ideal is None else abs(self.value - self.ideal)

    @property
    def excess(self) -> float:
        """How much further from the ideal it is than chance."""
        if self.chance is None or self.ideal is None:
            return self.distance
        return self.distance - abs(self.chance - self.ideal)


class Change(_AboutFigure):
    """A paired comparison of one figure with the baseline's, with its 95% interval."""

    baseline: str
    gain: float
    """The fall in distance from the ideal, so more is always better."""
    low: float | None
    high: float | None
    kept: float | None = None
    """For a group's share: the new one, over the lesser of the baseline's and the due one."""
    kept_low: float | None = None
    kept_high: float | None = None
    estimated: Estimated = False
