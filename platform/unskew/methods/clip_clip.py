"""CLIP-clip (Wang et al. 2021) drops the embedding dimensions that say the most about the attribute."""

import numpy as np
import scipy
from pydantic import Field

from unskew.compute import Compute, Embeddings, Fitted
from unskew.data.catalog import Catalog
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedFormMethod, Tensors
from unskew.methods.people.base import Sample
from unskew.methods.search_space import Between
from unskew.metrics.arrays import Codes, Floats
from unskew.models.patches.kinds import Mask, Patch
from unskew.settings import Number

MOST_DROPPED = 0.8
"""This share of the dimensions goes at full strength. The paper's strongest setting drops 400 of 512."""
BINS = 6


class ClipClip(ClosedFormMethod):
    """Drops the dimensions of the embeddings that say most about the attributes. The index must be rebuilt."""

    version = 1
    space = {"strength": Between(low=0.05, high=1)}  # noqa: RUF012

    strength: Number = Field(0.5, ge=0, le=1)
    """How many dimensions are dropped, from none at 0 to 80% of them at 1."""

    def prepare(self, catalog: Catalog) -> Recipe:
        return self.recipe(self.people(catalog), self._fit, self._patch)

    def _fit(self, sample: Sample, compute: Compute) -> Fitted:
        by_attribute = []
        for codes in sample.codes:
            is_labelled = codes >= 0
            by_attribute.append(mutual_information(sample.embeddings[is_labelled], codes[is_labelled]))
        information = np.sum(by_attribute, axis=0)
        return Fitted({"order": np.argsort(-information, kind="stable")})

    def _patch(self, tensors: Tensors) -> Patch:
        order = tensors["order"]
        dropped = int(self.strength * MOST_DROPPED * len(order))
        kept = np.ones(len(order), np.float32)
        kept[order[:dropped]] = 0
        return Mask({"kept": kept}, settings={"towers": ["image", "text"]})


def mutual_information(embeddings: Embeddings, codes: Codes) -> Floats:
    """Gives each dimension's mutual information with the group, as a share of the group's entropy.

    That is (H(group) + H(bin) - H(group, bin)) / H(group), where each dimension is cut into equally full bins.
    """
    edges = np.quantile(embeddings, np.arange(1, BINS) / BINS, axis=0)
    bins = (embeddings > edges[:, None]).sum(axis=0)  # (images, dimensions)
    members = np.eye(int(codes.max()) + 1, dtype=np.float32)[codes].T  # (groups, images)
    counts = np.stack([members @ (bins == number) for number in range(BINS)])  # (bins, groups, dimensions)
    joint = counts.astype(np.float64) / len(codes)

    group_entropy = scipy.special.entr(joint.sum(axis=0)).sum(axis=0)
    bin_entropy = scipy.special.entr(joint.sum(axis=1)).sum(axis=0)
    joint_entropy = scipy.special.entr(joint).sum(axis=(0, 1))
    return np.asarray((group_entropy + bin_entropy - joint_entropy) / group_entropy)
