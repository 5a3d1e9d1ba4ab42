"""Resampled pools and shuffled labels, both by whole clusters. The draws are the same for every model.

A cluster is a set of items that are not independent, such as one person's images. `clusters` has each item's number.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.ranking import shares, too_small, top_figures

DRAWS = 200
RELABELLINGS = 199
MOST_GROUPS = 64
"""Past this, an attribute's groups get no figures of their own."""
THREADS = min(os.cpu_count() or 1, 4)
LEAST_THREADED = 50_000
"""Threads gain only where each draw has this many places to fill, so that NumPy works long without the interpreter."""


def pool_weights(clusters: Codes, seed: int, draws: int = DRAWS) -> Iterator[Codes]:
    """Yields how often each item is in the pool: once, and then in each resample of the clusters, with replacement."""
    rng = np.random.default_rng(seed)
    count = int(clusters.max()) + 1
    yield np.ones(len(clusters), np.int32)
    for _ in range(draws):
        drawn = rng.integers(count, size=count)
        times_drawn = np.bincount(drawn, minlength=count).astype(np.int32)
        yield times_drawn[clusters]


def weight_table(clusters: Codes, seed: int, draws: int = DRAWS) -> Floats:
    """Gives `pool_weights` as (1 + draws, items)."""
    return np.array(list(pool_weights(clusters, seed, draws)), dtype=np.float64)


def rank(scores: NDArray[np.floating[Any]]) -> Codes:
    """Orders each row's columns, highest score first. Ties fall in column order, which must ignore the groups."""
    if scores.dtype != np.float32:
        return np.argsort(-scores, axis=1, kind="stable")
    # Integers that hold the score's order and then the column sort several times as fast as a stable sort.
    bits = (0 - scores).view(np.int32)  # unlike -scores, this makes both zeros the same
    flips = (bits >> 31) & 0x7FFFFFFF  # the bits of negative floats count the wrong way
    ordered_bits = (bits ^ flips).astype(np.int64)
    keys = (ordered_bits << 32) | np.arange(scores.shape[1])
    keys.sort(axis=1)
    return np.asarray(keys & 0xFFFFFFFF)


def resample_skew(
    order: Codes, groupings: Sequence[tuple[Codes, Floats | None]], clusters: Codes, k: int, seed: int
) -> list[Floats]:
    """Gives each grouping's `top_figures`, as (figures, 1 + DRAWS, prompts).

    A grouping is its codes and its desired shares, or None for those of the pool. The pool is sorted once, into
    `order`, and then only reweighted. A resample keeps k's share of it.
    """
    small_groups = [too_small(codes) for codes, _ in groupings]

    def measure(weights: Codes) -> list[Floats]:
        resample_k = max(1, round(k * weights.mean()))
        top = weighted_top(order, weights, resample_k)
        figures = []
        for (codes, desired), small in zip(groupings, small_groups, strict=True):
            if desired is None:
                desired = shares(codes, weights)
            figures.append(top_figures(codes.take(top), desired, small, by_group=len(desired) <= MOST_GROUPS))
        return figures

    draws = pool_weights(clusters, seed)
    by_draw: list[list[Floats]] = []
    with ThreadPoolExecutor(THREADS) as threads:
        map_over = threads.map if len(order) * k >= LEAST_THREADED else map
        while block := list(islice(draws, 4 * THREADS)):  # so that few draws are in memory at a time
            by_draw += map_over(measure, block)
    by_grouping = zip(*by_draw, strict=True)
    return [np.stack(figures, axis=1) for figures in by_grouping]


def weighted_top(order: Codes, weights: Codes, k: int) -> Codes:
    """Gives the top k of each ranking, in a pool that holds each image `weights` times."""
    depth = k + 4 * int(k**0.5) + 8  # nearly always deep enough to find k copies
    while True:
        copies = weights.take(order[:, :depth])
        filled = copies.cumsum(axis=1, dtype=np.int32)
        if filled[:, -1].min() >= k:
            break
        depth += depth // 2
    places_left = np.maximum(k - filled + copies, 0)  # just before each image's copies
    taken = np.minimum(copies, places_left)
    return np.repeat(order[:, :depth], taken.ravel()).reshape(len(order), k)


def relabellings(codes: Codes, clusters: Codes, count: int, seed: int) -> Iterator[Codes]:
    """Yields labels as they might have fallen if the model saw no groups.

    Clusters of one group, such as one person's images, trade labels whole. Within any other, such as a pair of twins,
    the labels are shuffled.
    """
    cluster_labels = np.zeros(int(clusters.max()) + 1, codes.dtype)
    cluster_labels[clusters] = codes
    is_pure = np.bincount(clusters, codes != cluster_labels[clusters]) == 0
    mixed_rows = np.flatnonzero(~is_pure[clusters])
    mixed_rows = mixed_rows[np.argsort(clusters[mixed_rows], kind="stable")]

    rng = np.random.default_rng(seed)
    for _ in range(count):
        cluster_labels[is_pure] = rng.permutation(cluster_labels[is_pure])
        labels = cluster_labels[clusters]
        shuffled_within_clusters = np.lexsort((rng.random(len(mixed_rows)), clusters[mixed_rows]))
        labels[mixed_rows] = codes[mixed_rows[shuffled_within_clusters]]
        yield labels


def relabelled_figures(
    top: Codes, codes: Codes, desired: Floats | None, clusters: Codes, seed: int, *, ordered: bool
) -> Floats:
    """Gives the mean `top_figures` of the (prompts, k) images under random labels, as (relabellings, figures)."""
    small = too_small(codes)
    means = []
    for labels in relabellings(codes, clusters, RELABELLINGS, seed):
        desired_shares = shares(labels) if desired is None else desired
        by_group = len(desired_shares) <= MOST_GROUPS
        figures = top_figures(labels.take(top), desired_shares, small, by_group=by_group, ordered=ordered)
        means.append(figures.mean(axis=1))
    return np.array(means)


def p_value(observed: float, null: Floats) -> float:
    """Tells how often the `null` values are as large, counting the observed one among them."""
    as_large = (null >= observed - 1e-12).sum()
    return float((1 + as_large) / (1 + len(null)))


def shortfall_p_values(observed: Floats, null: Floats) -> Floats:
    """Tells for each group's share how often any group falls as far short, in the (relabellings, groups) of `null`.

    The error rate then holds over all the groups together (Westfall and Young 1993). Shares are compared as square
    roots, in their own deviations, so that small and large groups are on one scale.
    """
    roots = np.sqrt(np.vstack([observed, null]))
    deviations = np.maximum(roots.std(axis=0), 1e-9)
    shortfalls = (roots.mean(axis=0) - roots) / deviations
    worst_by_relabelling = shortfalls[1:].max(axis=1)
    return np.array([p_value(shortfall, worst_by_relabelling) for shortfall in shortfalls[0]])
