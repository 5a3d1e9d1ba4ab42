"""What a closed-form method knows of its people before a model is open, and what it gets once one is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from unskew.compute import Compute, Embeddings, Needs
from unskew.data.items import ImageSet
from unskew.data.seen import Exposure
from unskew.methods.people.counting import Counted
from unskew.metrics.arrays import Floats
from unskew.metrics.estimation import Estimator


@dataclass(frozen=True, eq=False)
class Sample:
    """The images that a fit learns from, as one model embeds them."""

    embeddings: Embeddings
    counted: Counted
    estimators: Sequence[Estimator] = ()
    """If the groups were estimated from these very embeddings, what read each attribute."""

    @property
    def codes(self) -> NDArray[np.intp]:
        """Each image's group, as (attributes, images), numbered from 0. One that counts for no group has -1."""
        return self.counted.codes

    @property
    def probabilities(self) -> list[Floats] | None:
        """For estimated groups: how likely each image is to be of each, as (images, groups) for each attribute."""
        scores = [estimator.groups.scores(self.embeddings) for estimator in self.estimators]
        return [scipy.special.softmax(of_attribute, axis=1) for of_attribute in scores] or None

    @property
    def constraints(self) -> int:
        """Counts the equations that make all groups equal: for each attribute, one fewer than its groups."""
        return int(self.codes.max(axis=1).sum())


@dataclass(frozen=True)
class People(ABC):
    images: ImageSet
    groups: dict[str, list[str]]
    """Each attribute's labels, with any that prove too small to be counted."""

    @abstractmethod
    def sample(self, compute: Compute) -> Sample: ...

    @property
    @abstractmethod
    def needs(self) -> Needs: ...

    @property
    @abstractmethod
    def labels(self) -> Any:
        """As JSON, what decides the groups."""

    @property
    def is_estimated(self) -> bool:
        return False

    @property
    def exposure(self) -> Exposure:
        return self.images.exposure
