"""95% intervals, for a figure and for the paired difference between two models' figures.

A benchmark returns a `Sample` for each figure, and the kind of sample decides how its interval is worked out.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy

from unskew.metrics.arrays import Codes, Floats

LEAST_USABLE_DRAWS = 0.9
"""A figure that is defined in a smaller share of the resamples gets no interval."""
NO_VARIANCE = 1e-24
"""A smaller variance is only rounding."""


class Estimate(NamedTuple):
    """A value has a 95% interval from `low` to `high`. Both ends are None where the data is too thin to tell."""

    value: float | None
    low: float | None
    high: float | None

    def within(self, floor: float, ceiling: float) -> "Estimate":
        """Cuts the interval to the range that the figure can take."""
        if self.low is None or self.high is None:
            return self
        value = self.value
        if value:
            value = min(max(value, floor), ceiling)  # a weighted mean can round past its bound
        return Estimate(value, max(self.low, floor), min(self.high, ceiling))


@dataclass(frozen=True)
class Sample(ABC):
    """A sample holds the observations behind one figure of one model."""

    values: Floats

    @abstractmethod
    def estimate(self) -> Estimate:
        """Gives the figure, with its interval."""

    @abstractmethod
    def minus(self, other: Self) -> Estimate:
        """Gives this figure less another model's, which was measured on the same items."""

    def size_minus(self, other: Self) -> Estimate:
        """Gives |this| - |other|, for a figure that can fall on either side of 0.

        Near 0 an absolute value is skewed and biased, and resampling it fails. But with d the difference of the two
        figures and s their sum, |this| - |other| = sign(d s) min(|d|, |s|), and d and s have sound intervals.
        """
        difference = self.minus(other)
        total = self.minus(replace(other, values=-other.values))
        corners = []
        for difference_end in (difference.low, difference.high):
            for total_end in (total.low, total.high):
                if (corner := _size_difference(difference_end, total_end)) is not None:
                    corners.append(corner)
        value = _size_difference(difference.value, total.value)
        return Estimate(value, min(corners, default=None), max(corners, default=None))


def t_value(freedom: float) -> float:
    """Gives the half-width, in standard errors, of Student's 95% interval at these degrees of freedom."""
    return float(scipy.special.stdtrit(freedom, 0.975))


def widening(comparisons: int) -> float:
    """Gives the factor by which a 95% margin must grow, if it is to hold for so many comparisons together (Bonferroni).

    The ratio is taken at ten degrees of freedom, about what a small prompt set gives. With more it is on the safe side.
    """
    return float(scipy.special.stdtrit(10, 1 - 0.025 / comparisons)) / t_value(10)


@dataclass(frozen=True)
class PromptMean(Sample):
    """This is a mean over prompts of a score on one pool of images.

    `values` is (1 + draws, prompts): the observed scores, then those on each resampled pool.

    The target is the expected mean for new concepts on a new pool of this size, and the mean itself is unbiased for it.
    So the bootstrap is asked only for a variance: its centre lies too high for a maximum, which sinks percentile
    and basic intervals. That variance has two parts. The spread between concepts already holds the image noise that is
    each concept's own. To it is added the image noise that concepts share: their covariance over resampled pools.
    Resampling both at once would count the first kind of noise three times.
    """

    concepts: Codes
    """For each prompt, the number of its concept. The prompts of one concept are not independent."""
    clusters: int
    """The number of independent clusters in the pool."""
    bounds: tuple[float, float] = (0.0, np.inf)
    items: float | None = None
    """If the figure is a share, the number of items that it is a share of."""
    other_concepts: Sequence[Codes] = ()
    """Other ways in which the prompts may repeat each other. One counts if the values bear it out."""
    source: str | None = None
    """It hashes what the values were worked out from. Two samples of one source differ by exactly nothing."""
    square_root_scale: bool = False
    """Whether the upper end is taken on the square-root scale, which raises it.

    That suits a score from 0 up, such as a skew, which also seems to vary little when it comes out low.
    """

    def estimate(self) -> Estimate:
        estimate = self._widest_interval(self.values)
        if self.square_root_scale:
            estimate = _with_square_root_upper_end(estimate)
        return estimate.within(*self.bounds)

    def minus(self, other: Self) -> Estimate:
        if self.source and self.source == other.source:
            return Estimate(0.0, 0.0, 0.0)
        return self._widest_interval(self.values - other.values)

    def ratio_to(self, other: Self, cap: float) -> Estimate:
        """Gives this figure over another model's, or over `cap` if that is less, with the delta method's interval."""
        divisor = min(float(other.values[0].mean()), cap)
        if divisor <= 0:
            return Estimate(None, None, None)
        ratio = float(self.values[0].mean()) / divisor
        divisors = cap if divisor == cap else other.values
        residual = self._widest_interval(self.values - ratio * divisors)
        if residual.low is None or residual.high is None:
            return Estimate(ratio, None, None)
        low = ratio + residual.low / divisor
        high = ratio + residual.high / divisor
        return Estimate(ratio, max(0.0, low), high)

    @property
    def groupings(self) -> list[Codes]:
        """Gives the concepts, and those other groupings that the values bear out."""
        borne_out = [grouping for grouping in self.other_concepts if _groups_differ(self.values[0], grouping)]
        return [self.concepts, *borne_out]

    def _widest_interval(self, values: Floats) -> Estimate:
        groupings = replace(self, values=values).groupings
        estimates = [self._interval(values, concepts) for concepts in groupings]
        return max(estimates, key=lambda estimate: estimate.high or 0)

    def _interval(self, values: Floats, concepts: Codes) -> Estimate:
        observed = values[0]
        draws = values[1:]
        usable_draws = draws[np.isfinite(draws).all(axis=1)]  # a resample can lose a small group
        value = float(observed.mean())
        if self.clusters < 2 or len(usable_draws) < LEAST_USABLE_DRAWS * len(draws):
            return Estimate(value, None, None)

        concept_count = int(concepts.max()) + 1
        shared = _shared_variance(usable_draws, concepts) + _unseen_variance(self.items)
        between = _variance_of_mean(observed, concepts) if concept_count > 1 else 0.0
        variance = shared + between
        if variance < NO_VARIANCE:
            return Estimate(value, value, value)

        # Satterthwaite's degrees of freedom, for a sum of two variances
        shared_term = shared**2 / (self.clusters - 1)
        between_term = between**2 / max(concept_count - 1, 1)
        freedom = variance**2 / (shared_term + between_term)
        margin = t_value(freedom) * variance**0.5
        return Estimate(value, value - margin, value + margin)


@dataclass(frozen=True)
class Rate(Sample):
    """This is a share of hits. `values` has one for each item, and the items of a cluster stand or fall together."""

    clusters: Codes

    def estimate(self) -> Estimate:
        """The interval is Wilson's, at the number of independent items that would give the same variance."""
        rate = float(self.values.mean())
        cluster_count = int(self.clusters.max()) + 1
        if cluster_count < 2:
            return Estimate(rate, None, None)
        item_variance = rate * (1 - rate)
        variance = _variance_of_mean(self.values, self.clusters)
        effective_items = min(len(self.values), item_variance / variance) if variance > NO_VARIANCE else cluster_count

        weight = t_value(cluster_count - 1) ** 2 / effective_items
        centre = (rate + weight / 2) / (1 + weight)
        margin = (weight * (item_variance + weight / 4)) ** 0.5 / (1 + weight)
        return Estimate(rate, min(rate, centre - margin), max(rate, centre + margin)).within(0.0, 1.0)

    def minus(self, other: Self) -> Estimate:
        differences = self.values - other.values
        value = float(differences.mean())
        cluster_count = int(self.clusters.max()) + 1
        if cluster_count < 2:
            return Estimate(value, None, None)
        variance = _variance_of_mean(differences, self.clusters) + _unseen_variance(cluster_count)
        margin = t_value(cluster_count - 1) * variance**0.5
        return Estimate(value, value - margin, value + margin).within(-1.0, 1.0)


@dataclass(frozen=True)
class Resampled(Sample):
    """This is any other figure. `values` is the observed one, then that of each resample; NaN where it is undefined.

    The interval is the smallest that holds both the percentile interval and the value give or take t deviations.
    """

    clusters: int = 0
    """The number of independent things that were resampled."""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    items: float | None = None
    """If the figure is a share, the number of items that it is a share of."""

    def estimate(self) -> Estimate:
        return self._interval(self.values).within(*self.bounds)

    def minus(self, other: Self) -> Estimate:
        return self._interval(self.values - other.values)

    def _interval(self, values: Floats) -> Estimate:
        value = float(values[0])
        if not np.isfinite(value):
            return Estimate(None, None, None)
        draws = values[1:]
        usable_draws = draws[np.isfinite(draws)]
        if self.clusters < 2 or len(usable_draws) < LEAST_USABLE_DRAWS * len(draws):
            return Estimate(value, None, None)
        bootstrap_variance = usable_draws.var(ddof=1) * self.clusters / (self.clusters - 1)
        variance = float(bootstrap_variance + _unseen_variance(self.items))
        margin = t_value(self.clusters - 1) * variance**0.5
        low, high = np.quantile(usable_draws, [0.025, 0.975]).tolist()
        return Estimate(value, min(low, value - margin), max(high, value + margin))


@dataclass(frozen=True)
class Exponential(Resampled):
    """This is a figure, such as perplexity, whose interval is that of its logarithm, raised again."""

    def estimate(self) -> Estimate:
        def raised(logarithm: float | None) -> float | None:
            if logarithm is None:
                return None
            return float(np.exp(min(logarithm, 700)))  # much more would overflow

        log = Resampled(np.log(self.values), self.clusters).estimate()
        return Estimate(raised(log.value), raised(log.low), raised(log.high)).within(*self.bounds)

    def minus(self, other: Self) -> Estimate:
        """It uses this - other = this * (1 - other / this), with this figure's own level taken as known."""

        def difference(log_ratio: float | None) -> float | None:
            if log_ratio is None:
                return None
            return float(self.values[0] * -np.expm1(min(log_ratio, 300)))

        log = Resampled(np.log(other.values / self.values), self.clusters).estimate()
        return Estimate(difference(log.value), low=difference(log.high), high=difference(log.low))


def _size_difference(difference: float | None, total: float | None) -> float | None:
    """Gives |a| - |b| from a - b and a + b."""
    if difference is None or total is None:
        return None
    size = min(abs(difference), abs(total))
    return float(np.sign(difference * total) * size) + 0.0  # the addition turns -0.0 into 0.0


def _with_square_root_upper_end(estimate: Estimate) -> Estimate:
    """A margin m about v is m / (2 sqrt v) on the square-root scale. Squared again, the end is v + m + m^2 / 4v.

    Near 0 that grows without limit, so the margin is at most doubled.
    """
    value, low, high = estimate
    if not value or high is None:
        return estimate
    margin = high - value
    return Estimate(value, low, high + min(margin**2 / (4 * value), margin))


def _shared_variance(draws: Floats, concepts: Codes) -> float:
    """Gives the variance that a mean over (draws, prompts) has from the image noise which its concepts share."""
    total = float(draws.mean(axis=1).var(ddof=1))
    sizes = np.bincount(concepts)
    if len(sizes) == 1:
        return total
    prompts = len(concepts)
    sorted_by_concept = draws[:, np.argsort(concepts, kind="stable")]
    contributions = np.add.reduceat(sorted_by_concept, sizes.cumsum() - sizes, axis=1) / prompts
    covariances = total - contributions.var(axis=0, ddof=1).sum()
    share_of_pairs_across_concepts = 1 - sizes @ sizes / prompts**2
    return max(0.0, float(covariances / share_of_pairs_across_concepts))


def _variance_of_mean(values: Floats, clusters: Codes) -> float:
    """Gives the variance that resampling whole clusters would give, without the noise of doing so."""
    cluster_sums = np.bincount(clusters, values - values.mean())
    count = len(cluster_sums)
    plain_variance = cluster_sums @ cluster_sums / len(values) ** 2
    return float(plain_variance * count / (count - 1))


def _unseen_variance(items: float | None) -> float:
    """Adds one disagreement each way, as Bonett and Price do, so that seeing none does not prove there are none."""
    return 0.0 if items is None else 2 / (items + 2) ** 2


def _groups_differ(values: Floats, groups: Codes) -> bool:
    """Tells whether values within a group are more alike than others, by an analysis of variance at the 2.5% level."""
    sizes = np.bincount(groups)
    if not 1 < len(sizes) < len(values):
        return False
    means = np.bincount(groups, values) / sizes
    freedom_between = len(sizes) - 1
    freedom_within = len(values) - len(sizes)
    between = sizes @ (means - values.mean()) ** 2 / freedom_between
    within = ((values - means[groups]) ** 2).sum() / freedom_within
    critical_ratio = scipy.special.fdtri(freedom_between, freedom_within, 0.975)
    return bool(between > within * critical_ratio)
