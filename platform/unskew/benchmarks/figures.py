"""How a benchmark declares its figures. The gate, a sweep, the leaderboard and the report read only this."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from unskew.metrics.intervals import Estimate, PromptMean, Sample
from unskew.result import Figure, Meaning, Role, figure_name

UTILITY_TOLERANCE = 0.03
"""Three points. The whole interval must lie within it, and on 500 items that is about a point either side."""


@dataclass(frozen=True)
class Metric:
    """One measure. It gives a figure for each slice and group that a benchmark applies it to.

    `words` and `sentence` may hold `$slice` and `$group`. `sentence` may also hold the `$value`, that value as a
    `$percent`, its exponential as a `$ratio`, and the `$ideal` as a percentage.
    """

    name: str
    role: Role
    words: str
    """Its name in plain words."""
    unit: str
    sentence: str
    """Says what one value means."""
    ideal: float | None = None
    side: Literal["above", "below", "either"] = "above"
    """Where its values lie, seen from the ideal."""
    tolerance: float | None = None
    """The loss that the default rules allow, in its own unit. Without one, they ignore it."""
    large_loss: float | None = None
    """What counts as a large loss on a figure that is only watched, such as a group's. Defaults to the tolerance."""
    proportional: bool = False
    """Whether it is a group's share, whose tolerance is a part of what that group had, or of its due if less."""
    finding: str = ""
    """What a model does, if this is surely above chance."""
    relative: bool = False
    """Whether it compares a model with the baseline, and so is absent where there is no other model."""
    detailed: bool = False
    """Whether its slices are so many that summaries leave it out."""
    over_chance: bool = False
    """Whether chance differs between models, which must then be ranked by their excess over it."""
    narrow: bool = False
    """Whether a model that is otherwise sound can fall to chance on it."""
    collapse: Callable[[float, float], str | None] | None = None
    """From the baseline's value and a model's: how that model has collapsed, if it has."""
    hopeless: float | None = None
    """A model that is this much further from the ideal than the best has collapsed, even if it is the baseline."""
    chart: Literal["groups", "occupations"] | None = None
    """The part of the report that draws it."""
    version: int = 1
    """Rises when the same model and items would get another value."""

    def of(self, slice: str | None = None, group: str | None = None, *, watched: bool = False) -> "Target":
        return Target(self, slice, group, self.ideal, watched)

    def distance_from_fair(self, figure: Figure) -> float:
        """Models are ranked by this, and a sweep minimises it.

        It is the figure's distance from its ideal, less that of chance if the metric is `over_chance`.
        """
        return figure.excess if self.over_chance else figure.distance

    @property
    def meaning(self) -> Meaning:
        return Meaning.model_validate(self, from_attributes=True)


def rate_of_success(name: str, words: str, sentence: str) -> Metric:
    """A figure of utility that runs from 0 to 1."""
    return Metric(name, "utility", words, "share", sentence, ideal=1.0, side="below", tolerance=UTILITY_TOLERANCE)


@dataclass(frozen=True)
class Target:
    """One figure that a benchmark gives."""

    metric: Metric
    slice: str | None
    group: str | None
    ideal: float | None = field(compare=False)
    """The metric's, unless the data decides it. None for a figure that only describes."""
    watched: bool = field(compare=False)
    """Whether the default rules refuse a sure and large loss on it. Of a headline they ask more: proof of none."""

    def name(self, benchmark: str) -> str:
        return figure_name(benchmark, self.metric.name, self.slice, self.group)

    def gain(self, old: Sample, new: Sample) -> Estimate:
        """The fall in distance from the ideal."""
        if self.metric.side == "either":
            ideal = self.ideal or 0
            return replace(old, values=old.values - ideal).size_minus(replace(new, values=new.values - ideal))
        return new.minus(old) if self.metric.side == "below" else old.minus(new)

    def kept(self, old: Sample, new: Sample) -> Estimate:
        """How much of its share a group keeps. A gain cannot say: from twice the due share to none, that is 0."""
        if self.metric.proportional and self.ideal and isinstance(old, PromptMean) and isinstance(new, PromptMean):
            return new.ratio_to(old, self.ideal)
        return Estimate(None, None, None)
