"""`rerank` learns to read groups from vectors, so that a search's first results can be reordered towards due shares.

This file fits the readers. The patch reorders, in `models/patches/rerank.py`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from pydantic import Field, ValidationInfo, field_validator

from unskew.compute import Compute, Embeddings, Fitted
from unskew.data.catalog import Catalog
from unskew.data.desired import Desired, desired_shares, read_desired
from unskew.data.estimated_groups import presence_of, presence_texts
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedFormMethod, Tensors
from unskew.methods.people.base import People, Sample
from unskew.methods.people_gate import Gate, example_queries, gate_for_people
from unskew.methods.spared_queries import Sparing
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.clustering import Discriminant
from unskew.metrics.presence import Presence
from unskew.metrics.reading import fit_reader, held_out_recalls, tells_groups_apart
from unskew.models.patches.kinds import Patch
from unskew.models.patches.rerank import Rerank
from unskew.settings import Count

DEVIATIONS_ALLOWED = 2
"""The least allowance, in standard deviations of the people's cosines with an arbitrary query."""
MOST_CANDIDATES = 1_000_000


class Reranking(ClosedFormMethod, Sparing):
    """Reorders each query's first results towards the groups' desired shares. The index stays valid."""

    version = 1
    after_fit = ("candidates",)
    comes_last = True

    spare: bool = True
    """Whether a query that names a group, such as "a female doctor", keeps its preference for that group.

    It is still balanced in the other attributes.
    """
    candidates: Count | None = Field(None, ge=2, le=MOST_CANDIDATES)
    """How many of a query's first results are reordered. Defaults to all that the search hands over.

    A benchmark hands over 5 times k, and at least 100.
    """
    desired: Desired = "pool"
    """The shares to aim at.

    `pool` is each group's share of the images that it learns from, and `uniform` an equal share. A mapping gives your
    own, such as `{gender: {Female: 0.5, Male: 0.5}}`.
    """
    only_people: bool = True
    """Whether to reorder only the results of queries that are about people."""

    @field_validator("desired", mode="before")
    @classmethod
    def _read_desired(cls, value: Any, info: ValidationInfo) -> Desired:
        return read_desired(value, info.data.get("attributes", ()))

    def prepare(self, catalog: Catalog) -> Recipe:
        people = self.people(catalog)
        spared_words = self.spared_words(people.groups)
        for attribute, groups in people.groups.items():  # a misspelt group should not wait for the fit
            if people.is_estimated:
                desired_shares(self.desired, attribute, groups, np.arange(len(groups)), str(people.images))
        examples = example_queries() if self.only_people else []
        return self.recipe(
            people,
            fit=lambda sample, compute: self._fit(people, sample, compute),
            patch=lambda tensors: self._patch(tensors, spared_words),
            optional_texts=[*examples, *([] if people.is_estimated else presence_texts())],
        )

    def _fit(self, people: People, sample: Sample, compute: Compute) -> Fitted:
        tensors: dict[str, Floats] = {}
        for place, (attribute, groups) in enumerate(sample.counted.groups.items()):
            is_counted = sample.codes[place] >= 0
            embeddings = sample.embeddings[is_counted]
            codes = sample.codes[place, is_counted]
            if sample.estimators:
                reader = sample.estimators[place].groups
            else:
                reader = self._reader(attribute, groups, embeddings, codes)
            due = desired_shares(self.desired, attribute, groups, codes, str(people.images))
            if due is None:  # the shares as the reader sees them, so that its errors cancel
                due = scipy.special.softmax(reader.scores(embeddings), axis=1).mean(axis=0)
            means = np.array([embeddings[codes == code].mean(axis=0) for code in range(len(groups))])
            tensors[f"{place}/weights"] = reader.weights
            tensors[f"{place}/offsets"] = reader.offsets
            tensors[f"{place}/due"] = due
            tensors[f"{place}/means"] = means - means.mean(axis=0)

        of_people = sample.embeddings[(sample.codes >= 0).any(axis=0)]
        width = of_people.shape[1]
        presence, notes = _presence(sample, of_people, compute)
        gate, gate_notes = gate_for_people(compute, width) if self.only_people else (Gate.always_open(width), [])
        tensors["presence/weights"] = presence.discriminant.weights
        tensors["presence/offsets"] = presence.discriminant.offsets
        tensors["presence/is_counted"] = presence.is_counted.astype(float)
        tensors["least_allowance"] = DEVIATIONS_ALLOWED * np.sqrt([of_people.var(axis=0).mean()])
        tensors |= gate.tensors
        stored = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        return Fitted(stored, {"notes": [*notes, *gate_notes]})

    def _reader(self, attribute: str, groups: Sequence[str], embeddings: Embeddings, codes: Codes) -> Discriminant:
        recalls = held_out_recalls(embeddings, codes)
        sizes = np.bincount(codes)
        if not tells_groups_apart(recalls, sizes):
            counts = ", ".join(
                f"{round(recall * size)} of {size} {group}"
                for group, recall, size in zip(groups, recalls, sizes, strict=True)
            )
            raise InputError(
                f"{self.id}: the model's vectors do not tell the {attribute} groups apart; on images that it did not "
                f"learn from, it gets the group right for {counts}"
            )
        return fit_reader(embeddings, codes)

    def _patch(self, tensors: Tensors, spared_words: Sequence[list[str]]) -> Patch:
        attributes = [
            {"name": attribute, "spared": words} for attribute, words in zip(self.attributes, spared_words, strict=True)
        ]
        return Rerank(tensors, {}, {"strength": self.strength, "candidates": self.candidates, "attributes": attributes})


def _presence(sample: Sample, people: Embeddings, compute: Compute) -> tuple[Presence, list[str]]:
    """Gives what finds the images of nobody, and a note if nothing can."""
    if sample.estimators:
        return sample.estimators[0].presence, []
    if compute.can_embed(presence_texts()):
        return presence_of(people, compute.embed_texts), []
    note = (
        "it treats every image as an image of a person, since its stored embeddings lack the texts that describe things"
    )
    return Presence.of_everyone(people.shape[1]), [note]
