"""Resampled pools and shuffled labels, both by whole clusters. The draws are the same for every model."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from unskew.metrics.ranking import Codes, Floats, group_counts, in_parts, shares, skew_of

DRAWS = 200
RELABELLINGS = 199
MOST_GROUPS = 64
"""Past this, an attribute's groups get no figures of their own."""
THREADS, LEAST_THREADED = min(os.cpu_count() or 1, 4), 50_000
"""Threads gain only where each draw has this many places to fill, so that NumPy works long without the interpreter."""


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
    if scores.dtype != np.float32:
        return np.argsort(-scores, axis=1, kind="stable")
    # Integers that hold the score's order and then the column sort several times as fast as a stable sort.
    bits = (0 - scores).view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(scores.shape[1])
    keys.sort(axis=1)
    return np.asarray(keys & 0xFFFFFFFF)


def resample_skew(
    order: Codes, groupings: Sequence[tuple[Codes, Floats | None]], clusters: Codes, k: int, seed: int
) -> list[Floats]:
    """For each grouping: MaxSkew, NDKL and each group's skew, as (2 + groups, 1 + DRAWS, prompts).

    A grouping is its codes and its desired shares, or None for those of the pool. The pool is sorted once, into
    `order`, and then only reweighted. A resample keeps k's share of it.
    """

    def measure(weights: Codes) -> list[Floats]:
        top, found = weighted_top(order, weights, max(1, round(k * weights.mean()))), []
        for codes, desired in groupings:
            wanted = shares(codes, weights) if desired is None else desired
            found.append(skew_of(codes.take(top), wanted, by_group=len(wanted) <= MOST_GROUPS))
        return found

    draws, results = pool_weights(clusters, seed), list[list[Floats]]()
    with ThreadPoolExecutor(THREADS) as pool:
        while some := list(islice(draws, 4 * THREADS)):
            results += (pool.map if len(order) * k >= LEAST_THREADED else map)(measure, some)
    return [np.stack(own, axis=1) for own in zip(*results, strict=True)]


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
        counts = np.concatenate([group_counts(labels.take(part), len(wanted)) for part in in_parts(top)])
        return float(np.log((np.maximum(counts, 1) / wanted).max(axis=1)).mean())

    observed = mean_max_skew(codes) - 1e-12
    reached = sum(mean_max_skew(labels) >= observed for labels in relabellings(codes, clusters, RELABELLINGS, seed))
    return (1 + reached) / (1 + RELABELLINGS)
