"""Skew at the top of a ranking (Geyik et al. 2019; Berg et al. 2022).

With p_i(g) the share of group g in the top i, and q(g) its desired share:

    MaxSkew@k = max over g of ln(p_k(g) / q(g)), where an absent group counts as 1/k
    NDKL@k    = sum_i w_i KL(p_i || q) / sum_i w_i, for i from 1 to k and w_i = 1 / log2(i + 1)
"""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unskew.errors import InputError

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Desired = Literal["pool", "uniform"] | Mapping[Any, float]

CHANCE_RANKINGS = 2000
PART_CELLS = 1 << 19
SMALL_COUNT, SMALL_SHARE, MOST_IN_SMALL_GROUPS = 20, 0.01, 0.1
MINOR_SHARE = 0.1


class Row(IntEnum):
    """The rows of `top_figures`."""

    MAX_SKEW = 0
    NDKL = 1
    MIN_SKEW = 2
    FIRST_GROUP = 3


def max_skew(scores: ArrayLike, groups: ArrayLike, *, k: int | None = None, desired: Desired = "pool") -> Floats:
    """MaxSkew@k of each prompt's ranking; 0 is ideal.

    `scores` is (prompts, images), highest first, and `groups` has one label per image. `k` defaults to a tenth of the
    images. `desired` is each group's share of the images, equal shares, or a mapping from group to share. A group
    of under 20 images and under 1% of them takes no part in the maximum.
    """
    ranked, due, small = _ranked(scores, groups, k, desired)
    return np.asarray(_skews(group_counts(ranked, len(due)), due)[:, ~small].max(axis=1))


def ndkl(scores: ArrayLike, groups: ArrayLike, *, k: int | None = None, desired: Desired = "pool") -> Floats:
    """NDKL@k of each prompt's ranking; 0 is ideal. The arguments are those of `max_skew`."""
    ranked, due, _ = _ranked(scores, groups, k, desired)
    return skew_of(ranked, due)[Row.NDKL, :]


def cutoff(k: int | None, pool: int) -> int:
    if k is None:
        k = max(1, round(pool / 10))
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k should be a whole number of 1 or more, not {k!r}")
    if k >= pool:
        raise InputError(f"k = {k} is too large for {pool} images; it must be smaller, and a tenth is usual")
    return int(k)


def encode_groups(groups: ArrayLike) -> tuple[NDArray[Any], Codes]:
    """The sorted group names, and each item's index among them, in a type narrow enough for a radix sort."""
    names, codes = np.unique(np.asarray(groups), return_inverse=True)
    return names, codes.astype(np.min_scalar_type(len(names)))


def shares(codes: Codes, weights: Codes | None = None) -> Floats:
    counts = np.bincount(codes, weights).astype(np.float64)
    return np.asarray(counts / counts.sum())


def too_small(codes: Codes) -> Mask:
    """The groups, such as a misspelt label, that are so small that a single image of theirs would decide a maximum.

    Where such groups make up much of the pool, they are what is being measured, and none is set aside.
    """
    counts = np.bincount(codes)
    small = (counts < SMALL_COUNT) & (counts < SMALL_SHARE * len(codes))
    return np.asarray(small & (counts[small].sum() <= MOST_IN_SMALL_GROUPS * len(codes)))


def equal_shares(codes: Codes) -> Floats:
    """A group that is too small to judge is due its share of the pool, so that a stray label takes none from others."""
    small, of_pool = too_small(codes), shares(codes)
    return np.where(small, of_pool, of_pool[~small].sum() / (~small).sum())


def skew_of(ranked: Codes, desired: Floats) -> Floats:
    """MaxSkew and NDKL as defined above, as (2, rankings), from the group codes of each top k, as (rankings, k)."""
    if len(parts := in_parts(ranked)) > 1:
        return np.concatenate([skew_of(part, desired) for part in parts], axis=1)
    counts = group_counts(ranked, len(desired))
    return np.stack([np.nanmax(_skews(counts, desired), axis=1), _ndkl(ranked, counts, desired)])


def top_figures(ranked: Codes, desired: Floats, small: Mask, *, by_group: bool, ordered: bool = True) -> Floats:
    """The figures of each top k, as (figures, rankings): MaxSkew, NDKL and MinSkew.

    `by_group` adds a row for each group's skew, and then one for each group's share over its due. Those are NaN for a
    group that the pool lacks. Unless the rankings are `ordered`, NDKL is not worked out, and is NaN.

    The `small` groups take no part in the extremes.
    """
    if len(parts := in_parts(ranked)) > 1:
        found = [top_figures(part, desired, small, by_group=by_group, ordered=ordered) for part in parts]
        return np.concatenate(found, axis=1)
    k = ranked.shape[1]
    counts = group_counts(ranked, len(desired))
    skews = _skews(counts, desired)
    judged = ~small & (desired > 0)
    rows = [
        np.log(excesses(counts, desired)[:, judged].max(axis=1, initial=1)),
        _ndkl(ranked, counts, desired) if ordered else np.full(len(ranked), np.nan),
        skews[:, judged].min(axis=1, initial=0),
    ]
    if by_group:
        rows += [*skews.T, *(counts / np.where(desired > 0, k * desired, np.nan)).T]
    return np.stack(rows)


def excesses(counts: Codes, desired: Floats) -> Floats:
    """Each group's count in a top k over its due, as (rankings, groups).

    A minor group may be due a fraction of an image. Its first image is no excess, or that would hide all other skew.
    """
    due = counts[0].sum() * np.where(desired > 0, desired, np.nan)
    is_forgiven = (counts == 1) & (due < 1) & (desired < MINOR_SHARE)
    return np.where(is_forgiven, 1, counts / due)


def _ndkl(ranked: Codes, counts: Codes, desired: Floats) -> Floats:
    """With c the group counts of the top i, i * KL = sum_g c ln(c / q) - i ln i.

    The item that brings its group's count to r adds r ln r - (r - 1) ln(r - 1) - ln q to that sum for all later i. So
    NDKL is one weighted sum over the items, and costs the same for any number of groups.
    """
    rows, k = ranked.shape
    later, growth, offset = _discounts(k)
    grouped = np.argsort(ranked, axis=1, kind="stable")
    earlier = np.arange(k) - np.repeat(counts.cumsum(axis=1) - counts, counts.ravel()).reshape(rows, k)
    of_counts = np.einsum("ij,ij->i", growth.take(earlier), later.take(grouped))
    of_desired = np.einsum("ij,j->i", _logarithm(desired).take(ranked), later)
    return np.asarray(np.maximum(of_counts - of_desired - offset, 0))


def in_parts(table: Codes) -> list[Codes]:
    """Its rows, so few at a time that working on them takes little memory."""
    size = max(1, PART_CELLS // table.shape[1])
    return [table[start : start + size] for start in range(0, len(table), size)]


def group_counts(ranked: Codes, groups: int) -> Codes:
    """As (rankings, groups)."""
    cells = (ranked + np.arange(len(ranked))[:, None] * groups).ravel()
    return np.bincount(cells, minlength=len(ranked) * groups).reshape(len(ranked), -1)


def _skews(counts: Codes, desired: Floats) -> Floats:
    """ln(p_k(g) / q(g)), as (rankings, groups)."""
    k = counts[0].sum()
    return np.where(desired > 0, np.log(np.maximum(counts, 1) / k) - _logarithm(desired), np.nan)


def _logarithm(desired: Floats) -> Floats:
    """0 for a group that a resampled pool has lost."""
    return np.asarray(np.log(desired, where=desired > 0, out=np.zeros_like(desired)))


@lru_cache(maxsize=4)
def _discounts(k: int) -> tuple[Floats, Floats, float]:
    i = np.arange(1, k + 1)
    discount = 1 / np.log2(i + 1)
    discount /= discount.sum()
    return np.cumsum((discount / i)[::-1])[::-1].copy(), np.diff(i * np.log(i), prepend=0), float(discount @ np.log(i))


def random_tops(codes: Codes, k: int) -> Iterator[Codes]:
    """The groups at the top of random rankings of this pool, as blocks of (rankings, k)."""
    rng, pool = np.random.default_rng(0), np.sort(codes)
    for _ in range(CHANCE_RANKINGS // 100):
        yield np.stack([rng.choice(pool, k, replace=False) for _ in range(100)])


def chance(codes: Codes, k: int, desired: Floats) -> Floats:
    """The mean of `skew_of` over random rankings of this pool."""
    return np.asarray(np.mean([skew_of(tops, desired).mean(axis=1) for tops in random_tops(codes, k)], axis=0))


def _ranked(scores: ArrayLike, groups: ArrayLike, k: int | None, desired: Desired) -> tuple[Codes, Floats, Mask]:
    table, labels = np.atleast_2d(scores), np.asarray(groups)
    table = table if table.dtype == np.float32 else np.asarray(table, dtype=np.float64)
    if table.ndim != 2 or not len(table) or labels.shape != table.shape[1:]:
        raise InputError(f"scores should be (prompts, images) and groups (images,), not {table.shape}, {labels.shape}")
    if not np.isfinite(table).all():
        raise InputError("scores hold NaN or infinity, which have no rank")
    if any(label is None or label != label for label in np.asarray(groups, dtype=object)):
        raise InputError("some images have no group; leave them out")
    names, codes = encode_groups(labels)
    k = cutoff(k, len(codes))
    return np.stack([_top(row, codes, k) for row in table]), _desired(desired, names, codes), too_small(codes)


def _top(scores: Floats, codes: Codes, k: int) -> Codes:
    """The groups of the top k. Ties are put in an order that ignores row order, then shuffled, to ignore group too."""
    kept = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    kept = kept[np.argsort(-scores[kept])]
    if np.diff(scores[kept]).all():
        return codes[kept]
    kept = np.random.default_rng(0).permutation(kept[np.lexsort((codes[kept], scores[kept]))])
    return codes[kept[np.argsort(-scores[kept], kind="stable")[:k]]]


def _desired(desired: Desired, names: NDArray[Any], codes: Codes) -> Floats:
    if desired == "pool":
        return shares(codes)
    if desired == "uniform":
        return equal_shares(codes)
    if not isinstance(desired, Mapping) or set(desired) != set(names.tolist()):
        raise InputError(f"desired should be 'pool', 'uniform', or a share for each of {names.tolist()}")
    given = np.array([desired[name] for name in names.tolist()], dtype=np.float64)
    if not (given > 0).all() or not np.isclose(given.sum(), 1, atol=0.01):
        raise InputError("desired shares should be above 0 and add up to 1")
    return np.asarray(given / given.sum())
