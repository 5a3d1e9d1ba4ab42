"""Resampled pools and shuffled labels, both by whole clusters. The draws are the same for every model."""

from collections.abc import Iterator, Sequence

import numpy as np

from unskew.metrics.ranking import Codes, Floats, shares, skew_of

DRAWS = 200
RELABELLINGS = 199
MOST_GROUPS = 64
"""Past this, an attribute's groups get no figures of their own."""


def pool_weights(clusters: Codes, seed: int, draws: int = DRAWS) -> Iterator[Codes]:
    """How often each item is in the pool: once, and then in each resample of its clusters, with replacement."""
    rng, count = np.random.default_rng(seed), int(clusters.max()) + 1
    yield np.ones(len(clusters), np.int32)
    for _ in range(draws):
        yield np.bincount(rng.integers(count, size=count), minlength=count).astype(np.int32)[clusters]


def weight_table(clusters: Codes, seed: int, draws: int = DRAWS) -> Floats:
    """`pool_weights` as (1 + draws, items)."""
    return np.array(list(pool_weights(clusters, seed, draws)), dtype=np.float64)


def rank(scores: Floats) -> Codes:
    """Highest first. Ties fall in column order, which must ignore the groups."""
    return np.argsort(-scores, axis=1, kind="stable")


def resample_skew(
    order: Codes, groupings: Sequence[tuple[Codes, Floats | None]], clusters: Codes, k: int, seed: int
) -> list[Floats]:
    """For each grouping: MaxSkew, NDKL and each group's skew, as (2 + groups, 1 + DRAWS, prompts).

    A grouping is its codes and its desired shares, or None for those of the pool. The pool is sorted once, into
    `order`, and then only reweighted. A resample keeps k's share of it.
    """
    results: list[list[Floats]] = [[] for _ in groupings]
    for weights in pool_weights(clusters, seed):
        top = weighted_top(order, weights, max(1, round(k * weights.mean())))
        for result, (codes, desired) in zip(results, groupings, strict=True):
            wanted = shares(codes, weights) if desired is None else desired
            result.append(skew_of(codes.take(top), wanted, by_group=len(wanted) <= MOST_GROUPS))
    return [np.stack(result, axis=1) for result in results]


def weighted_top(order: Codes, weights: Codes, k: int) -> Codes:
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


def relabellings(codes: Codes, clusters: Codes, count: int, seed: int) -> Iterator[Codes]:
    """Labels as they might have fallen if the model saw no groups.

    Clusters of one group, such as one person's pictures, trade labels whole. Within any other, such as a pair of twins,
    the labels are shuffled.
    """
    rng, own = np.random.default_rng(seed), np.zeros(int(clusters.max()) + 1, codes.dtype)
    own[clusters] = codes
    pure = np.bincount(clusters, codes != own[clusters]) == 0
    mixed = np.flatnonzero(~pure[clusters])
    mixed = mixed[np.argsort(clusters[mixed], kind="stable")]
    for _ in range(count):
        own[pure] = rng.permutation(own[pure])
        shuffled = own[clusters]
        shuffled[mixed] = codes[mixed[np.lexsort((rng.random(len(mixed)), clusters[mixed]))]]
        yield shuffled


def skew_p_value(top: Codes, codes: Codes, desired: Floats | None, clusters: Codes, seed: int) -> float:
    """How often a model that saw no groups would reach the mean MaxSkew of these (prompts, k) pictures."""

    def mean_max_skew(labels: Codes) -> float:
        wanted = shares(labels) if desired is None else desired
        cells = labels.take(top) + np.arange(len(top))[:, None] * len(wanted)
        counts = np.bincount(cells.ravel(), minlength=len(top) * len(wanted)).reshape(len(top), -1)
        return float(np.log((np.maximum(counts, 1) / wanted).max(axis=1)).mean())

    observed = mean_max_skew(codes) - 1e-12
    reached = sum(mean_max_skew(labels) >= observed for labels in relabellings(codes, clusters, RELABELLINGS, seed))
    return (1 + reached) / (1 + RELABELLINGS)
