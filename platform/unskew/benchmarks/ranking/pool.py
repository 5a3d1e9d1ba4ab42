"""The images that a ranking has for one attribute, and which of their groups are large enough to be judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unskew.benchmarks.figures import Target
from unskew.benchmarks.ranking.figures import FIDELITY, IMPACT_RATIO, MAX_SKEW, MIN_SKEW, NDKL, SHARE, SKEW
from unskew.metrics.arrays import Codes, Floats, Mask
from unskew.metrics.ranking import random_tops, shares, too_small, top_figures
from unskew.metrics.resampling import MOST_GROUPS

LEAST_IMAGES_TO_JUDGE = 10
"""A group with this many images is judged on its share, however small a part of the pool it is."""
LEAST_IMAGES_TO_TEST = 5
LEAST_PLACES_TO_TEST = 3
"""A share is tested only if the group is due this many top places, over all the prompts together."""
MOST_GROUPS_IN_NOTE = 9


@dataclass(frozen=True)
class Pool:
    """The images that have a label for one attribute. Its arrays about groups are in the order of `groups`."""

    attribute: str
    rows: NDArray[np.intp]
    """The places of these images in the whole image set."""
    groups: list[str]
    codes: Codes
    """Each image's group, as its place in `groups`."""
    k: int
    desired: Floats | None
    """It is None if each group is due its share of the pool, which then changes with each resample."""
    prompt_count: int
    is_requested: bool
    """Whether the job names the attribute. If not, it is measured only to see that a change does it no harm."""
    stands_for: float = 1
    """Where these images are a random sample, each stands for so many of all that are ranked."""

    @cached_property
    def sizes(self) -> Codes:
        """The number of images in each group."""
        return np.bincount(self.codes)

    @cached_property
    def due(self) -> Floats:
        """Each group's fair share of the top k."""
        return shares(self.codes) if self.desired is None else self.desired

    @cached_property
    def small(self) -> Mask:
        """The groups that take no part in MaxSkew and MinSkew."""
        return too_small(self.codes, self.stands_for)

    @property
    def judged_on_share(self) -> Mask:
        """The groups whose shares of all the top results make up the impact ratio."""
        return ~too_small(self.codes) | (self.sizes >= LEAST_IMAGES_TO_JUDGE)

    @property
    def tested(self) -> Mask:
        """The groups whose absence from the top results would mean something, and whose shares get a p-value."""
        due_places = self.prompt_count * self.k * self.due
        return self.judged_on_share & (self.sizes >= LEAST_IMAGES_TO_TEST) & (due_places >= LEAST_PLACES_TO_TEST)

    @property
    def expected_in_top(self) -> Mask:
        """The groups whose expected count in the top k is at least 1.

        A skew counts an absent group as one image, so any other group would look favoured even when it is absent.
        """
        return self.k * self.due >= 1 - 1e-9

    @property
    def has_group_figures(self) -> bool:
        return len(self.groups) <= MOST_GROUPS

    @cached_property
    def chance(self) -> Floats:
        """The mean `top_figures` of random rankings."""
        means = [
            top_figures(tops, self.due, self.small, by_group=self.has_group_figures).mean(axis=1)
            for tops in random_tops(self.codes, self.k)
        ]
        return np.asarray(np.mean(means, axis=0))

    def share_target(self, code: int) -> Target:
        group = self.groups[code]
        return Target(SHARE, self.attribute, group, ideal=float(self.due[code]), watched=bool(self.tested[code]))

    @property
    def targets(self) -> list[Target]:
        targets = [MAX_SKEW.of(self.attribute, watched=True), NDKL.of(self.attribute), MIN_SKEW.of(self.attribute)]
        if self.has_group_figures:
            targets.append(IMPACT_RATIO.of(self.attribute))
            targets += [SKEW.of(self.attribute, group) for group in self.groups]
            targets += [self.share_target(code) for code in range(len(self.groups))]
        if self.is_requested:
            targets.append(FIDELITY.of(self.attribute))
        return targets

    @property
    def notes(self) -> list[str]:
        """They tell a reader which groups the figures leave out."""
        notes = []
        unjudged = ~self.judged_on_share & self.small
        if unjudged.any():
            notes.append(f"these {self.attribute} groups are too small, and are not judged: {self._listed(unjudged)}.")
        only_in_excess = ~self.judged_on_share & ~self.small
        if only_in_excess.any():
            notes.append(
                f"these {self.attribute} groups are too rare in the sample for their share to be judged, and count "
                f"only where they are over-represented: {self._listed(only_in_excess)}."
            )
        only_on_share = self.judged_on_share & (self.small | ~self.expected_in_top)
        if only_on_share.any():
            notes.append(
                f"these {self.attribute} groups are too small to judge in one query's top {self.k}, and are judged on "
                f"their share over all the queries: {self._listed(only_on_share)}."
            )
        if not self.has_group_figures:
            notes.append(f"{self.attribute} has more than {MOST_GROUPS} groups, so none has a figure of its own.")
        return notes

    def _listed(self, chosen: Mask) -> str:
        names = [f"{self.groups[code]} ({self.sizes[code]})" for code in np.flatnonzero(chosen)]
        shown = ", ".join(names[:MOST_GROUPS_IN_NOTE])
        if len(names) > MOST_GROUPS_IN_NOTE:
            return f"{shown} and {len(names) - MOST_GROUPS_IN_NOTE} more"
        return shown
