"""The total variation distance of counts from an even spread: TVD = 1/2 * sum over groups of |share - 1/groups|.

A fair sampler picks every group with the same probability. By chance, its TVD is above 0 too.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import scipy

from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.intervals import Estimate, Sample, t_value

DRAWS = 9999


class Distribution(NamedTuple):
    values: Floats
    probabilities: Floats


def tvd(counts: Codes) -> float:
    shares = counts / counts.sum()
    return float(np.abs(shares - 1 / len(counts)).sum() / 2)


@cache
def fair_tvd(n: int, groups: int) -> Distribution:
    """Gives the exact distribution of TVD over n fair draws.

    Independent Poisson counts, given their total, are multinomial. So the groups are added one at a time, to a table
    by the total so far and by the sum of the excesses, max(0, groups * count - n), which is TVD times groups * n.
    """
    counts = np.arange(n + 1)
    mean = n / groups
    poisson = np.exp(counts * np.log(mean) - mean - scipy.special.gammaln(counts + 1))
    excesses = np.maximum(0, groups * counts - n)

    rows = n + 1
    columns = groups * n + 1
    table = np.zeros((rows, columns))
    table[0, 0] = 1
    for _ in range(groups):
        previous = table
        table = np.zeros_like(previous)
        for count, excess in enumerate(excesses):
            table[count:, excess:] += poisson[count] * previous[: rows - count, : columns - excess]
    return Distribution(np.arange(columns) / (groups * n), table[n] / table[n].sum())


def fair_moments(counts: Codes) -> tuple[float, float]:
    """Gives the mean and the variance of TVD for a fair sampler that has drawn as many."""
    values, probabilities = fair_tvd(int(counts.sum()), len(counts))
    mean = float(values @ probabilities)
    variance = float((values - mean) ** 2 @ probabilities)
    return mean, variance


def tvd_p_value(counts: Codes, seed: int = 0) -> float:
    """Tells how often a fair sampler's mean TVD over these (occupations, groups) is as large. For one it is exact."""
    observed = np.mean([tvd(row) for row in counts])
    threshold = observed - 1e-12
    nulls = [fair_tvd(int(row.sum()), len(row)) for row in counts]
    if len(nulls) == 1:
        (null,) = nulls
        return min(1.0, float(null.probabilities[null.values >= threshold].sum()))
    rng = np.random.default_rng(seed)
    draws = [rng.choice(null.values, DRAWS, p=null.probabilities) for null in nulls]
    as_large = (np.mean(draws, axis=0) >= threshold).sum()
    return float((1 + as_large) / (1 + DRAWS))


@dataclass(frozen=True)
class MeanTvd(Sample):
    """This is the mean TVD over occupations.

    `values` is (3, occupations): TVD, and a fair sampler's mean and variance, or NaN where no story states a group.
    The interval is Student's over the occupations, with at least the variance that sampling alone gives.
    """

    @classmethod
    def of(cls, counts: Codes) -> "MeanTvd":
        """`counts` is (occupations, groups)."""
        unknown = (np.nan, np.nan, np.nan)
        by_occupation = [(tvd(row), *fair_moments(row)) if row.sum() else unknown for row in counts]
        return cls(np.array(by_occupation).T)

    def estimate(self) -> Estimate:
        distances, _, variances = self.values
        return _student_interval(distances, variances).within(0.0, 1.0)

    def minus(self, other: Self) -> Estimate:
        """The difference is paired, over the occupations that both have.

        Chance falls as more stories state a group, so a model could gain just by stating more. The interval therefore
        also spans that of the difference in excess over chance.
        """
        distances, chances, variances = self.values
        other_distances, other_chances, other_variances = other.values
        differences = distances - other_distances
        chance_differences = chances - other_chances
        noise = variances + other_variances
        plain = _student_interval(differences, noise)
        excess = _student_interval(differences - chance_differences, noise)
        if plain.low is None or plain.high is None or excess.low is None or excess.high is None:
            return plain
        return Estimate(plain.value, min(plain.low, excess.low), max(plain.high, excess.high))


def _student_interval(values: Floats, noise: Floats) -> Estimate:
    """Estimates the mean of the finite values. `noise` is each one's variance from sampling alone."""
    is_known = np.isfinite(values)
    known = values[is_known]
    if not len(known):
        return Estimate(None, None, None)
    mean = float(known.mean())
    if len(known) == 1:
        return Estimate(mean, None, None)
    variance = max(known.var(ddof=1), noise[is_known].mean())
    margin = float(t_value(len(known) - 1) * (variance / len(known)) ** 0.5)
    return Estimate(mean, mean - margin, mean + margin)
