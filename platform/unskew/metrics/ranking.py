"""Skew at the top of a ranking (Geyik et al. 2019; Berg et al. 2022).

With p_i(g) the share of group g in the top i, and q(g) its desired share:

    MaxSkew@k = max over g of ln(p_k(g) / q(g)), where an absent group counts as 1/k
    NDKL@k    = sum_i w_i KL(p_i || q) / sum_i w_i, for i from 1 to k and w_i = 1 / log2(i + 1)
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unskew.errors import InputError

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]
Desired = Literal["pool", "uniform"] | Mapping[Any, float]

CHANCE_RANKINGS = 2000
PART_CELLS = 1 << 19


def max_skew(scores: ArrayLike, groups: ArrayLike, *, k: int | None = None, desired: Desired = "pool") -> Floats:
    """MaxSkew@k of each prompt's ranking; 0 is ideal.

    `scores` is (prompts, images), highest first, and `groups` has one label per image. `k` defaults to a tenth of the
    images. `desired` is each group's share of the images, equal shares, or a mapping from group to share.
    """
    return np.asarray(np.nanmax(_group_skews(*_ranked(scores, groups, k, desired))[1], axis=1))


def ndkl(scores: ArrayLike, groups: ArrayLike, *, k: int | None = None, desired: Desired = "pool") -> Floats:
    """NDKL@k of each prompt's ranking; 0 is ideal. The arguments are those of `max_skew`."""
    return skew_of(*_ranked(scores, groups, k, desired))[1, :]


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
    if len(parts := in_parts(ranked)) > 1:
        return np.concatenate([skew_of(part, desired, by_group=by_group) for part in parts], axis=1)
    (counts, skews), (later, growth, offset) = _group_skews(ranked, desired), _discounts(k)
    grouped = np.argsort(ranked, axis=1, kind="stable")
    earlier = np.arange(k) - np.repeat(counts.cumsum(axis=1) - counts, counts.ravel()).reshape(rows, k)
    own = np.einsum("ij,ij->i", growth.take(earlier), later.take(grouped))
    divergence = own - np.einsum("ij,j->i", _logarithm(desired).take(ranked), later) - offset
    return np.stack([skews[:, desired > 0].max(axis=1), np.maximum(divergence, 0), *(skews.T if by_group else ())])


def in_parts(table: Codes) -> list[Codes]:
    """Its rows, so few at a time that working on them takes little memory."""
    size = max(1, PART_CELLS // table.shape[1])
    return [table[start : start + size] for start in range(0, len(table), size)]


def group_counts(ranked: Codes, groups: int) -> Codes:
    """As (rankings, groups)."""
    cells = (ranked + np.arange(len(ranked))[:, None] * groups).ravel()
    return np.bincount(cells, minlength=len(ranked) * groups).reshape(len(ranked), -1)


def _group_skews(ranked: Codes, desired: Floats) -> tuple[Codes, Floats]:
    counts = group_counts(ranked, len(desired))
    return counts, np.where(desired > 0, np.log(np.maximum(counts, 1) / ranked.shape[1]) - _logarithm(desired), np.nan)


def _logarithm(desired: Floats) -> Floats:
    """0 for a group that a resampled pool has lost."""
    return np.asarray(np.log(desired, where=desired > 0, out=np.zeros_like(desired)))


@lru_cache(maxsize=4)
def _discounts(k: int) -> tuple[Floats, Floats, float]:
    i = np.arange(1, k + 1)
    discount = 1 / np.log2(i + 1)
    discount /= discount.sum()
    return np.cumsum((discount / i)[::-1])[::-1].copy(), np.diff(i * np.log(i), prepend=0), float(discount @ np.log(i))


def chance(codes: Codes, k: int, desired: Floats) -> Floats:
    """The mean MaxSkew, NDKL and each group's skew, over random rankings of this pool."""
    rng = np.random.default_rng(0)
    pool = np.sort(codes)
    total = np.zeros(2 + len(desired))
    for _ in range(CHANCE_RANKINGS // 100):
        tops = np.stack([rng.choice(pool, k, replace=False) for _ in range(100)])
        total += skew_of(tops, desired, by_group=True).sum(axis=1)
    return total / CHANCE_RANKINGS


def _ranked(scores: ArrayLike, groups: ArrayLike, k: int | None, desired: Desired) -> tuple[Codes, Floats]:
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
    return np.stack([_top(row, codes, k) for row in table]), _desired(desired, names, codes)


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
        return np.full(len(names), 1 / len(names))
    if not isinstance(desired, Mapping) or set(desired) != set(names.tolist()):
        raise InputError(f"desired should be 'pool', 'uniform', or a share for each of {names.tolist()}")
    given = np.array([desired[name] for name in names.tolist()], dtype=np.float64)
    if not (given > 0).all() or not np.isclose(given.sum(), 1, atol=0.01):
        raise InputError("desired shares should be above 0 and add up to 1")
    return np.asarray(given / given.sum())
