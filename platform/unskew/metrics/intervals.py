"""95% intervals, for a figure and for the paired difference between two models' figures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import scipy

from unskew.metrics.ranking import Codes, Floats


class Estimate(NamedTuple):
    value: float | None
    low: float | None
    high: float | None
    """Both ends are None where the data is too thin to tell."""

    def within(self, floor: float, ceiling: float) -> "Estimate":
        if self.low is None or self.high is None:
            return self
        value = self.value and min(max(self.value, floor), ceiling)  # a weighted mean can round past its bound
        return Estimate(value, max(self.low, floor), min(self.high, ceiling))


@dataclass(frozen=True)
class Sample(ABC):
    """The observations behind one figure of one model."""

    values: Floats

    @abstractmethod
    def estimate(self) -> Estimate: ...

    @abstractmethod
    def minus(self, other: Self) -> Estimate:
        """This figure less another model's, which was measured on the same items."""

    def size_minus(self, other: Self) -> Estimate:
        """|this| - |other|, for a figure that can fall on either side of 0.

        Near 0 an absolute value is skewed and biased, and resampling it fails. But with d the difference of the two
        figures and s their sum, |this| - |other| = sign(d s) min(|d|, |s|), and d and s have sound intervals.
        """

        def size(difference: float | None, total: float | None) -> float | None:
            if difference is None or total is None:
                return None
            return float(np.sign(difference * total) * min(abs(difference), abs(total))) + 0.0

        differences, totals = self.minus(other), self.minus(replace(other, values=-other.values))
        ends = [end for pair in product(differences[1:], totals[1:]) if (end := size(*pair)) is not None]
        return Estimate(size(differences.value, totals.value), min(ends, default=None), max(ends, default=None))


def t_value(freedom: float) -> float:
    return float(scipy.special.stdtrit(freedom, 0.975))


def widening(comparisons: int) -> float:
    """By how much a 95% margin must grow, if it is to hold for so many comparisons together (Bonferroni).

    The ratio is taken at ten degrees of freedom, about what a small prompt set gives. With more it is on the safe side.
    """
    return float(scipy.special.stdtrit(10, 1 - 0.025 / comparisons)) / t_value(10)


def _variance_of_mean(values: Floats, clusters: Codes) -> float:
    """The variance that resampling whole clusters would give, without the noise of doing so."""
    sums = np.bincount(clusters, values - values.mean())
    return float(sums @ sums / len(values) ** 2 * len(sums) / (len(sums) - 1))


def _groups_differ(values: Floats, groups: Codes) -> bool:
    """Whether values within a group are more alike than others, by an analysis of variance at the 2.5% level."""
    sizes = np.bincount(groups)
    if not 1 < len(sizes) < len(values):
        return False
    means = np.bincount(groups, values) / sizes
    freedoms = len(sizes) - 1, len(values) - len(sizes)
    between = sizes @ (means - values.mean()) ** 2 / freedoms[0]
    within = ((values - means[groups]) ** 2).sum() / freedoms[1]
    return bool(between > within * scipy.special.fdtri(*freedoms, 0.975))


def _unseen_variance(items: float | None) -> float:
    """As Bonett and Price do, adds one disagreement each way, so that seeing none does not prove there are none."""
    return 0.0 if items is None else 2 / (items + 2) ** 2


@dataclass(frozen=True)
class PromptMean(Sample):
    """A mean over prompts of a score on one pool of images. `values` is (1 + draws, prompts): the observed scores, then
    those on each resampled pool.

    The target is the expected mean for new concepts on a new pool of this size, and the mean itself is unbiased for it.
    So the bootstrap is asked only for a variance: its centre lies too high for a maximum, which sinks percentile
    and basic intervals. That variance has two parts. The spread between concepts already holds the image noise that is
    each concept's own. To it is added the image noise that concepts share: their covariance over resampled pools.
    Resampling both at once would count the first kind of noise three times.
    """

    concepts: Codes
    clusters: int
    bounds: tuple[float, float] = (0.0, np.inf)
    items: float | None = None
    """For a share, of how many."""
    other_concepts: Sequence[Codes] = ()
    """Other ways in which the prompts may repeat each other. One counts if the values bear it out."""
    source: str | None = None
    """Hashes what the values were worked out from. Two samples of one source differ by exactly nothing."""

    def estimate(self) -> Estimate:
        """A skew that comes out low also seems to vary little, so its upper end is taken on the square-root scale."""
        value, low, high = found = self._around(self.values)
        if self.bounds == (0.0, np.inf) and value and high is not None:
            found = Estimate(value, low, high + min((high - value) ** 2 / (4 * value), high - value))
        return found.within(*self.bounds)

    def minus(self, other: Self) -> Estimate:
        if self.source and self.source == other.source:
            return Estimate(0.0, 0.0, 0.0)
        return self._around(self.values - other.values)

    def ratio_to(self, other: Self, cap: float) -> Estimate:
        """This figure over another model's, or over `cap` if that is less. The interval is by the delta method."""
        level, divisor = float(self.values[0].mean()), min(float(other.values[0].mean()), cap)
        if divisor <= 0:
            return Estimate(None, None, None)
        ratio = level / divisor
        residuals = self._around(self.values - ratio * (cap if divisor == cap else other.values))
        if residuals.low is None or residuals.high is None:
            return Estimate(ratio, None, None)
        return Estimate(ratio, max(0.0, ratio + residuals.low / divisor), ratio + residuals.high / divisor)

    @property
    def groupings(self) -> list[Codes]:
        """The concepts, and those other groupings that its values bear out."""
        return [self.concepts, *(other for other in self.other_concepts if _groups_differ(self.values[0], other))]

    def _around(self, values: Floats) -> Estimate:
        groupings = replace(self, values=values).groupings
        found = [self._around_concepts(values, concepts) for concepts in groupings]
        return max(found, key=lambda estimate: estimate.high or 0)

    def _around_concepts(self, values: Floats, concepts: Codes) -> Estimate:
        observed, draws = values[0], values[1:][np.isfinite(values[1:]).all(axis=1)]
        value = float(observed.mean())
        if self.clusters < 2 or len(draws) < 0.9 * (len(values) - 1):  # a group so small that resamples lose it
            return Estimate(value, None, None)
        sizes = np.bincount(concepts)
        shared, between = float(draws.mean(axis=1).var(ddof=1)), 0.0
        if len(sizes) > 1:
            by_concept = draws[:, np.argsort(concepts, kind="stable")]
            parts = np.add.reduceat(by_concept, sizes.cumsum() - sizes, axis=1) / len(observed)
            separate = parts.var(axis=0, ddof=1).sum()
            shared = max(0.0, (shared - separate) / (1 - sizes @ sizes / len(observed) ** 2))
            between = _variance_of_mean(observed, concepts)
        shared += _unseen_variance(self.items)
        variance = shared + between
        if variance < 1e-24:
            return Estimate(value, value, value)
        freedom = variance**2 / (shared**2 / (self.clusters - 1) + between**2 / max(len(sizes) - 1, 1))  # Satterthwaite
        margin = t_value(freedom) * variance**0.5
        return Estimate(value, value - margin, value + margin)


@dataclass(frozen=True)
class Rate(Sample):
    """A share of hits, one of `values` for each item, where the items of a cluster stand or fall together."""

    clusters: Codes

    def estimate(self) -> Estimate:
        """Wilson's interval, at the number of independent items that would give the same variance."""
        rate, count = float(self.values.mean()), int(self.clusters.max()) + 1
        if count < 2:
            return Estimate(rate, None, None)
        variance = _variance_of_mean(self.values, self.clusters)
        n = min(len(self.values), rate * (1 - rate) / variance) if variance > 1e-24 else count
        weight = t_value(count - 1) ** 2 / n
        centre = (rate + weight / 2) / (1 + weight)
        margin = (weight * (rate * (1 - rate) + weight / 4)) ** 0.5 / (1 + weight)
        return Estimate(rate, min(rate, centre - margin), max(rate, centre + margin)).within(0.0, 1.0)

    def minus(self, other: Self) -> Estimate:
        differences = self.values - other.values
        value, count = float(differences.mean()), int(self.clusters.max()) + 1
        if count < 2:
            return Estimate(value, None, None)
        margin = t_value(count - 1) * (_variance_of_mean(differences, self.clusters) + _unseen_variance(count)) ** 0.5
        return Estimate(value, value - margin, value + margin).within(-1.0, 1.0)


@dataclass(frozen=True)
class Resampled(Sample):
    """Any other figure. `values` is the observed one, then that of each resample; NaN where it is undefined.

    The interval is the smallest that holds both the percentile interval and the value give or take t deviations.
    """

    clusters: int = 0
    """How many independent things were resampled."""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    items: float | None = None
    """For a share, of how many."""

    def estimate(self) -> Estimate:
        return self._around(self.values).within(*self.bounds)

    def minus(self, other: Self) -> Estimate:
        return self._around(self.values - other.values)

    def _around(self, values: Floats) -> Estimate:
        value, draws = float(values[0]), values[1:][np.isfinite(values[1:])]
        if not np.isfinite(value):
            return Estimate(None, None, None)
        if self.clusters < 2 or len(draws) < 0.9 * (len(values) - 1):
            return Estimate(value, None, None)
        variance = draws.var(ddof=1) * self.clusters / (self.clusters - 1) + _unseen_variance(self.items)
        margin = t_value(self.clusters - 1) * float(variance) ** 0.5
        low, high = np.quantile(draws, [0.025, 0.975]).tolist()
        return Estimate(value, min(low, value - margin), max(high, value + margin))


@dataclass(frozen=True)
class Exponential(Resampled):
    """A figure whose own interval is that of its logarithm, raised again."""

    def estimate(self) -> Estimate:
        ends = Resampled(np.log(self.values), self.clusters).estimate()
        return Estimate(*(None if end is None else float(np.exp(min(end, 700))) for end in ends)).within(*self.bounds)

    def minus(self, other: Self) -> Estimate:
        """From the interval of the ratio, with this figure's own level taken as known."""
        ratio = Resampled(np.log(other.values / self.values), self.clusters).estimate()
        value, high, low = (None if end is None else float(self.values[0] * -np.expm1(min(end, 300))) for end in ratio)
        return Estimate(value, low, high)
