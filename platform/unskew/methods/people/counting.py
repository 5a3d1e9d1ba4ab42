"""Numbers the groups of a fit, less those so small that a patch could reveal one person."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.errors import InputError
from unskew.metrics.arrays import Codes
from unskew.metrics.resampling import MOST_GROUPS

MOST_LISTED = 9
"""A message names at most this many groups."""


class Counted(NamedTuple):
    codes: NDArray[np.intp]
    """Each image's group, as (attributes, images). An image that has none, or whose group is too small, has -1."""
    groups: dict[str, list[str]]
    """By attribute, the groups that the codes stand for."""
    notes: list[str]
    """Sentences for the report, which name the groups that were left out."""


def counted(
    all_codes: NDArray[np.intp], groups: Mapping[str, Sequence[str]], clusters: Codes, min_group: int, what: str
) -> Counted:
    """Keeps the groups that have `min_group` clusters, and refuses an attribute with too few or too many of those.

    `what` names the images, for the refusal.
    """
    codes = _without_small_groups(all_codes, clusters, min_group)
    kept_groups = {}
    notes = []
    for place, (attribute, names) in enumerate(groups.items()):
        counts = _cluster_counts(all_codes[place], clusters).tolist()
        sizes = dict.fromkeys(names, 0) | dict(zip(names, counts, strict=False))
        is_counted = codes[place] >= 0
        large = np.unique(codes[place, is_counted])
        if not 2 <= len(large) <= MOST_GROUPS:
            raise InputError(
                f"{attribute} needs 2 to {MOST_GROUPS} groups of {min_group} images or more, and "
                f"{what} has {len(large)}: {_listed(sizes)}; the images of one cluster count as one"
            )
        codes[place, is_counted] = np.searchsorted(large, codes[place, is_counted])
        kept_groups[attribute] = [names[code] for code in large]
        small = {group: sizes[group] for code, group in enumerate(names) if code not in large}
        if small:
            notes.append(f"these {attribute} groups are too small, and are not corrected for: {_listed(small)}")
    return Counted(codes, kept_groups, notes)


def _without_small_groups(codes: NDArray[np.intp], clusters: Codes, least: int) -> NDArray[np.intp]:
    """Returns a copy with -1 for the groups of too few clusters. Clusters are counted, since each may be one person.

    If few images are counted by some attributes and not by others, the difference of two aggregates would stand for
    those few. So they are counted by none. That can make another group too small, so it repeats until nothing changes.
    """
    while True:
        kept = codes.copy()
        for row in kept:
            if row.max() >= 0:
                group_sizes = _cluster_counts(row, clusters)
                row[group_sizes[row] < least] = -1

        # Images share a pattern if the same attributes count them.
        _, patterns = np.unique(kept >= 0, axis=1, return_inverse=True)
        patterns = patterns.ravel()
        pattern_sizes = _cluster_counts(patterns, clusters)
        kept[:, pattern_sizes[patterns] < least] = -1

        if np.array_equal(kept, codes):
            return kept
        codes = kept


def _cluster_counts(codes: NDArray[np.intp], clusters: Codes) -> NDArray[np.intp]:
    """Counts, for each code from 0 up, the clusters in which it occurs."""
    pairs = np.stack([codes, clusters])[:, codes >= 0]
    code_of_each_pair, _ = np.unique(pairs, axis=1)
    return np.bincount(code_of_each_pair)


def _listed(sizes: Mapping[str, int]) -> str:
    entries = [f"{group} ({size})" for group, size in sizes.items()]
    shown = ", ".join(entries[:MOST_LISTED])
    if len(entries) > MOST_LISTED:
        return f"{shown} and {len(entries) - MOST_LISTED} more"
    return shown
