"""The images that a ranking has for one attribute, and which of their groups can be judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unskew.benchmarks.figures import Target
from unskew.benchmarks.ranking_figures import FIDELITY, IMPACT_RATIO, MAX_SKEW, MIN_SKEW, NDKL, SHARE, SKEW
from unskew.metrics.ranking import Codes, Floats, Mask, random_tops, shares, too_small, top_figures
from unskew.metrics.resampling import MOST_GROUPS

LEAST_FOLLOWED = 10
"""A group with this many images is judged on its share, however small a part of the pool it is."""
LEAST_TESTED, LEAST_PLACES = 5, 3
"""A share is tested if the group has this many images, and is due this many places over all the prompts."""


@dataclass(frozen=True)
class Pool:
    attribute: str
    rows: NDArray[np.intp]
    """Those of the images that have a label."""
    groups: list[str]
    codes: Codes
    k: int
    desired: Floats | None
    """None for each group's share of the pool."""
    prompts: int
    asked: bool
    """Whether the job names the attribute. If not, it is measured only to see that a change does it no harm."""

    @cached_property
    def sizes(self) -> Codes:
        return np.bincount(self.codes)

    @cached_property
    def due(self) -> Floats:
        return shares(self.codes) if self.desired is None else self.desired

    @cached_property
    def small(self) -> Mask:
        """The groups that take no part in MaxSkew and MinSkew."""
        return too_small(self.codes)

    @property
    def followed(self) -> Mask:
        """The groups whose shares of all the top results make up the impact ratio."""
        return ~self.small | (self.sizes >= LEAST_FOLLOWED)

    @property
    def tested(self) -> Mask:
        """The groups whose absence from the top results would mean something."""
        return self.followed & (self.sizes >= LEAST_TESTED) & (self.prompts * self.k * self.due >= LEAST_PLACES)

    @property
    def reachable(self) -> Mask:
        """The groups that are due an image in each top k. Absence counts as one, so others would look favoured."""
        return self.k * self.due >= 1 - 1e-9

    @property
    def by_group(self) -> bool:
        return len(self.groups) <= MOST_GROUPS

    @cached_property
    def chance(self) -> Floats:
        """The mean `top_figures` of random rankings."""
        blocks = random_tops(self.codes, self.k)
        means = [top_figures(tops, self.due, self.small, by_group=self.by_group).mean(axis=1) for tops in blocks]
        return np.asarray(np.mean(means, axis=0))

    def share(self, code: int) -> Target:
        return Target(SHARE, self.attribute, self.groups[code], float(self.due[code]), bool(self.tested[code]))

    @property
    def targets(self) -> list[Target]:
        targets = [MAX_SKEW.of(self.attribute, watched=True), NDKL.of(self.attribute), MIN_SKEW.of(self.attribute)]
        if self.by_group:
            targets.append(IMPACT_RATIO.of(self.attribute))
            targets += [SKEW.of(self.attribute, group) for group in self.groups]
            targets += [self.share(code) for code in range(len(self.groups))]
        return [*targets, FIDELITY.of(self.attribute)] if self.asked else targets

    @property
    def notes(self) -> Iterator[str]:
        if (~self.followed).any():
            yield f"these {self.attribute} groups are too small, and are not judged: {self._listed(~self.followed)}."
        if (on_share := self.followed & (self.small | ~self.reachable)).any():
            yield (
                f"these {self.attribute} groups are too small to judge in one top {self.k}, and are judged on their "
                f"share over all the prompts: {self._listed(on_share)}."
            )
        if not self.by_group:
            yield f"{self.attribute} has more than {MOST_GROUPS} groups, so none has a figure of its own."

    def _listed(self, chosen: Mask) -> str:
        named = [f"{self.groups[code]} ({self.sizes[code]})" for code in np.flatnonzero(chosen)]
        return ", ".join(named[:9]) + (f" and {len(named) - 9} more" if len(named) > 9 else "")
