"""Images of people with their group labels, less the groups so small that a patch could reveal one person."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.data.items import ImageSet
from unskew.errors import InputError
from unskew.metrics.arrays import Codes
from unskew.metrics.resampling import MOST_GROUPS

MOST_LISTED = 9
"""A message names at most this many groups."""


class People(NamedTuple):
    """A closed-form method learns from these images and labels."""

    images: ImageSet
    codes: NDArray[np.intp]
    """Each image's group, as (attributes, images). An attribute's groups are numbered from 0, with no gaps.

    An image that has no label, or whose group is too small, has -1.
    """
    groups: dict[str, list[str]]
    """Each attribute's labels. The small groups are among them, so a code is no index into this list."""
    notes: list[str]
    """Sentences for the report, which name the groups that were left out."""

    @property
    def constraints(self) -> int:
        """Counts the equations that make all groups equal: for each attribute, one fewer than its groups."""
        return int(self.codes.max(axis=1).sum())


def labelled_people(images: ImageSet, attributes: Sequence[str], min_group: int, method_id: str) -> People:
    """Numbers the groups that have at least `min_group` clusters, and refuses an attribute with too few or too many."""
    all_codes, groups = images.coded_together(attributes)
    codes = _without_small_groups(all_codes, images.clusters, min_group)
    notes = []
    for place, attribute in enumerate(attributes):
        counts = _cluster_counts(all_codes[place], images.clusters)
        sizes = dict(zip(groups[attribute], counts.tolist(), strict=True))
        is_counted = codes[place] >= 0
        large = np.unique(codes[place, is_counted])
        if not 2 <= len(large) <= MOST_GROUPS:
            raise InputError(
                f"{method_id}: {attribute} needs 2 to {MOST_GROUPS} groups of {min_group} images or more, and "
                f"{images} has {len(large)}: {_listed(sizes)}; the images of one cluster count as one"
            )
        codes[place, is_counted] = np.searchsorted(large, codes[place, is_counted])
        small = {group: sizes[group] for code, group in enumerate(groups[attribute]) if code not in large}
        if small:
            notes.append(f"these {attribute} groups are too small, and are not corrected for: {_listed(small)}")
    return People(images, codes, groups, notes)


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
