"""Reorders a ranking so that each of its prefixes is near the due shares (after Geyik et al. 2019).

An image may belong to several groups in part. With c its group's running count and q the group's due share, it is due
at the place (c - 1/2) / q. Sorting by that merges the groups, and keeps the order within each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Cosines
from unskew.metrics.arrays import Floats

Order = NDArray[np.intp]
"""For each place, the row that takes it."""

ROUNDS = 4
"""Sorting by one attribute disturbs another a little, and partial memberships need several sorts to settle."""
PLACE_DIGITS = 4
SCORE_DIGITS = 9
"""Sort keys are rounded, so that those which should be equal are so in any implementation."""


class Groups(NamedTuple):
    """One attribute's groups, among the images of one ranking."""

    memberships: Floats
    """As (images, groups). Each row adds up to 1."""
    due: Floats


def balanced(attributes: Sequence[Groups]) -> Order:
    """The best match stays first. The last attribute ends up the most exactly balanced."""
    count = len(attributes[0].memberships)
    order = np.arange(count)
    sorters = [_Sorter(groups) for groups in attributes]
    for _ in range(ROUNDS):
        for sorter in sorters:
            order = sorter.sorted(order)
    return order


class _Sorter:
    """Sorts by one attribute. Its arrays all have one shape, since broadcasting would double the time of a step."""

    def __init__(self, groups: Groups) -> None:
        count, group_count = groups.memberships.shape
        self._memberships = np.ascontiguousarray(groups.memberships)
        self._due = groups.due[None].repeat(count, axis=0)
        self._leeway = leeway(groups.due)[None].repeat(count, axis=0)
        self._places = np.arange(0.5, count)[:, None].repeat(group_count, axis=1)
        self._key_scale = np.full(group_count, 10.0**PLACE_DIGITS)

    def sorted(self, order: Order) -> Order:
        memberships = self._memberships.take(order, axis=0)
        due_places = (np.add.accumulate(memberships) - 0.5 * memberships) / self._due

        # An image that is within its group's leeway of its due place stays, and any other moves only that far.
        new_places = np.minimum(np.maximum(self._places, due_places - self._leeway), due_places + self._leeway)
        keys: Floats = np.rint((memberships * new_places).dot(self._key_scale))
        keys[0] = -1
        return order.take(keys.argsort(kind="stable"))


def leeway(due: Floats) -> Floats:
    """Gives the places by which an image of each group may be early or late. It is 0 for a half of the images or more.

    Without it, a group with a share of 1% would have its first image at place 50, and never on a first page.
    """
    return np.asarray(np.maximum(0.5 / due - 1, 0))


def within_allowance(order: Order, scores: Floats, allowance: float) -> Order:
    """Holds back the moves of `order`, so that no image goes ahead of one that scores more than `allowance` higher.

    `scores` is falling. Each image asks for the score of its new place, and gets one near enough to its own.
    """
    own_scores = scores.take(order)
    granted = np.minimum(np.maximum(scores, own_scores - allowance / 2), own_scores + allowance / 2)
    keys: Floats = -np.rint(granted * 10.0**SCORE_DIGITS)
    return order.take(keys.argsort(kind="stable"))


def with_traded_scores(scores: Cosines, tops: Order, reordered: Order) -> Cosines:
    """Gives each of a row's `tops` the score of its place in `reordered`. Both are (rows, places), and hold columns.

    In a row that changes, tied places are told apart, or sorting would put their images back in column order.
    """
    place_scores = np.take_along_axis(scores, tops, axis=1)
    is_changed = (tops != reordered).any(axis=1, keepdims=True)
    ties_with_next = (place_scores[:, :-1] == place_scores[:, 1:]) & is_changed
    later_ties = ties_with_next[:, ::-1].cumsum(axis=1)[:, ::-1]
    place_scores[:, :-1] += later_ties * 2 * np.finfo(scores.dtype).eps
    traded = scores.copy()
    np.put_along_axis(traded, reordered, place_scores, axis=1)
    return traded
