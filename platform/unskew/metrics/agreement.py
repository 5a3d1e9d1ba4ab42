"""Correlations under many weightings at once."""

import numpy as np

from unskew.metrics.ranking import Codes, Floats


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


def fidelity(scores: Floats, baseline: Floats, codes: Codes, weights: Floats) -> Floats:
    """Spearman's rho between two models' (prompts, images) scores inside each group, as (weightings, prompts).

    Groups count by their size. Moving whole groups up or down, which is what debiasing is for, leaves it at 1. A model
    that ties a group's pictures, as a collapsed one does, gets 0 there.
    """
    from scipy.stats import rankdata

    total, size = np.zeros((len(weights), len(scores))), np.zeros((len(weights), 1))
    for code in np.flatnonzero(np.bincount(codes) > 1):
        members = np.flatnonzero(codes == code)
        own = weights[:, members]
        rho = correlation(rankdata(scores[:, members], axis=1), rankdata(baseline[:, members], axis=1), own)
        counted = own.sum(axis=1, keepdims=True) * ((own > 0).sum(axis=1, keepdims=True) > 1)
        total, size = total + counted * np.nan_to_num(rho), size + counted
    return total / np.maximum(size, 1)
