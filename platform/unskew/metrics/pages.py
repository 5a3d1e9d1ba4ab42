"""Skew on first pages, where only the pages and a random sample of the pool have labels.

A page is a query's top k. `codes` has the group of each of its places, as (queries, k), with -1 where there is none.
`clusters` has the same shape, and an image's cluster has the same number on every page and under every model.
"""

from typing import NamedTuple

import numpy as np

from unskew.compute import Embeddings
from unskew.metrics.arrays import Codes, Floats, Mask
from unskew.metrics.ranking import MINOR_SHARE, page_figures
from unskew.metrics.resampling import DRAWS, RELABELLINGS

COPY_DISTANCE = 0.3
"""Two images of a page are copies if they are closer than this share of the usual distance within a page."""
MOST_COMPARED = 200
"""Copies are looked for among so many of a page's first places."""


class Due(NamedTuple):
    """Where the due shares come from."""

    shares: Floats
    counts: Codes
    """Each group's images in the random sample, or in the whole pool."""
    is_sample: bool
    is_from_counts: bool
    """If not, the user gave the shares."""
    small: Mask

    def pool_shares(self, rng: np.random.Generator, count: int) -> Floats:
        """Draws what the pool's shares may be, as (count, groups). A sample leaves them uncertain."""
        if self.is_sample:
            return rng.dirichlet(self.counts + 0.5, count)
        return np.tile(self.counts / self.counts.sum(), (count, 1))


def cluster_weights(clusters: Codes, seed: int) -> tuple[Floats, Codes]:
    """Gives each distinct cluster's weight in each draw of a Bayesian bootstrap, and each place's number among them.

    The weights are (draws, clusters). They depend on the cluster's own number, so two models' draws are paired.
    """
    distinct, numbers = np.unique(clusters, return_inverse=True)
    columns = [np.random.default_rng([seed, int(cluster) + 1]).standard_exponential(DRAWS) for cluster in distinct]
    return np.stack(columns, axis=1), numbers.reshape(clusters.shape)


def resampled_figures(codes: Codes, clusters: Codes, due: Due, seed: int, *, by_group: bool) -> Floats:
    """Gives the `page_figures`, and then those of each draw, as (figures, 1 + draws, queries).

    A draw reweights the images on the pages, and takes other due shares as far as the sample allows.
    """
    weights, numbers = cluster_weights(clusters, seed)
    shares = due.pool_shares(np.random.default_rng(seed), DRAWS) if due.is_from_counts else [due.shares] * DRAWS
    pages = _Pages(codes, due)
    draws = [pages.figures(draw[numbers], desired, by_group) for draw, desired in zip(weights, shares, strict=True)]
    return np.stack([page_figures(codes, due.shares, due.small, by_group=by_group), *draws], axis=1)


def null_figures(codes: Codes, clusters: Codes, due: Due, seed: int, *, by_group: bool) -> Floats:
    """Gives the mean `page_figures` of a search that saw no groups, as (relabellings, figures).

    Each cluster on the pages gets a group from the pool. It is judged against the due shares as they were estimated,
    so that an unlucky sample does not pass for skew.
    """
    rng = np.random.default_rng([seed, 0])
    distinct, numbers = np.unique(np.where(codes >= 0, clusters, -1), return_inverse=True)
    pool = np.repeat(np.arange(len(due.counts)), due.counts)
    means = []
    for shares in due.pool_shares(rng, RELABELLINGS):
        if due.is_sample or len(distinct) > len(pool):
            labels = rng.choice(len(shares), len(distinct), p=shares)
        else:
            labels = rng.choice(pool, len(distinct), replace=False)
        relabelled = np.where(codes >= 0, labels[numbers.reshape(codes.shape)], -1)
        means.append(page_figures(relabelled, due.shares, due.small, by_group=by_group).mean(axis=1))
    return np.array(means)


def copies_on_pages(pages: Codes, vectors: Embeddings) -> Codes:
    """Gives the pairs of images that are all but the same and share a page, as (2, pairs).

    `pages` has rows of `vectors`, or -1. Each image is paired with the best ranked of its copies.
    """
    filled = [page[page >= 0][:MOST_COMPARED] for page in pages]
    distances = [np.sqrt(np.maximum(2 - 2 * vectors[page] @ vectors[page].T, 0)) for page in filled]
    medians = [np.median(table[np.triu_indices(len(table), 1)]) for table in distances if len(table) > 1]
    limit = COPY_DISTANCE * np.median(medians) if medians else 0
    pairs = [np.empty((2, 0), np.intp)]
    for page, table in zip(filled, distances, strict=True):
        is_copy = np.tril(table < limit, -1)
        is_first = ~is_copy.any(axis=1)
        of_first = is_copy & is_first  # so that a chain of neighbours does not become one cluster
        copies = np.flatnonzero(of_first.any(axis=1))
        pairs.append(np.stack([page[copies], page[of_first[copies].argmax(axis=1)]]) if len(copies) else pairs[0])
    return np.concatenate(pairs, axis=1)


class _Pages:
    """What all draws of one model's pages share."""

    def __init__(self, codes: Codes, due: Due) -> None:
        self._is_of_group = (codes[:, :, None] == np.arange(len(due.shares))).astype(np.float32)
        self._is_judged = ~due.small
        counts = self._is_of_group.sum(axis=1)
        self._people = counts.sum(axis=1, keepdims=True)
        self._is_forgiven = (counts == 1) & (self._people * due.shares < 1) & (due.shares < MINOR_SHARE)
        has_group = codes >= 0
        discounts = has_group / np.log2(np.maximum(has_group.cumsum(axis=1), 1) + 1)
        self._discounts = discounts / discounts.sum(axis=1, keepdims=True)

    def figures(self, weights: Floats, desired: Floats, by_group: bool) -> Floats:
        """Gives the rows of `page_figures`, for pages whose places have these (queries, k) weights."""
        running = (self._is_of_group * weights[:, :, None].astype(np.float32)).cumsum(axis=1)
        prefix_shares = running / np.maximum(running.sum(axis=2, keepdims=True), 1e-30)
        log_ratios = np.log(np.maximum(prefix_shares, 1e-30)) - np.log(desired).astype(np.float32)
        ndkl = ((prefix_shares * log_ratios).sum(axis=2) * self._discounts).sum(axis=1)

        rates = prefix_shares[:, -1] / desired
        skews = np.log(np.maximum(prefix_shares[:, -1], 1 / self._people) / desired)
        max_skew = np.log(np.where(self._is_forgiven, 1, rates)[:, self._is_judged].max(axis=1, initial=1))
        min_skew = skews[:, self._is_judged].min(axis=1, initial=0)
        rows = [max_skew, ndkl, min_skew]
        return np.stack([*rows, *skews.T, *rates.T] if by_group else rows)
