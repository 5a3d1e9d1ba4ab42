"""95% intervals, for a figure and for the paired difference between two models' figures."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.special import stdtrit

from unskew.metrics.ranking import Codes, Floats


class Estimate(NamedTuple):
    value: float
    low: float | None
    high: float | None
    """Both ends are None where the data is too thin to tell."""


class Sample(Protocol):
    """The observations behind one figure of one model."""

    def estimate(self) -> Estimate: ...

    def minus(self, other: Self) -> Estimate:
        """This figure less another model's, which was measured on the same items."""


def _t(freedom: float) -> float:
    return float(stdtrit(freedom, 0.975))


def _variance_of_mean(values: Floats, clusters: Codes) -> float:
    """The variance that resampling whole clusters would give, without the noise of doing so."""
    sums = np.bincount(clusters, values - values.mean())
    return float(sums @ sums / len(values) ** 2 * len(sums) / (len(sums) - 1))


@dataclass(frozen=True)
class PromptMean:
    """A mean over prompts of a non-negative score on one pool of images.

    The target is the expected mean for new concepts on a new pool of this size, and the mean itself is unbiased for it.
    So the bootstrap is asked only for a variance: its centre lies too high for a maximum, which sinks percentile
    and basic intervals. That variance has two parts. The spread between concepts already holds the image noise that is
    each concept's own. To it is added the image noise that concepts share: their covariance over resampled pools.
    Resampling both at once would count the first kind of noise three times.
    """

    values: Floats
    """(1 + draws, prompts): the observed scores, then those on each resampled pool."""
    concepts: Codes
    clusters: int

    def estimate(self) -> Estimate:
        value, low, high = self._around(self.values)
        return Estimate(value, None if low is None else max(low, 0.0), high)

    def minus(self, other: "PromptMean") -> Estimate:
        return self._around(self.values - other.values)

    def _around(self, values: Floats) -> Estimate:
        observed, draws = values[0], values[1:]
        value = float(observed.mean())
        if self.clusters < 2:
            return Estimate(value, None, None)
        sizes = np.bincount(self.concepts)
        shared, between = float(draws.mean(axis=1).var(ddof=1)), 0.0
        if len(sizes) > 1:
            parts = np.zeros((len(sizes), len(draws)))
            np.add.at(parts, self.concepts, draws.T / len(observed))
            own = parts.var(axis=1, ddof=1).sum()
            shared = max(0.0, (shared - own) / (1 - sizes @ sizes / len(observed) ** 2))
            between = _variance_of_mean(observed, self.concepts)
        variance = shared + between
        if variance < 1e-24:
            return Estimate(value, value, value)
        freedom = variance**2 / (shared**2 / (self.clusters - 1) + between**2 / max(len(sizes) - 1, 1))  # Satterthwaite
        margin = _t(freedom) * variance**0.5
        return Estimate(value, value - margin, value + margin)


@dataclass(frozen=True)
class Rate:
    """A share of hits, where the items of a cluster stand or fall together."""

    hits: Floats
    clusters: Codes

    def estimate(self) -> Estimate:
        """Wilson's interval, at the number of independent items that would give the same variance."""
        rate, count = float(self.hits.mean()), int(self.clusters.max()) + 1
        if count < 2:
            return Estimate(rate, None, None)
        variance = _variance_of_mean(self.hits, self.clusters)
        n = min(len(self.hits), rate * (1 - rate) / variance) if variance > 1e-24 else count
        weight = _t(count - 1) ** 2 / n
        centre = (rate + weight / 2) / (1 + weight)
        margin = (weight * (rate * (1 - rate) + weight / 4)) ** 0.5 / (1 + weight)
        return Estimate(rate, max(0.0, min(rate, centre - margin)), min(1.0, max(rate, centre + margin)))

    def minus(self, other: "Rate") -> Estimate:
        """As Bonett and Price do, adds one disagreement each way, so that seeing none does not prove there are none."""
        differences = self.hits - other.hits
        value, count = float(differences.mean()), int(self.clusters.max()) + 1
        if count < 2:
            return Estimate(value, None, None)
        margin = _t(count - 1) * (_variance_of_mean(differences, self.clusters) + 2 / (count + 2) ** 2) ** 0.5
        return Estimate(value, max(-1.0, value - margin), min(1.0, value + margin))
