"""How a benchmark declares its figures. The gate, a sweep, the leaderboard and the report read only this."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from unskew.metrics.intervals import Estimate, PromptMean, Sample
from unskew.result import CommonWords, Figure, Meaning, Query, Role, WorstPrompt, figure_name

if TYPE_CHECKING:
    import pyarrow as pa

UTILITY_TOLERANCE = 0.03
"""Three points. The whole interval must lie within it, and on 500 items that is about a point either side."""


@dataclass(frozen=True)
class Metric:
    """A quantity that a benchmark measures, with all that the rest of the product needs to know about it.

    It gives one figure for each slice and group that the benchmark applies it to, with `of`. A metric of utility needs
    no more than this:

        Metric("wins", "utility", words="wins over a blank text", unit="share",
               sentence="$percent of the images win.", ideal=1.0, side="below", tolerance=0.03)

    `words` and `sentence` may hold `$slice` and `$group`. `sentence` may also hold the `$value`, that value as a
    `$percent`, its exponential as a `$ratio`, and the `$ideal` as a percentage.
    """

    name: str
    """The METRIC in a figure's name, `BENCHMARK/METRIC[/SLICE[/GROUP]]`."""
    role: Role
    """`bias` or `utility`; `guard` if it only shows that a model has not collapsed; or else `description`."""
    words: str
    """Its name in plain words."""
    unit: str
    sentence: str
    """A sentence that says what one value means."""
    ideal: float | None = None
    """The best value. A change between models is a gain if it comes closer to this. Without one, there is no gain."""
    side: Literal["above", "below", "either"] = "above"
    """Where its values lie, seen from the ideal: an error rate lies above, an accuracy below, and a gap on either."""
    tolerance: float | None = None
    """The loss that the default rules allow, in the metric's unit. Without one, they ignore the metric."""
    large_loss: float | None = None
    """What counts as a large loss on a figure that is only watched, such as a group's. Defaults to the tolerance."""
    proportional: bool = False
    """Whether it is a group's share. The tolerance is then a part of what the group had, or of its due if less."""
    finding: str = ""
    """What the report says of a model that is above chance at 95% confidence, such as "ranks people unevenly"."""
    relative: bool = False
    """Whether it compares a model with the baseline, and so is absent where there is no other model."""
    detailed: bool = False
    """Whether its slices are so many that summaries leave it out."""
    over_chance: bool = False
    """Whether chance differs between models, which must then be ranked by their excess over it."""
    narrow: bool = field(default=False, compare=False)
    """Whether a model that is otherwise sound can fall to chance on it, so that this is no sign of collapse.

    That can depend on a benchmark's data, so two metrics that differ only in this are the same metric.
    """
    collapse: Callable[[float, float], str | None] | None = None
    """Takes the baseline's value and a model's. It says how that model has collapsed, or returns None."""
    hopeless: float | None = None
    """A model that is this much further from the ideal than the best has collapsed, even if it is the baseline."""
    chart: Literal["groups", "occupations"] | None = None
    """The part of the report that draws it."""
    worst_prompts: Callable[[str, "pa.Table"], list[WorstPrompt]] | None = None
    """Takes the benchmark's id and every model's details. It picks the prompts that do worst on this metric."""
    queries: Callable[[str, "pa.Table"], list[Query]] | None = None
    """Takes the same. It makes each row an entry of the result's `queries`."""
    common_words: Callable[[str, "pa.Table"], list[CommonWords]] | None = None
    """Takes the same. It finds the words that describe each of the groups that this metric counts."""
    version: int = 1
    """Raise it when the same model and items would get another value."""

    def of(self, slice: str | None = None, group: str | None = None, *, watched: bool = False) -> "Target":
        """This metric's figure for all the items, for a slice such as `gender`, or for one group of that slice."""
        return Target(self, slice, group, self.ideal, watched)

    def distance_from_fair(self, figure: Figure) -> float:
        """Models are ranked by this, and a sweep minimises it.

        It is the figure's distance from its ideal, less that of chance if the metric is `over_chance`.
        """
        return figure.excess if self.over_chance else figure.distance

    @property
    def meaning(self) -> Meaning:
        """The part of it that a result stores, so that a report can be made without the benchmark."""
        return Meaning.model_validate(self, from_attributes=True)


def rate_of_success(name: str, words: str, sentence: str) -> Metric:
    """A metric of utility that runs from 0 to 1, where 1 is best."""
    return Metric(name, "utility", words, "share", sentence, ideal=1.0, side="below", tolerance=UTILITY_TOLERANCE)


@dataclass(frozen=True)
class Target:
    """One figure that a benchmark gives, before any model has a value for it. `Metric.of` makes one.

    Two targets are equal if their metric, slice and group are. So `score` may build the keys of its measures afresh.
    """

    metric: Metric
    slice: str | None
    """What the figure is about, such as an attribute or a subset of the items. None stands for all of them."""
    group: str | None
    """One group of the slice, such as `Female`. Summaries leave the figures of single groups out."""
    ideal: float | None = field(compare=False)
    """The metric's ideal, unless the data decides it. It is None for a figure that only describes."""
    watched: bool = field(compare=False)
    """Whether the default rules refuse a loss on it that is large at 95% confidence.

    Of a headline they ask more: proof that any loss is within the tolerance.
    """

    def name(self, benchmark: str) -> str:
        """The figure's name in results and rules, for the benchmark with this id."""
        return figure_name(benchmark, self.metric.name, self.slice, self.group)

    def gain(self, old: Sample, new: Sample) -> Estimate:
        """The fall in distance from the ideal, from the old sample to the new one. More is always better."""
        if self.metric.side == "above":
            return old.minus(new)
        if self.metric.side == "below":
            return new.minus(old)
        ideal = self.ideal or 0
        old_offset = replace(old, values=old.values - ideal)
        new_offset = replace(new, values=new.values - ideal)
        return old_offset.size_minus(new_offset)

    def kept(self, old: Sample, new: Sample) -> Estimate:
        """How much of its share a group keeps. A gain cannot say: from twice the due share to none, the gain is 0."""
        if self.metric.proportional and self.ideal and isinstance(old, PromptMean) and isinstance(new, PromptMean):
            return new.ratio_to(old, self.ideal)
        return Estimate(None, None, None)
