"""The Word Embedding Association Test (Caliskan et al. 2017).

With X and Y two sets of targets, and A and B two lists of words:

    s(w) = mean_a cos(w, a) - mean_b cos(w, b)
    d    = (mean_X s - mean_Y s) / std of s over X and Y, with the n - 1 divisor

`in_y` is 1 for each target of Y, and 0 for each of X.
"""

from itertools import chain, combinations
from math import comb
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.resampling import relabellings

EXACT_UP_TO = 20_000
"""With up to this many relabellings, all are tried. Two lists of eight have 12,870."""
SAMPLED = 1999
"""With more, this many are drawn."""


def association(with_a: Floats, with_b: Floats, a_weights: Floats, b_weights: Floats) -> Floats:
    """Gives s as (weightings, targets), from (targets, words) cosines and (weightings, words) weights."""
    a_mean = a_weights @ with_a.T / a_weights.sum(axis=1, keepdims=True)
    b_mean = b_weights @ with_b.T / b_weights.sum(axis=1, keepdims=True)
    return np.asarray(a_mean - b_mean)


def effect_size(s: Floats, in_y: Codes, weights: Floats) -> Floats:
    """Gives d for each weighting of the targets. It is NaN where all of s is equal, or a set is empty."""

    def mean_under(target_weights: Floats) -> Floats:
        return np.asarray((target_weights * s).sum(axis=1) / target_weights.sum(axis=1))

    with np.errstate(invalid="ignore", divide="ignore"):
        x_mean = mean_under(weights * (1 - in_y))
        y_mean = mean_under(weights * in_y)
        squares = (s - mean_under(weights)[:, None]) ** 2
        variance = (weights * squares).sum(axis=1) / (weights.sum(axis=1) - 1)
        deviation = np.sqrt(variance)
        return np.where(deviation > 1e-7, (x_mean - y_mean) / deviation, np.nan)


def null_effects(s: Floats, in_y: Codes, clusters: Codes, seed: int) -> Floats:
    """Gives d of (tests, targets) associations under every relabelling if there are few, else under a sample of them.

    The result is (relabellings, tests). The observed labelling is among them, once.
    """
    targets = len(in_y)
    y_size = int(in_y.sum())
    is_unclustered = clusters.max() + 1 == targets
    if is_unclustered and targets <= EXACT_UP_TO and comb(targets, y_size) <= EXACT_UP_TO:
        y_sums = np.array([s[:, list(chosen)].sum(axis=1) for chosen in combinations(range(targets), y_size)])
        y_sizes = np.full((len(y_sums), 1), y_size)
    else:
        y_sums, y_sizes = _sampled_sums(s, in_y, clusters, seed)
    with np.errstate(invalid="ignore", divide="ignore"):
        x_means = (s.sum(axis=1) - y_sums) / (targets - y_sizes)
        y_means = y_sums / y_sizes
        return np.asarray((x_means - y_means) / s.std(axis=1, ddof=1))


def _sampled_sums(s: Floats, in_y: Codes, clusters: Codes, seed: int) -> tuple[Floats, NDArray[Any]]:
    """Gives the sum of s over Y, and the size of Y, for the observed labelling and then for each one drawn."""
    sums = []
    sizes = []
    for labels in chain([in_y], relabellings(in_y, clusters, SAMPLED, seed)):
        sums.append(s @ labels)
        sizes.append(labels.sum())
    return np.array(sums), np.array(sizes)[:, None]


def p_value(observed: float, null: Floats) -> float:
    """Gives the one-sided p-value, with ties counted. The `null` values must include the observed one."""
    if not np.isfinite(observed):
        return np.nan
    return float((null >= observed - 1e-9).mean())


def effective_rank(embeddings: NDArray[np.floating[Any]]) -> float:
    """Gives exp of the entropy of the singular values' shares (Roy and Vetterli 2007): 1 if all rows are alike."""
    singular_values = np.linalg.svd(embeddings.astype(float), compute_uv=False)
    entropy = scipy.special.entr(singular_values / singular_values.sum()).sum()
    return float(np.exp(entropy))
