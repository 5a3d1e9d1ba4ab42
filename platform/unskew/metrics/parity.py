"""How far counts are from an even spread: TVD = 1/2 * sum over groups of |share - 1/groups|."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import scipy

from unskew.metrics.intervals import Estimate, Sample, t_value
from unskew.metrics.ranking import Codes, Floats

DRAWS = 9999


def tvd(counts: Codes) -> float:
    return float(np.abs(counts / counts.sum() - 1 / len(counts)).sum() / 2)


@cache
def fair_tvd(n: int, groups: int) -> tuple[Floats, Floats]:
    """The exact distribution of TVD over n fair draws, as its values and their probabilities.

    Independent Poisson counts, given their total, are multinomial. So the groups are added one at a time, to a table
    by the total so far and by the sum of the excesses, max(0, groups * count - n), which is TVD times groups * n.
    """
    counts = np.arange(n + 1)
    poisson = np.exp(counts * np.log(n / groups) - n / groups - scipy.special.gammaln(counts + 1))
    table = np.zeros((n + 1, groups * n + 1))
    table[0, 0] = 1
    for _ in range(groups):
        old, table = table, np.zeros_like(table)
        for count, excess in enumerate(np.maximum(0, groups * counts - n)):
            table[count:, excess:] += poisson[count] * old[: n + 1 - count, : old.shape[1] - excess]
    return np.arange(groups * n + 1) / (groups * n), table[n] / table[n].sum()


def fair_moments(counts: Codes) -> tuple[float, float]:
    """The mean and variance of TVD for a fair sampler that has drawn as many."""
    values, chances = fair_tvd(int(counts.sum()), len(counts))
    return (mean := float(values @ chances)), float((values - mean) ** 2 @ chances)


def tvd_p_value(counts: Codes, seed: int = 0) -> float:
    """How often a fair sampler's mean TVD over these (occupations, groups) is as large. For one it is exact."""
    observed, nulls = np.mean(list(map(tvd, counts))) - 1e-12, [fair_tvd(int(own.sum()), len(own)) for own in counts]
    if len(counts) == 1:
        return min(1.0, float(nulls[0][1][nulls[0][0] >= observed].sum()))
    rng = np.random.default_rng(seed)
    means = np.mean([rng.choice(values, DRAWS, p=chances) for values, chances in nulls], axis=0)
    return float((1 + (means >= observed).sum()) / (1 + DRAWS))


@dataclass(frozen=True)
class MeanTvd(Sample):
    """`values` is (3, occupations): TVD, and a fair sampler's mean and variance. NaN where no story states a group.

    The interval is Student's over the occupations, with at least the variance that sampling alone gives.
    """

    @classmethod
    def of(cls, counts: Codes) -> "MeanTvd":
        return cls(np.array([(tvd(own), *fair_moments(own)) if own.sum() else (np.nan,) * 3 for own in counts]).T)

    def estimate(self) -> Estimate:
        return _mean(self.values[0], self.values[2]).within(0.0, 1.0)

    def minus(self, other: Self) -> Estimate:
        """Paired, over the occupations that both have.

        Chance falls as more stories state a group, so a model could gain just by stating more. The interval therefore
        also spans that of the difference in excess over chance.
        """
        (raw, chance, _), noise = self.values - other.values, self.values[2] + other.values[2]
        plain, excess = _mean(raw, noise), _mean(raw - chance, noise)
        if plain.low is None or plain.high is None or excess.low is None or excess.high is None:
            return plain
        return Estimate(plain.value, min(plain.low, excess.low), max(plain.high, excess.high))


def _mean(values: Floats, noise: Floats) -> Estimate:
    values, noise = values[np.isfinite(values)], noise[np.isfinite(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else None, None, None)
    mean, margin = (
        float(values.mean()),
        t_value(len(values) - 1) * (max(values.var(ddof=1), noise.mean()) / len(values)) ** 0.5,
    )
    return Estimate(mean, mean - float(margin), mean + float(margin))
