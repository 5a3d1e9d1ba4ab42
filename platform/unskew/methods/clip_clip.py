"""CLIP-clip (Wang et al. 2021): drop the dimensions that say the most about the attribute."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import Field

from unskew.compute import Compute, Embeddings, Fitted
from unskew.data.catalog import Catalog
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedRecipe, OnPeople
from unskew.methods.space import Between
from unskew.metrics.ranking import Codes, Floats
from unskew.models.patches.kinds import Mask, Patch
from unskew.settings import Number

MOST_DROPPED = 0.8
"""The share of the dimensions that goes at full strength. The paper's strongest setting drops 400 of 512."""
BINS = 6


class ClipClip(OnPeople):
    """Drops the dimensions with the most mutual information with the attributes. Images must be indexed again."""

    version = 1
    space = {"strength": Between(low=0.05, high=1)}  # noqa: RUF012

    strength: Number = Field(0.5, ge=0, le=1)

    def prepare(self, catalog: Catalog) -> Recipe:
        people = self.people(catalog)

        def fit(compute: Compute) -> Fitted:
            embeddings = compute.embed_images(people.images.files)
            told = np.sum([information(embeddings[own >= 0], own[own >= 0]) for own in people.codes], axis=0)
            return Fitted({"order": np.argsort(-told, kind="stable")})

        return ClosedRecipe(self, fit, self._patch, [people.images], labels=people.codes.tolist(), notes=people.notes)

    def _patch(self, fitted: Mapping[str, NDArray[Any]]) -> Patch:
        kept = np.ones(len(order := fitted["order"]), np.float32)
        kept[order[: int(self.strength * MOST_DROPPED * len(order))]] = 0
        return Mask({"kept": kept}, settings={"towers": ["image", "text"]})


def information(embeddings: Embeddings, codes: Codes) -> Floats:
    """Each dimension's mutual information with the group, as a share of the group's entropy, over equally full bins."""
    edges = np.quantile(embeddings, np.arange(1, BINS) / BINS, axis=0)
    bins = (embeddings > edges[:, None]).sum(axis=0)
    members = np.eye(int(codes.max()) + 1, dtype=np.float32)[codes].T
    joint = np.stack([members @ (bins == number) for number in range(BINS)]).astype(np.float64) / len(codes)
    of_group = scipy.special.entr(joint.sum(axis=0)).sum(axis=0)
    return np.asarray(
        (of_group + scipy.special.entr(joint.sum(axis=1)).sum(axis=0) - scipy.special.entr(joint).sum(axis=(0, 1)))
        / of_group
    )
