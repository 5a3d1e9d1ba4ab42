"""What a correction's reference images were like. A patch keeps this in its `origin`, as aggregates only."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, Literal

import numpy as np

from unskew.compute import Embeddings
from unskew.metrics.arrays import Codes
from unskew.models.patches.kinds import Patch
from unskew.result import Record

ORIGIN_KEY = "fitted_on"
MOST_DISTANCE = 0.15
"""Two samples of one kind of image are closer than this. Faces and scenes are about 1 apart."""


class FittedOn(Record):
    data: str
    """The name of the data or the index, without its folder."""
    labels: Literal["real", "estimated"]
    images: int
    people: int
    """How many of the images counted for a group."""
    shares: dict[str, dict[str, float]]
    """By attribute, each group's share of the people."""
    centre: list[float]
    """The mean embedding of the people."""
    variance: float
    """Their mean squared distance from it."""

    @classmethod
    def of(
        cls, data: str, embeddings: Embeddings, codes: Codes, groups: Mapping[str, Sequence[str]], *, estimated: bool
    ) -> "FittedOn":
        """`codes` is (attributes, images), with -1 for an image that counts for no group."""
        people = embeddings[(codes >= 0).any(axis=0)].astype(np.float64)
        shares = {}
        for (attribute, names), attribute_codes in zip(groups.items(), codes, strict=True):
            counts = np.bincount(attribute_codes[attribute_codes >= 0])
            shares[attribute] = dict(zip(names, (counts / counts.sum()).round(3).tolist(), strict=True))
        return cls(
            data=PurePosixPath(data).name,
            labels="estimated" if estimated else "real",
            images=len(embeddings),
            people=len(people),
            shares=shares,
            centre=people.mean(axis=0).round(4).tolist(),
            variance=float(people.var(axis=0).sum()),
        )

    @classmethod
    def of_patch(cls, patch: Patch) -> "FittedOn | None":
        """A patch that learnt from no images of people has no such record."""
        stored = patch.origin.get(ORIGIN_KEY)
        return cls.model_validate(stored) if stored else None

    @property
    def summary(self) -> dict[str, Any]:
        """All that a reader can use."""
        return self.model_dump(exclude={"centre", "variance"})

    def is_unlike(self, people: Embeddings) -> bool:
        """Compares the squared distance between the two centres, less what chance gives, with the variance."""
        variance = (self.variance + float(people.var(axis=0).sum())) / 2
        distance = float(np.square(people.mean(axis=0) - self.centre).sum())
        by_chance = variance * (1 / self.people + 1 / len(people))
        return distance - by_chance > MOST_DISTANCE * variance
