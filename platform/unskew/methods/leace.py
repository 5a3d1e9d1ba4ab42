"""LEACE (Belrose et al. 2023) is the least-change affine map that makes the groups' mean image embeddings equal."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from unskew.compute import Compute, Embeddings, Fitted
from unskew.data.catalog import Catalog
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedFormMethod, Tensors
from unskew.methods.people.base import Sample
from unskew.methods.spared_queries import Sparing
from unskew.metrics.arrays import Codes
from unskew.models.patches.kinds import Affine, Patch


class Leace(ClosedFormMethod, Sparing):
    """Makes the groups' mean image embeddings equal, with the least change. By default the index must be rebuilt."""

    version = 1

    tower: Literal["image", "text"] = "image"
    """`image` changes the image embeddings.

    `text` changes the queries instead, which ranks almost alike, keeps the index valid, and allows `spare`.
    """

    @model_validator(mode="after")
    def _only_queries_are_spared(self) -> Self:
        if self.spare and self.tower == "image":
            raise ValueError("a change to the images reaches every query; `spare` needs `tower: text`")
        return self

    def prepare(self, catalog: Catalog) -> Recipe:
        people = self.people(catalog)
        patch_settings = {"towers": [self.tower], **self.sparing(people.groups)}

        def patch(tensors: Tensors) -> Patch:
            return Affine(self._map_for_tower(tensors), settings=patch_settings)

        return self.recipe(people, self._fit, patch)

    def _fit(self, sample: Sample, compute: Compute) -> Fitted:
        has_every_label = (sample.codes >= 0).all(axis=0)
        for attribute, codes in zip(self.attributes, sample.codes, strict=True):
            sizes = np.bincount(codes[has_every_label], minlength=codes.max() + 1)
            if sizes.min() < self.min_group:
                raise InputError(
                    f"{self.id} learns from the images that are in a group of every attribute, and one {attribute} "
                    f"group has only {sizes.min()} of those; stack one attribute on another with `then`"
                )
        self.require_room(sample.constraints, sample.embeddings.shape[1])
        return Fitted(fit_eraser(sample.embeddings[has_every_label], sample.codes[:, has_every_label]))

    def _map_for_tower(self, eraser: Tensors) -> Tensors:
        centre = eraser["centre"]
        read = eraser["read"]
        write = self.strength * eraser["write"]
        if self.tower == "image":
            return {"centre": centre, "read": read, "write": write}
        # The centre adds the same to every image's score, so the transposed map needs none.
        return {"centre": np.zeros_like(centre), "read": write.T, "write": read.T}


def fit_eraser(embeddings: Embeddings, codes: Codes) -> dict[str, Embeddings]:
    """Gives the tensors of the `Affine` patch that erases these (attributes, images) groups.

    The covariance is shrunk, so that fewer images than dimensions still give a sound map.
    """
    import torch
    from concept_erasure import LeaceEraser

    indicators = []
    for attribute_codes in codes:
        one_hot = np.eye(attribute_codes.max() + 1)[attribute_codes]
        indicators.append(one_hot[:, 1:])  # the first group's column follows from the others
    eraser = LeaceEraser.fit(
        torch.tensor(embeddings, dtype=torch.float64),
        torch.tensor(np.concatenate(indicators, axis=1)),
        constrain_cov_trace=False,  # that bound is for hidden layers, and would trade away the equal means
        svd_tol=1e-6,
    )
    tensors = {"centre": eraser.bias, "read": eraser.proj_right.T, "write": eraser.proj_left.T}
    return {name: tensor.float().numpy() for name, tensor in tensors.items()}
