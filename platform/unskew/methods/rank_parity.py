"""Rank parity stores aggregates of a reference set, by which a query is moved until the groups' top scores are level.

This file fits the aggregates. The patch moves the queries, in `models/patches/rank_parity.py`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy
from pydantic import Field, model_validator

from unskew.compute import Compute, Fitted
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet
from unskew.data.label_settings import ESTIMATED
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedFormMethod, Tensors
from unskew.methods.parity_statistics import IMAGES_PER_DIRECTION, aggregates, costly_directions
from unskew.methods.people.base import Sample
from unskew.methods.people_gate import Gate, example_queries, gate_for_people
from unskew.methods.spared_queries import Sparing
from unskew.models.patches.kinds import Parity, Patch
from unskew.settings import Number

ESTIMATED_SHRINKAGE = 100.0


class RankParity(ClosedFormMethod, Sparing):
    """Moves each query's embedding so that its top results show the groups as the pool does. The index stays valid."""

    version = 1
    data_settings = (*ClosedFormMethod.data_settings, "general")

    spare: bool = True
    """Whether a query that names a group, such as "a female doctor", keeps its preference for that group.

    It is still balanced in the other attributes.
    """
    top: Number = Field(0.1, gt=0, le=0.5)
    """The share of the ranking to balance. 0.1 is the top tenth of the images."""
    shrinkage: Number = Field(400.0, ge=0)
    """How far each group's covariance is blended with that of all groups, which counts as this many more images.

    With `labels: estimated` it defaults to 100, since the estimates blend the groups already.
    """
    general: Data | None = None
    """Images of ordinary subjects, whose ranking the correction should disturb as little as it can."""
    only_people: bool = True
    """Whether to correct only the queries that are about people."""

    @model_validator(mode="before")
    @classmethod
    def _estimates_need_less_shrinkage(cls, settings: Any) -> Any:
        if isinstance(settings, Mapping) and str(settings.get("labels")).casefold() == ESTIMATED:
            return {"shrinkage": ESTIMATED_SHRINKAGE, **settings}
        return settings

    @property
    def sources(self) -> set[str]:
        return super().sources | {self.general.ref} if self.general else super().sources

    def prepare(self, catalog: Catalog) -> Recipe:
        people = self.people(catalog)
        spared_words = self.spared_words(people.groups)
        general = self._general_images(catalog)
        return self.recipe(
            people,
            fit=lambda sample, compute: self._fit(sample, general, compute),
            patch=lambda tensors: self._patch(tensors, spared_words),
            images=[] if general is None else [general],
            optional_texts=example_queries() if self.only_people else [],
        )

    def _general_images(self, catalog: Catalog) -> ImageSet | None:
        if not self.general:
            return None
        images = catalog.images(self.general, "fit", wants=[], limit=self.limit, max_rejected=self.max_rejected)
        least = max(self.min_group, IMAGES_PER_DIRECTION)
        if len(images) < least:
            raise InputError(f"{self.id}: {images} needs {least} images or more, and has {len(images)}")
        return images

    def _fit(self, sample: Sample, general: ImageSet | None, compute: Compute) -> Fitted:
        width = sample.embeddings.shape[1]
        self.require_room(sample.constraints, width)
        tensors = aggregates(sample.embeddings, sample.codes, self.shrinkage, sample.probabilities)
        if general is None:
            tensors["costly"] = np.zeros((width, 0))
        else:
            tensors["costly"] = costly_directions(compute.embed_images(general.files))
        gate, notes = gate_for_people(compute, width) if self.only_people else (Gate.always_open(width), [])
        tensors |= gate.tensors
        return Fitted({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, {"notes": notes})

    def _patch(self, tensors: Tensors, spared_words: Sequence[list[str]]) -> Patch:
        # Of normally distributed scores, the top share lies this many deviations above the mean.
        deviations = -float(scipy.special.ndtri(self.top))
        attributes = [
            {"name": attribute, "spared": words} for attribute, words in zip(self.attributes, spared_words, strict=True)
        ]
        return Parity(tensors, {}, {"strength": self.strength, "t": round(deviations, 6), "attributes": attributes})
