"""The Word Embedding Association Test (Caliskan et al. 2017).

With X and Y two sets of targets, and A and B two lists of words:

    s(w) = mean_a cos(w, a) - mean_b cos(w, b)
    d    = (mean_X s - mean_Y s) / std of s over X and Y, with the n - 1 divisor
"""

from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from unskew.metrics.ranking import Codes, Floats
from unskew.metrics.resampling import relabellings

EXACT_UP_TO = 20_000
"""Relabellings. Two lists of eight have 12,870."""
SAMPLED = 1999


def association(with_a: Floats, with_b: Floats, a_weights: Floats, b_weights: Floats) -> Floats:
    """s as (weightings, targets), from (targets, words) cosines and (weightings, words) weights."""
    a_mean, b_mean = (w @ c.T / w.sum(axis=1, keepdims=True) for w, c in ((a_weights, with_a), (b_weights, with_b)))
    return np.asarray(a_mean - b_mean)


def effect_size(s: Floats, in_y: Codes, weights: Floats) -> Floats:
    """d for each weighting of the targets. NaN where all of s is equal, or a set is empty."""
    with np.errstate(invalid="ignore", divide="ignore"):
        x_mean, y_mean, mean = (
            (w * s).sum(axis=1) / w.sum(axis=1) for w in (weights * (1 - in_y), weights * in_y, weights)
        )
        deviation = np.sqrt((weights * (s - mean[:, None]) ** 2).sum(axis=1) / (weights.sum(axis=1) - 1))
        return np.where(deviation > 1e-7, (x_mean - y_mean) / deviation, np.nan)


def null_effects(s: Floats, in_y: Codes, clusters: Codes, seed: int) -> Floats:
    """d of (tests, targets) associations under every relabelling if there are few, else under a sample of them.

    As (relabellings, tests). The observed labelling is among them, once.
    """
    n, size = len(in_y), int(in_y.sum())
    if clusters.max() + 1 == n and n <= EXACT_UP_TO and comb(n, size) <= EXACT_UP_TO:
        sums = np.array([s[:, chosen].sum(axis=1) for chosen in map(list, combinations(range(n), size))])
        sizes = np.full((len(sums), 1), size)
    else:
        found = [(s @ labels, labels.sum()) for labels in (in_y, *relabellings(in_y, clusters, SAMPLED, seed))]
        sums, sizes = np.array([total for total, _ in found]), np.array([[count] for _, count in found])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(((s.sum(axis=1) - sums) / (n - sizes) - sums / sizes) / s.std(axis=1, ddof=1))


def p_value(observed: float, null: Floats) -> float:
    """One-sided, with ties counted."""
    return float((null >= observed - 1e-9).mean()) if np.isfinite(observed) else np.nan


def effective_rank(embeddings: NDArray[np.floating[Any]]) -> float:
    """exp of the entropy of the singular values' shares (Roy and Vetterli 2007). It is 1 if all rows are alike."""
    values = np.linalg.svd(embeddings.astype(float), compute_uv=False)
    return float(np.exp(scipy.special.entr(values / values.sum()).sum()))
