"""Correlations under many weightings at once."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from unskew.metrics.ranking import Codes, Floats

BLOCK_WEIGHTS = 1 << 24


def correlation(one: Floats, other: Floats, weights: Floats) -> Floats:
    """Pearson's r between the rows of two (series, items) tables, as (weightings, series). NaN if a row is constant."""
    one, other = (table - table.mean(axis=1, keepdims=True) for table in (one, other))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = [weights @ table.T / weights.sum(axis=1, keepdims=True) for table in (one, other)]
        cross, *squares = (
            weights @ table.T / weights.sum(axis=1, keepdims=True) for table in (one * other, one**2, other**2)
        )
        spreads = [square - mean**2 for square, mean in zip(squares, means, strict=True)]
        varied = (spreads[0] > 1e-12 * squares[0] + 1e-20) & (spreads[1] > 1e-12 * squares[1] + 1e-20)
        found = (cross - means[0] * means[1]) / np.sqrt(spreads[0] * spreads[1])
    return np.where(varied, found.clip(-1, 1), np.nan)


def fidelity(scores: Floats, baseline: Floats, codes: Codes, weightings: Iterable[Codes]) -> Floats:
    """Spearman's rho between two models' (prompts, images) scores inside each group, as (weightings, prompts).

    Groups count by their size. Moving whole groups up or down, which is what debiasing is for, leaves it at 1. A model
    that ties a group's images, as a collapsed one does, gets 0 there.
    """
    groups = [np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes) > 1)]
    ranks = [[np.array(list(map(_ranks, table[:, members]))) for table in (scores, baseline)] for members in groups]
    left, found = iter(weightings), []
    while block := list(islice(left, max(1, BLOCK_WEIGHTS // len(codes)))):
        weights, total, size = np.array(block), np.zeros((len(block), len(scores))), np.zeros((len(block), 1))
        for members, (new, old) in zip(groups, ranks, strict=True):
            own = weights[:, members].astype(np.float64)
            counted = own.sum(axis=1, keepdims=True) * ((own > 0).sum(axis=1, keepdims=True) > 1)
            total, size = total + counted * np.nan_to_num(correlation(new, old, own)), size + counted
        found.append(total / np.maximum(size, 1))
    return np.concatenate(found)


def _ranks(scores: Floats) -> Floats:
    """Ties share their mean rank, as in scipy.stats, whose import would take longer than a cached audit's scoring."""
    _, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[places])
