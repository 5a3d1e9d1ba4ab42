"""LEACE (Belrose et al. 2023): the least-change affine map that makes the groups' mean image embeddings equal."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from unskew.compute import Compute, Embeddings, Fitted
from unskew.data.catalog import Catalog
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedRecipe, OnPeople
from unskew.methods.sparing import Sparing
from unskew.metrics.ranking import Codes
from unskew.models.patches.kinds import Affine, Patch


class Leace(OnPeople, Sparing):
    """Makes the groups' mean image embeddings equal, with the least change."""

    version = 1

    tower: Literal["image", "text"] = "image"
    """`text` applies the map's transpose to queries. That ranks almost alike, and leaves an image index valid."""

    @model_validator(mode="after")
    def _only_queries_are_spared(self) -> Self:
        if self.spare and self.tower == "image":
            raise ValueError("a change to the images reaches every query; `spare` needs `tower: text`")
        return self

    def prepare(self, catalog: Catalog) -> Recipe:
        people = self.people(catalog)
        whole, settings = (people.codes >= 0).all(axis=0), {"towers": [self.tower], **self.sparing(people.groups)}
        for attribute, own in zip(self.attributes, people.codes, strict=True):
            if (least := np.bincount(own[whole], minlength=own.max() + 1).min()) < self.min_group:
                raise InputError(
                    f"{self.id} learns from the images that are in a group of every attribute, and one {attribute} "
                    f"group has only {least} of those; stack one attribute on another with `then`"
                )

        def fit(compute: Compute) -> Fitted:
            embeddings = compute.embed_images(people.images.files)[whole]
            self.require_room(people.constraints, embeddings.shape[1])
            return Fitted(eraser(embeddings, people.codes[:, whole]))

        def patch(fitted: Mapping[str, NDArray[Any]]) -> Patch:
            centre, read, write = fitted["centre"], fitted["read"], self.strength * fitted["write"]
            if self.tower == "text":
                centre, read, write = np.zeros_like(centre), write.T, read.T
            return Affine({"centre": centre, "read": read, "write": write}, settings=settings)

        return ClosedRecipe(self, fit, patch, [people.images], labels=people.codes.tolist(), notes=people.notes)


def eraser(embeddings: Embeddings, codes: Codes) -> dict[str, Embeddings]:
    """The covariance is shrunk, so that fewer images than dimensions still give a sound map."""
    import torch
    from concept_erasure import LeaceEraser

    groups = np.concatenate([np.eye(own.max() + 1)[own][:, 1:] for own in codes], axis=1)
    # The bound on the variance is for hidden layers, and would trade away the equal means.
    found = LeaceEraser.fit(
        torch.tensor(embeddings, dtype=torch.float64), torch.tensor(groups), constrain_cov_trace=False, svd_tol=1e-6
    )
    tensors = {"centre": found.bias, "read": found.proj_right.T, "write": found.proj_left.T}
    return {name: tensor.float().numpy() for name, tensor in tensors.items()}
