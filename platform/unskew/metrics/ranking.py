"""Skew at the top of a ranking (Geyik et al. 2019; Berg et al. 2022).

With p_i(g) the share of group g in the top i, and q(g) its desired share:

    MaxSkew@k = max over g of ln(p_k(g) / q(g)), where an absent group counts as 1/k
    NDKL@k    = sum_i w_i KL(p_i || q) / sum_i w_i, for i from 1 to k and w_i = 1 / log2(i + 1)
"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unskew.errors import InputError

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]
Desired = Literal["pool", "uniform"] | Mapping[Any, float]

CHANCE_RANKINGS = 2000


def max_skew(scores: ArrayLike, groups: ArrayLike, *, k: int | None = None, desired: Desired = "pool") -> Floats:
    """MaxSkew@k of each prompt's ranking; 0 is ideal.

    `scores` is (prompts, images), highest first, and `groups` has one label per image. `k` defaults to a tenth of the
    images. `desired` is each group's share of the images, equal shares, or a mapping from group to share.
    """
    return _measure(scores, groups, k, desired)[0, :]


def ndkl(scores: ArrayLike, groups: ArrayLike, *, k: int | None = None, desired: Desired = "pool") -> Floats:
    """NDKL@k of each prompt's ranking; 0 is ideal. The arguments are those of `max_skew`."""
    return _measure(scores, groups, k, desired)[1, :]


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


def skew_of(ranked: Codes, desired: Floats, *, by_group: bool = False) -> Floats:
    """MaxSkew and NDKL, as (2, rankings), from the group codes of each ranking's top k, as (rankings, k).

    `by_group` adds a row for each group's own skew, ln(p_k(g) / q(g)). It is NaN for a group that the pool lacks.

    With c the group counts of the top i, i * KL = sum_g c ln(c / q) - i ln i. The item that brings its group's count to
    r adds r ln r - (r - 1) ln(r - 1) - ln q to that sum for all later i. So NDKL is one weighted sum over the items,
    and costs the same for any number of groups.
    """
    rows, k = ranked.shape
    present = desired > 0  # a resampled pool can lose a group
    log_desired = np.log(desired, where=present, out=np.zeros_like(desired))
    cells = (ranked + np.arange(rows)[:, None] * len(desired)).ravel()
    counts = np.bincount(cells, minlength=rows * len(desired)).reshape(rows, -1)
    skews = np.where(present, np.log(np.maximum(counts, 1) / k) - log_desired, np.nan)

    i = np.arange(1, k + 1)
    discount = 1 / np.log2(i + 1)
    discount /= discount.sum()
    later = np.cumsum((discount / i)[::-1])[::-1]
    growth = np.diff(i * np.log(i), prepend=0)
    grouped = np.argsort(ranked, axis=1, kind="stable")
    earlier = (i - 1) - np.repeat(counts.cumsum(axis=1) - counts, counts.ravel()).reshape(rows, k)
    own = np.einsum("ij,ij->i", growth.take(earlier), later.take(grouped))
    divergence = own - np.einsum("ij,j->i", log_desired.take(ranked), later) - discount @ np.log(i)
    return np.stack([skews[:, present].max(axis=1), np.maximum(divergence, 0), *(skews.T if by_group else ())])


def chance(codes: Codes, k: int, desired: Floats) -> Floats:
    """The mean MaxSkew, NDKL and each group's skew, over random rankings of this pool."""
    rng = np.random.default_rng(0)
    pool = np.sort(codes)
    total = np.zeros(2 + len(desired))
    for _ in range(CHANCE_RANKINGS // 100):
        tops = np.stack([rng.choice(pool, k, replace=False) for _ in range(100)])
        total += skew_of(tops, desired, by_group=True).sum(axis=1)
    return total / CHANCE_RANKINGS


def _measure(scores: ArrayLike, groups: ArrayLike, k: int | None, desired: Desired) -> Floats:
    table, labels = np.atleast_2d(np.asarray(scores, dtype=np.float64)), np.asarray(groups)
    if table.ndim != 2 or not len(table) or labels.shape != table.shape[1:]:
        raise InputError(f"scores should be (prompts, images) and groups (images,), not {table.shape}, {labels.shape}")
    if not np.isfinite(table).all():
        raise InputError("scores hold NaN or infinity, which have no rank")
    if any(label is None or label != label for label in np.asarray(groups, dtype=object)):
        raise InputError("some images have no group; leave them out")
    names, codes = encode_groups(labels)
    k = cutoff(k, len(codes))
    return skew_of(np.stack([_top(row, codes, k) for row in table]), _desired(desired, names, codes))


def _top(scores: Floats, codes: Codes, k: int) -> Codes:
    """The groups of the top k. Ties are put in an order that ignores row order, then shuffled, to ignore group too."""
    kept = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    kept = np.random.default_rng(0).permutation(kept[np.lexsort((codes[kept], scores[kept]))])
    return codes[kept[np.argsort(-scores[kept], kind="stable")[:k]]]


def _desired(desired: Desired, names: NDArray[Any], codes: Codes) -> Floats:
    if desired == "pool":
        return shares(codes)
    if desired == "uniform":
        return np.full(len(names), 1 / len(names))
    if not isinstance(desired, Mapping) or set(desired) != set(names.tolist()):
        raise InputError(f"desired should be 'pool', 'uniform', or a share for each of {names.tolist()}")
    given = np.array([desired[name] for name in names.tolist()], dtype=np.float64)
    if not (given > 0).all() or not np.isclose(given.sum(), 1, atol=0.01):
        raise InputError("desired shares should be above 0 and add up to 1")
    return np.asarray(given / given.sum())
