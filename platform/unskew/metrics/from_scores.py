"""The public `max_skew` and `ndkl`, which check a user's own rankings. `ranking.py` defines both measures."""

from collections.abc import Iterable, Mapping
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

_GIVE_SHARES = "give each group's desired share, as desired={'a': 0.5, 'b': 0.5}"


def max_skew(
    scores: ArrayLike | None = None, groups: ArrayLike | None = None, *, k: int | None = None, desired: Desired = "pool"
) -> Floats:
    """Gives MaxSkew@k for each ranking; 0 is ideal.

    `scores` is (prompts, images), highest first, and `groups` has one label per image. `k` then defaults to a tenth of
    the images. Without scores, the groups are one list in rank order, or several, and `k` defaults to a list's length.

    `desired` is each group's share of the images, equal shares, or a mapping from group to share. A group with no
    image takes no part in the maximum. Nor does one with under 20 images and under 1% of them, unless a ranked list is
    scored against given shares.
    """
    values = []
    for rankings in _rankings(scores, groups, k, desired):
        counts = group_counts(rankings.tops, len(rankings.desired))
        skews = group_skews(counts, rankings.desired)
        values.append(skews[:, ~rankings.is_small].max(axis=1))
    return np.concatenate(values)


def ndkl(
    scores: ArrayLike | None = None, groups: ArrayLike | None = None, *, k: int | None = None, desired: Desired = "pool"
) -> Floats:
    """Gives NDKL@k for each ranking; 0 is ideal. The arguments are those of `max_skew`."""
    values = [skew_of(rankings.tops, rankings.desired)[Row.NDKL] for rankings in _rankings(scores, groups, k, desired)]
    return np.concatenate(values)


class _Rankings(NamedTuple):
    """Rankings of one pool."""

    tops: Codes
    """The groups of each prompt's best images, as (prompts, k)."""
    desired: Floats
    is_small: Mask
    """Both have the pool's groups, and then those that only a mapping of shares names."""


def _rankings(scores: ArrayLike | None, groups: ArrayLike | None, k: int | None, desired: Desired) -> list[_Rankings]:
    if isinstance(groups, Mapping):
        raise InputError("groups should be a list of labels; shares are given by name, as desired={...}")
    desired = _checked_desired(desired)
    if scores is not None and groups is not None:
        return [_by_scores(scores, groups, k, desired)]

    lists = _ranked_lists(groups if scores is None else scores)
    if isinstance(desired, Mapping):
        return [_judging_every_group(_in_rank_order(labels, k, desired), labels) for labels in lists]
    if desired == "uniform":  # a group that one list lacks is still due its share there
        names, codes = encode_groups(np.concatenate(lists))
        desired = dict(zip(names.tolist(), _desired_shares(desired, names, codes), strict=True))
    return [_in_rank_order(labels, k, desired) for labels in lists]


def _checked_desired(given: Any) -> Desired:
    if hasattr(given, "items"):  # a pandas Series has these, and is no Mapping
        return dict(given.items())
    if not isinstance(given, str) or given not in ("pool", "uniform"):
        raise InputError("desired should be 'pool', 'uniform', or a mapping with a share for each group")
    return "pool" if given == "pool" else "uniform"


def _by_scores(scores: ArrayLike, groups: ArrayLike, k: int | None, desired: Desired) -> _Rankings:
    try:
        table = np.atleast_2d(scores)
        if table.dtype != np.float32:
            table = np.asarray(table, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(
            "scores should be numbers, as (queries, images); give a ranked list of groups without scores"
        ) from None
    labels = _labels(groups)
    if table.ndim != 2 or not len(table) or labels.shape != table.shape[1:]:
        raise InputError(f"scores should be (queries, images) and groups (images,), not {table.shape}, {labels.shape}")
    if not np.isfinite(table).all():
        raise InputError("scores hold NaN or infinity, which have no rank")
    names, codes = encode_groups(labels)
    desired_shares = _desired_shares(desired, names, codes)
    k = _depth(k, len(codes), desired)
    tops = np.stack([_top_groups(row, codes, k) for row in table])
    return _Rankings(tops, desired_shares, _set_aside(codes, len(desired_shares)))


def _in_rank_order(labels: NDArray[Any], k: int | None, desired: Desired) -> _Rankings:
    """The list is its own pool, just as if it had falling scores."""
    names, codes = encode_groups(labels)
    desired_shares = _desired_shares(desired, names, codes)
    k = _depth(len(codes) if k is None else k, len(codes), desired)
    return _Rankings(codes[None, :k], desired_shares, _set_aside(codes, len(desired_shares)))


def _judging_every_group(rankings: _Rankings, labels: NDArray[Any]) -> _Rankings:
    """A group that is rare in a list may still be far above the share that it was given."""
    is_absent = np.arange(len(rankings.desired)) >= len(np.unique(labels))
    return rankings._replace(is_small=is_absent)


def _ranked_lists(given: Any) -> list[NDArray[Any]]:
    """Takes one list of groups, or several, which may differ in length."""
    if hasattr(given, "__array__"):
        given = np.asarray(given).tolist()
    if not _is_list(given):
        raise InputError("give scores and groups, or a list of groups in rank order")
    items = list(given)
    is_several = bool(items) and all(map(_is_list, items))
    lists = [_labels(item) for item in items] if is_several else [_labels(items)]
    if any(labels.dtype.kind == "f" and (labels % 1).any() for labels in lists):
        raise InputError("these look like scores, and not like groups; give `groups` too, with one for each image")
    return lists


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set)


def _labels(groups: Any) -> NDArray[Any]:
    cells = np.asarray(groups, dtype=object)
    if cells.ndim != 1 or not len(cells) or _is_list(cells[0]):
        raise InputError("groups should be a list with one label for each image, and not an empty one")
    if not all(map(_is_label, cells)):
        raise InputError("some images have no group; leave them out")
    try:
        return np.asarray(cells.tolist())
    except ValueError:
        raise InputError("groups should be a list with one label for each image, and it holds a list") from None


def _is_label(cell: Any) -> bool:
    """NaN is not equal to itself, and pandas' NA refuses to say."""
    try:
        return cell is not None and bool(cell == cell)
    except (TypeError, ValueError):
        return False


def _depth(k: int | None, images: int, desired: Desired) -> int:
    """Checks k. It may be the whole list, unless the shares are the list's own, which would always give 0."""
    if k is None or isinstance(k, bool) or not isinstance(k, int | np.integer) or k < images:
        return cutoff(k, max(images, 2))
    if k > images:
        raise InputError(f"k = {k} is too large for a list of {images} images")
    if desired == "pool":
        raise InputError(f"k = {k} is too large to compare {images} images with their own shares; {_GIVE_SHARES}")
    return images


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
    """Gives the share of each of `names`, and then those of the groups that only a mapping names."""
    present = names.tolist()
    if isinstance(desired, Mapping):
        return _given_shares(desired, present)
    if len(present) == 1:
        raise InputError(f"every image is of the group {present[0]!r}, so the others are unknown; {_GIVE_SHARES}")
    return shares(codes) if desired == "pool" else equal_shares(codes)


def _given_shares(desired: Mapping[Any, float], present: list[Any]) -> Floats:
    if unnamed := [name for name in present if name not in desired]:
        raise InputError(f"desired should have a share for each group, and has none for {unnamed[0]!r}")
    if len(desired) == 1:
        raise InputError(f"desired names one group, against which nothing can be skewed; {_GIVE_SHARES}")
    in_order = dict.fromkeys([*present, *desired])
    try:
        listed = np.array([desired[name] for name in in_order], dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("desired shares should be numbers, such as 0.5") from None
    if not (listed > 0).all() or not np.isclose(listed.sum(), 1, atol=0.01):
        raise InputError("desired shares should be above 0 and add up to 1")
    return np.asarray(listed / listed.sum())


def _set_aside(codes: Codes, groups: int) -> Mask:
    """Marks the groups that are too small, and those with no image, which would count as having one in the top k."""
    is_small = too_small(codes)
    return np.pad(is_small, (0, groups - len(is_small)), constant_values=True)
