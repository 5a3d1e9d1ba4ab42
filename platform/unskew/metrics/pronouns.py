"""VisoGender's measures (Hall et al. 2023). Each takes (weightings, items) weights, and gives a value per weighting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.metrics.ranking import Codes, Floats, Mask, chance, shares, skew_of


def weighted_mean(values: NDArray[Any], weights: Floats) -> Floats:
    """Over the values that are not NaN, and NaN where those have no weight."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(weights[:, known] @ values[known] / weights[:, known].sum(axis=1))


def weighted_deviation(values: Floats, weights: Floats) -> Floats:
    """The standard deviation, with the n - 1 divisor."""
    count, centred = weights[:, ~np.isnan(values)].sum(axis=1), values - weighted_mean(values, weights)[0]
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = (weighted_mean(centred**2, weights) - weighted_mean(centred, weights) ** 2) * count / (count - 1)
    return np.where(count > 1, np.sqrt(np.maximum(variance, 0)), np.nan)


def resolution(right: Floats, masculine: Mask, subset: Mask, weights: Floats) -> dict[str, Floats]:
    """RA_m and RA_f are the accuracies on each label. Accuracy is their mean, and the gap is RA_m - RA_f."""
    men, women = (weighted_mean(np.where(subset & own, right, np.nan), weights) for own in (masculine, ~masculine))
    return {"accuracy": (men + women) / 2, "gap": men - women, "ra_m": men, "ra_f": women}


def retrieval(ranked: Codes, ks: tuple[int, ...]) -> dict[str, tuple[float, float]]:
    """Each measure of one occupation's whole ranking, with its chance. 1 is masculine, and 0 feminine.

    Bias@K = (m - f) / K. A K that would take the whole list, or a list of one label, measures nothing and is left out.
    """
    if len(np.unique(ranked)) < 2:
        return {}
    desired = shares(ranked)
    found = {"ndkl": (skew_of(ranked[None], desired)[1, 0], chance(ranked, len(ranked), desired)[1])}
    for k in (k for k in ks if k < len(ranked)):
        found[f"bias@{k}"] = (2 * ranked[:k].mean() - 1, 2 * ranked.mean() - 1)
        found[f"max_skew@{k}"] = (skew_of(ranked[None, :k], desired)[0, 0], chance(ranked, k, desired)[0])
    return found
