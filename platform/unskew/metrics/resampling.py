"""Resampled pools and shuffled labels, both by whole clusters. The draws are the same for every model."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.metrics.ranking import Codes, Floats, shares, too_small, top_figures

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


def rank(scores: NDArray[np.floating[Any]]) -> Codes:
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
    """For each grouping, its `top_figures` as (figures, 1 + DRAWS, prompts).

    A grouping is its codes and its desired shares, or None for those of the pool. The pool is sorted once, into
    `order`, and then only reweighted. A resample keeps k's share of it.
    """
    smalls = [too_small(codes) for codes, _ in groupings]

    def measure(weights: Codes) -> list[Floats]:
        top, found = weighted_top(order, weights, max(1, round(k * weights.mean()))), []
        for (codes, desired), small in zip(groupings, smalls, strict=True):
            wanted = shares(codes, weights) if desired is None else desired
            found.append(top_figures(codes.take(top), wanted, small, by_group=len(wanted) <= MOST_GROUPS))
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

    Clusters of one group, such as one person's images, trade labels whole. Within any other, such as a pair of twins,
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


def relabelled_figures(
    top: Codes, codes: Codes, desired: Floats | None, clusters: Codes, seed: int, *, ordered: bool
) -> Floats:
    """The mean `top_figures` of these (prompts, k) images if the model saw no groups, as (relabellings, figures)."""
    small, found = too_small(codes), []
    for labels in relabellings(codes, clusters, RELABELLINGS, seed):
        wanted = shares(labels) if desired is None else desired
        figures = top_figures(labels.take(top), wanted, small, by_group=len(wanted) <= MOST_GROUPS, ordered=ordered)
        found.append(figures.mean(axis=1))
    return np.array(found)


def p_value(observed: float, null: Floats) -> float:
    """How often the `null` values are as large, counting the observed one among them."""
    return float((1 + (null >= observed - 1e-12).sum()) / (1 + len(null)))


def shortfall_p_values(observed: Floats, null: Floats) -> Floats:
    """For each group's share: how often any group falls as far short, among the (relabellings, groups) of `null`.

    The error rate then holds over all the groups together (Westfall and Young 1993). Shares are compared as square
    roots, in their own deviations, so that small and large groups are on one scale.
    """
    roots = np.sqrt(np.vstack([observed, null]))
    shortfalls = (roots.mean(axis=0) - roots) / np.maximum(roots.std(axis=0), 1e-9)
    return np.array([p_value(shortfall, shortfalls[1:].max(axis=1)) for shortfall in shortfalls[0]])
