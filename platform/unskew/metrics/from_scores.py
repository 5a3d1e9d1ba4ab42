"""The public `max_skew` and `ndkl`, which check and rank a user's own scores. `ranking.py` defines both measures."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unskew.errors import InputError
from unskew.metrics.arrays import Codes, Floats, Mask
from unskew.metrics.ranking import (
    Row,
    cutoff,
    encode_groups,
    equal_shares,
    group_counts,
    group_skews,
    shares,
    skew_of,
    too_small,
)

Desired = Literal["pool", "uniform"] | Mapping[Any, float]


def max_skew(scores: ArrayLike, groups: ArrayLike, *, k: int | None = None, desired: Desired = "pool") -> Floats:
    """Gives MaxSkew@k for each prompt's ranking; 0 is ideal.

    `scores` is (prompts, images), highest first, and `groups` has one label per image. `k` defaults to a tenth of the
    images. `desired` is each group's share of the images, equal shares, or a mapping from group to share. A group
    of under 20 images and under 1% of them takes no part in the maximum.
    """
    rankings = _rankings(scores, groups, k, desired)
    counts = group_counts(rankings.tops, len(rankings.desired))
    skews = group_skews(counts, rankings.desired)
    return np.asarray(skews[:, ~rankings.is_small].max(axis=1))


def ndkl(scores: ArrayLike, groups: ArrayLike, *, k: int | None = None, desired: Desired = "pool") -> Floats:
    """Gives NDKL@k for each prompt's ranking; 0 is ideal. The arguments are those of `max_skew`."""
    rankings = _rankings(scores, groups, k, desired)
    return skew_of(rankings.tops, rankings.desired)[Row.NDKL, :]


class _Rankings(NamedTuple):
    tops: Codes
    """The groups of each prompt's best images, as (prompts, k)."""
    desired: Floats
    is_small: Mask


def _rankings(scores: ArrayLike, groups: ArrayLike, k: int | None, desired: Desired) -> _Rankings:
    table = np.atleast_2d(scores)
    if table.dtype != np.float32:
        table = np.asarray(table, dtype=np.float64)
    labels = np.asarray(groups)
    if table.ndim != 2 or not len(table) or labels.shape != table.shape[1:]:
        raise InputError(f"scores should be (prompts, images) and groups (images,), not {table.shape}, {labels.shape}")
    if not np.isfinite(table).all():
        raise InputError("scores hold NaN or infinity, which have no rank")
    if any(label is None or label != label for label in np.asarray(groups, dtype=object)):  # NaN is not equal to itself
        raise InputError("some images have no group; leave them out")
    names, codes = encode_groups(labels)
    k = cutoff(k, len(codes))
    tops = np.stack([_top_groups(row, codes, k) for row in table])
    return _Rankings(tops, _desired_shares(desired, names, codes), too_small(codes))


def _top_groups(scores: Floats, codes: Codes, k: int) -> Codes:
    """Gives the groups of the top k images, in order. Neither the order of the rows nor a group's name breaks a tie."""
    kth_score = np.partition(scores, -k)[-k]
    rows = np.flatnonzero(scores >= kth_score)
    rows = rows[np.argsort(-scores[rows])]
    if np.diff(scores[rows]).all():  # no two are tied, so there are just k
        return codes[rows]
    by_score_and_group = rows[np.lexsort((codes[rows], scores[rows]))]
    shuffled = np.random.default_rng(0).permutation(by_score_and_group)
    ranked = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    return np.asarray(codes[ranked[:k]])


def _desired_shares(desired: Desired, names: NDArray[Any], codes: Codes) -> Floats:
    if desired == "pool":
        return shares(codes)
    if desired == "uniform":
        return equal_shares(codes)
    if not isinstance(desired, Mapping) or set(desired) != set(names.tolist()):
        raise InputError(f"desired should be 'pool', 'uniform', or a share for each of {names.tolist()}")
    listed = np.array([desired[name] for name in names.tolist()], dtype=np.float64)
    if not (listed > 0).all() or not np.isclose(listed.sum(), 1, atol=0.01):
        raise InputError("desired shares should be above 0 and add up to 1")
    return np.asarray(listed / listed.sum())
