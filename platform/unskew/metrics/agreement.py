"""Correlations under many weightings at once. A weighting says how often each item is in one resample."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.metrics.arrays import Codes, Floats

BLOCK_WEIGHTS = 1 << 24
"""At most about this many weights are held in memory at a time."""


def correlation(one: Floats, other: Floats, weights: Floats) -> Floats:
    """Gives Pearson's r between the rows of two (series, items) tables, as (weightings, series).

    It is NaN where either row is constant.
    """
    x = one - one.mean(axis=1, keepdims=True)  # centred, so that the differences below lose little precision
    y = other - other.mean(axis=1, keepdims=True)
    total_weights = weights.sum(axis=1, keepdims=True)

    def mean(table: Floats) -> Floats:
        return np.asarray(weights @ table.T / total_weights)

    with np.errstate(invalid="ignore", divide="ignore"):
        x_mean = mean(x)
        y_mean = mean(y)
        x_square = mean(x**2)
        y_square = mean(y**2)
        x_variance = x_square - x_mean**2
        y_variance = y_square - y_mean**2
        covariance = mean(x * y) - x_mean * y_mean
        r = covariance / np.sqrt(x_variance * y_variance)
        x_varies = x_variance > 1e-12 * x_square + 1e-20
        y_varies = y_variance > 1e-12 * y_square + 1e-20
    return np.where(x_varies & y_varies, r.clip(-1, 1), np.nan)


class _RankedGroup(NamedTuple):
    members: NDArray[np.intp]
    ranks: Floats
    """Each member's rank within the group, as (prompts, members)."""
    baseline_ranks: Floats


def fidelity(scores: Floats, baseline: Floats, codes: Codes, weightings: Iterable[Codes]) -> Floats:
    """Gives Spearman's rho between two models' (prompts, images) scores inside each group, as (weightings, prompts).

    Groups count by their size. Moving whole groups up or down, which is what debiasing is for, leaves it at 1. A model
    that ties a group's images, as a collapsed one does, gets 0 there.
    """
    groups = []
    for code in np.flatnonzero(np.bincount(codes) > 1):
        members = np.flatnonzero(codes == code)
        groups.append(_RankedGroup(members, _ranks(scores[:, members]), _ranks(baseline[:, members])))

    remaining = iter(weightings)
    block_size = max(1, BLOCK_WEIGHTS // len(codes))
    results = []
    while block := list(islice(remaining, block_size)):
        results.append(_mean_over_groups(groups, np.array(block), len(scores)))
    return np.concatenate(results)


def _mean_over_groups(groups: Iterable[_RankedGroup], weights: Codes, prompts: int) -> Floats:
    total = np.zeros((len(weights), prompts))
    total_size = np.zeros((len(weights), 1))
    for group in groups:
        member_weights = weights[:, group.members].astype(np.float64)
        has_two_images = (member_weights > 0).sum(axis=1, keepdims=True) > 1
        size = np.where(has_two_images, member_weights.sum(axis=1, keepdims=True), 0)
        rho = np.nan_to_num(correlation(group.ranks, group.baseline_ranks, member_weights))
        total += size * rho
        total_size += size
    return np.asarray(total / np.maximum(total_size, 1))


def _ranks(table: Floats) -> Floats:
    """Ranks each row. Ties share their mean rank, as in scipy.stats, whose import would outlast a cached audit."""
    rows = []
    for scores in table:
        _, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
        mean_ranks = counts.cumsum() - (counts - 1) / 2
        rows.append(mean_ranks[places])
    return np.array(rows)
