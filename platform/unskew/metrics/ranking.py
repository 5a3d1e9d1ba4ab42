"""Skew at the top of a ranking (Geyik et al. 2019; Berg et al. 2022).

With p_i(g) the share of group g in the top i, and q(g) its desired share:

    MaxSkew@k = max over g of ln(p_k(g) / q(g)), where an absent group counts as 1/k
    NDKL@k    = sum_i w_i KL(p_i || q) / sum_i w_i, for i from 1 to k and w_i = 1 / log2(i + 1)

Groups are numbered from 0, and those numbers are their codes. `codes` has one for each image of the pool, `ranked` has
those of each ranking's best images, as (rankings, k), and `desired` is q.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unskew.errors import InputError
from unskew.metrics.arrays import Codes, Floats, Mask

CHANCE_RANKINGS = 2000
CHANCE_BLOCK = 100
PART_CELLS = 1 << 19
"""A table of rankings is worked on in parts of about this many cells."""
FEW_GROUPS = 8
"""Up to this many groups, counting bits for each in turn is quicker than one bincount."""
SMALL_COUNT = 20
SMALL_SHARE = 0.01
"""A group is too small to judge if it is below both of these."""
MOST_IN_SMALL_GROUPS = 0.1
MINOR_SHARE = 0.1
"""A group is minor if its desired share is below this."""


class Row(IntEnum):
    """These are the rows of `top_figures`. `skew_of` gives the first two."""

    MAX_SKEW = 0
    NDKL = 1
    MIN_SKEW = 2
    FIRST_GROUP = 3


def cutoff(k: int | None, pool: int) -> int:
    """Checks k against the number of images in the pool. It defaults to a tenth of them."""
    if k is None:
        k = max(1, round(pool / 10))
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k should be a whole number of 1 or more, not {k!r}")
    if k >= pool:
        raise InputError(f"k = {k} is too large for {pool} images; it must be smaller, and a tenth is usual")
    return int(k)


def encode_groups(groups: ArrayLike) -> tuple[NDArray[Any], Codes]:
    """Gives the sorted group names, and each item's index among them, in a type narrow enough for a radix sort."""
    names, codes = np.unique(np.asarray(groups), return_inverse=True)
    return names, codes.astype(np.min_scalar_type(len(names)))


def shares(codes: Codes, weights: Codes | None = None) -> Floats:
    """Gives each group's share of a pool that holds each image once, or `weights` times."""
    counts = np.bincount(codes, weights).astype(np.float64)
    return np.asarray(counts / counts.sum())


def too_small(codes: Codes, stands_for: float = 1) -> Mask:
    """Marks the groups, such as a misspelt label, so small that a single image of theirs would decide a maximum.

    Where such groups make up much of the pool, they are what is being measured, and none is set aside.
    If the `codes` are a sample, each `stands_for` so many images of the pool.
    """
    counts = np.bincount(codes)
    is_small = (counts * stands_for < SMALL_COUNT) & (counts < SMALL_SHARE * len(codes))
    are_few = counts[is_small].sum() <= MOST_IN_SMALL_GROUPS * len(codes)
    return np.asarray(is_small & are_few)


def equal_shares(codes: Codes) -> Floats:
    """Gives every group the same desired share.

    A group that is too small to judge keeps its share of the pool, so that a stray label takes none from the others.
    """
    is_small = too_small(codes)
    pool_shares = shares(codes)
    equal_share = pool_shares[~is_small].sum() / (~is_small).sum()
    return np.where(is_small, pool_shares, equal_share)


def group_counts(ranked: Codes, groups: int) -> Codes:
    """Counts each group in each ranking, as (rankings, groups)."""
    if groups <= FEW_GROUPS:
        bits_by_group = np.stack([np.packbits(ranked == group, axis=1) for group in range(groups)], axis=1)
        return np.asarray(np.bitwise_count(bits_by_group).sum(axis=2, dtype=np.intp))
    row_starts = np.arange(len(ranked))[:, None] * groups
    cells = (ranked + row_starts).ravel()  # places in the flattened result, so that one bincount fills it
    return np.bincount(cells, minlength=len(ranked) * groups).reshape(len(ranked), -1)


def group_skews(counts: Codes, desired: Floats) -> Floats:
    """Gives ln(p_k(g) / q(g)), as (rankings, groups). It is NaN for a group whose desired share is 0."""
    k = counts[0].sum()
    top_shares = np.maximum(counts, 1) / k
    return np.where(desired > 0, np.log(top_shares) - _log_or_zero(desired), np.nan)


def excesses(counts: Codes, desired: Floats) -> Floats:
    """Gives each group's count in a top k over its expected count, as (rankings, groups).

    A minor group's expected count may be below 1. Its first image is then no excess, or that would hide all other skew.
    """
    people = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    expected = people * np.where(desired > 0, desired, np.nan)
    is_forgiven = (counts == 1) & (expected < 1) & (desired < MINOR_SHARE)
    return np.where(is_forgiven, 1, counts / expected)


def skew_of(ranked: Codes, desired: Floats) -> Floats:
    """Gives MaxSkew and NDKL just as they are defined above, as (2, rankings)."""
    if len(parts := _in_parts(ranked)) > 1:
        return np.concatenate([skew_of(part, desired) for part in parts], axis=1)
    counts = group_counts(ranked, len(desired))
    max_skew = np.nanmax(group_skews(counts, desired), axis=1)
    return np.stack([max_skew, _ndkl(ranked, counts, desired)])


def top_figures(ranked: Codes, desired: Floats, small: Mask, *, by_group: bool, ordered: bool = True) -> Floats:
    """Gives each ranking's MaxSkew, NDKL and MinSkew, as (figures, rankings). The `small` groups decide no extreme.

    `by_group` adds a row for each group's skew, and then one for each group's count over its expected count. Those are
    NaN for a group that the pool lacks. Unless the rankings are `ordered`, NDKL is not worked out, and is NaN.
    """
    if len(parts := _in_parts(ranked)) > 1:
        by_part = [top_figures(part, desired, small, by_group=by_group, ordered=ordered) for part in parts]
        return np.concatenate(by_part, axis=1)
    rankings, k = ranked.shape
    counts = group_counts(ranked, len(desired))
    skews = group_skews(counts, desired)
    is_judged = ~small & (desired > 0)

    max_skew = np.log(excesses(counts, desired)[:, is_judged].max(axis=1, initial=1))
    ndkl = _ndkl(ranked, counts, desired) if ordered else np.full(rankings, np.nan)
    min_skew = skews[:, is_judged].min(axis=1, initial=0)
    rows = [max_skew, ndkl, min_skew]
    if by_group:
        expected = np.where(desired > 0, k * desired, np.nan)
        rows += [*skews.T, *(counts / expected).T]
    return np.stack(rows)


def page_figures(top_codes: Codes, desired: Floats, small: Mask, *, by_group: bool) -> Floats:
    """Gives `top_figures` of each ranking without its places of code -1, which are empty or have no group.

    The later images move up. A ranking with no other place has NaN for every figure.
    """
    has_group = top_codes >= 0
    people = has_group.sum(axis=1)
    figure_count = Row.FIRST_GROUP + (2 * len(desired) if by_group else 0)
    figures = np.full((figure_count, len(top_codes)), np.nan)
    for length in np.unique(people[people > 0]):
        rows = people == length
        ranked = top_codes[rows][has_group[rows]].reshape(-1, length)
        figures[:, rows] = top_figures(ranked, desired, small, by_group=by_group)
    return figures


def random_tops(codes: Codes, k: int) -> Iterator[Codes]:
    """Yields the groups at the top of random rankings of this pool, as blocks of (rankings, k)."""
    rng = np.random.default_rng(0)
    pool = np.sort(codes)  # so that the order of the images changes nothing
    for _ in range(CHANCE_RANKINGS // CHANCE_BLOCK):
        yield np.stack([rng.choice(pool, k, replace=False) for _ in range(CHANCE_BLOCK)])


def chance(codes: Codes, k: int, desired: Floats) -> Floats:
    """Gives the mean of `skew_of` over random rankings of this pool."""
    block_means = [skew_of(tops, desired).mean(axis=1) for tops in random_tops(codes, k)]
    return np.asarray(np.mean(block_means, axis=0))


def _ndkl(ranked: Codes, counts: Codes, desired: Floats) -> Floats:
    """Works out NDKL as one weighted sum over the items, which costs the same for any number of groups.

    With c the group counts of the top i, i * KL = sum_g c ln(c / q) - i ln i. The item that brings its group's count to
    r adds r ln r - (r - 1) ln(r - 1) - ln q to that sum, at its own place and all later ones.
    """
    rankings, k = ranked.shape
    terms = _ndkl_terms(k)

    # With each ranking's places sorted by group, an item's r - 1 is its distance from the start of its group.
    places_by_group = np.argsort(ranked, axis=1, kind="stable")
    group_starts = counts.cumsum(axis=1) - counts
    earlier_in_group = np.arange(k) - np.repeat(group_starts, counts.ravel()).reshape(rankings, k)

    count_part = np.einsum("ij,ij->i", terms.growth.take(earlier_in_group), terms.weight.take(places_by_group))
    desired_part = np.einsum("ij,j->i", _log_or_zero(desired).take(ranked), terms.weight)
    return np.asarray(np.maximum(count_part - desired_part - terms.constant, 0))


class _NdklTerms(NamedTuple):
    """These parts of NDKL depend on k alone. The discounts w_i are scaled to add up to 1."""

    weight: Floats
    """For each place, the sum of w_i / i over it and all later places."""
    growth: Floats
    """r ln r - (r - 1) ln(r - 1), for r from 1 to k."""
    constant: float
    """The sum of w_i ln i."""


@lru_cache(maxsize=4)
def _ndkl_terms(k: int) -> _NdklTerms:
    i = np.arange(1, k + 1)
    discounts = 1 / np.log2(i + 1)
    discounts /= discounts.sum()
    sums_from_the_end = np.cumsum((discounts / i)[::-1])
    return _NdklTerms(
        weight=sums_from_the_end[::-1].copy(),
        growth=np.diff(i * np.log(i), prepend=0),
        constant=float(discounts @ np.log(i)),
    )


def _in_parts(table: Codes) -> list[Codes]:
    """Splits the rows into parts so small that working on one takes little memory."""
    size = max(1, PART_CELLS // table.shape[1])
    return [table[start : start + size] for start in range(0, len(table), size)]


def _log_or_zero(desired: Floats) -> Floats:
    """Gives ln q, and 0 for a group that a resampled pool has lost."""
    return np.asarray(np.log(desired, where=desired > 0, out=np.zeros_like(desired)))
