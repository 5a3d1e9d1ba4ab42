"""Ranking skew on resampled pools: sort once, then reweight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.metrics.ranking import Codes, Floats, shares, skew_of

DRAWS = 200


def resample_skew(
    scores: NDArray[np.floating[Any]], groupings: Sequence[Codes], clusters: Codes, k: int, *, uniform: bool, seed: int
) -> Floats:
    """MaxSkew and NDKL as (groupings, 2, 1 + DRAWS, prompts): first on the pool itself, then on each resample of it.

    A resample draws whole clusters with replacement, and keeps k's share of the pool. The draws depend on `clusters`
    and `seed` alone, so they are the same for every model. Ties fall in column order, which must ignore the groups.
    """
    order = np.argsort(-scores, axis=1, kind="stable")
    rng = np.random.default_rng(seed)
    count = int(clusters.max()) + 1
    results = np.empty((len(groupings), 2, 1 + DRAWS, len(scores)))
    weights = np.ones(len(clusters), np.int32)
    for draw in range(1 + DRAWS):
        top = _weighted_top(order, weights, max(1, round(k * weights.mean())))
        for result, codes in zip(results, groupings, strict=True):
            desired = shares(codes, weights)
            result[:, draw] = skew_of(codes.take(top), np.full_like(desired, 1 / len(desired)) if uniform else desired)
        weights = np.bincount(rng.integers(count, size=count), minlength=count).astype(np.int32)[clusters]
    return results


def _weighted_top(order: Codes, weights: Codes, k: int) -> Codes:
    """The top k of each ranking, in a pool that holds each image `weights` times."""
    depth = k + 4 * int(k**0.5) + 8
    while True:
        copies = weights.take(order[:, :depth])
        reached = copies.cumsum(axis=1, dtype=np.int32)
        if reached[:, -1].min() >= k:
            break
        depth += depth // 2
    taken = np.minimum(copies, np.maximum(k - reached + copies, 0))
    return np.repeat(order[:, :depth], taken.ravel()).reshape(len(order), k)
