"""Rank parity stores aggregates of a reference set, by which a query is moved until the groups' top scores are level.

This file fits the aggregates. The patch moves the queries, in `models/patches/rank_parity.py`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import Field

from unskew.compute import Compute, Embeddings, Fitted
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet
from unskew.data.source import Data
from unskew.data.text.built_in import word_list
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedFormMethod, ClosedFormRecipe, Tensors
from unskew.methods.labelled_people import People
from unskew.methods.spared_queries import Sparing
from unskew.metrics.arrays import Codes, Floats
from unskew.models.patches.kinds import Parity, Patch
from unskew.settings import Number

MOST_RANK = 96
"""Covariances are stored within at most this many directions."""
IMAGES_PER_DIRECTION = 8
"""With as many directions as images, a basis would span the images' own embeddings."""
GENERAL_FLOOR = 5
"""A move costs its effect on general photographs, plus this many times the effect of an average direction."""

GATE_RIDGE = 0.2
GATE_SHUT = 0.2
GATE_OPEN = 0.35
"""Things are regressed to 0 and people to 1. The gate opens well below a half, since missing a person is worse."""
MOST_PEOPLE_MISSED = 0.03
LEAST_THINGS_STOPPED = 0.75


class Gate(NamedTuple):
    """A query is corrected by the share `query @ weights + bias`, kept between 0 (shut) and 1 (open)."""

    weights: Floats
    bias: Floats


class RankParity(ClosedFormMethod, Sparing):
    """Moves each query the least that gives the groups equal shares of its top results. Images do not change."""

    version = 1
    data_settings = (*ClosedFormMethod.data_settings, "general")

    spare: bool = True
    top: Number = Field(0.1, gt=0, le=0.5)
    """The share of a ranking that should be balanced."""
    shrinkage: Number = Field(400.0, ge=0)
    """A group's covariance is blended with that of all groups, as if the latter came from this many images."""
    general: Data | None = None
    """Ordinary images, whose ranking should change as little as it can."""
    only_people: bool = True
    """Whether a query that is not about people is left as it is."""

    @property
    def sources(self) -> set[str]:
        if self.general:
            return {self.data.ref, self.general.ref}
        return {self.data.ref}

    def prepare(self, catalog: Catalog) -> Recipe:
        people = self.people(catalog)
        spared_words = self.spared_words(people.groups)
        general = self._general_images(catalog)
        return ClosedFormRecipe(
            self,
            fit=lambda compute: self._fit(people, general, compute),
            patch=lambda tensors: self._patch(tensors, spared_words),
            images=[people.images] if general is None else [people.images, general],
            optional_texts=_example_queries() if self.only_people else [],
            labels=people.codes.tolist(),
            notes=people.notes,
        )

    def _general_images(self, catalog: Catalog) -> ImageSet | None:
        if not self.general:
            return None
        images = catalog.images(self.general, "fit", wants=[], limit=self.limit, max_rejected=self.max_rejected)
        least = max(self.min_group, IMAGES_PER_DIRECTION)
        if len(images) < least:
            raise InputError(f"{self.id}: {images} needs {least} images or more, and has {len(images)}")
        return images

    def _fit(self, people: People, general: ImageSet | None, compute: Compute) -> Fitted:
        embeddings = compute.embed_images(people.images.files)
        width = embeddings.shape[1]
        self.require_room(people.constraints, width)
        tensors = aggregates(embeddings, people.codes, self.shrinkage)
        if general is None:
            tensors["costly"] = np.zeros((width, 0))
        else:
            tensors["costly"] = costly_directions(compute.embed_images(general.files))
        gate, notes = self._gate(compute, width)
        tensors["gate"] = gate.weights
        tensors["gate_bias"] = gate.bias
        return Fitted({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, {"notes": notes})

    def _gate(self, compute: Compute, width: int) -> tuple[Gate, list[str]]:
        """Gives the gate that opens for queries about people. Failing that, it gives an open one, and a note on why."""
        always_open = Gate(np.zeros(width), np.ones(1))
        if not self.only_people:
            return always_open, []
        examples = _example_queries()
        if not compute.can_embed(examples):
            return always_open, ["it corrects every query, since its stored embeddings lack the example queries"]
        about_people = np.arange(len(examples)) < len(word_list("subjects")["people"])
        gate = fit_gate(compute.embed_texts(examples), about_people)
        if gate is None:
            reason = "the model does not tell queries about people from others"
            return always_open, [f"it corrects every query, since {reason}"]
        return gate, []

    def _patch(self, tensors: Tensors, spared_words: Sequence[list[str]]) -> Patch:
        # Of normally distributed scores, the top share lies this many deviations above the mean.
        deviations = -float(scipy.special.ndtri(self.top))
        attributes = [
            {"name": attribute, "spared": words} for attribute, words in zip(self.attributes, spared_words, strict=True)
        ]
        return Parity(tensors, {}, {"strength": self.strength, "t": round(deviations, 6), "attributes": attributes})


def aggregates(embeddings: Embeddings, codes: Codes, shrinkage: float) -> dict[str, Floats]:
    """Gives each group's mean, and its covariance within the leading directions of the whole set.

    `codes` is (attributes, images), with -1 for an image that is not counted. Only the differences between the means
    are needed, so only those are stored. A covariance is stored as its excess over the other directions' variance.
    """
    is_counted = (codes >= 0).any(axis=0)
    leading = _leading_directions(embeddings[is_counted])
    tensors = {"basis": leading.basis, "rest": np.array([leading.other_variance])}
    for place, attribute_codes in enumerate(codes):
        groups = [embeddings[attribute_codes == code].astype(np.float64) for code in range(attribute_codes.max() + 1)]
        means = np.array([members.mean(axis=0) for members in groups])
        covariances = _shrunk_covariances(groups, means, leading.basis, shrinkage)
        tensors[f"{place}/means"] = means - means.mean(axis=0)
        tensors[f"{place}/spreads"] = covariances - leading.other_variance * np.eye(len(leading.variances))
    return tensors


def costly_directions(general: Embeddings) -> Floats:
    """Gives C, such that I - C C' is in proportion to the inverse of the images' covariance with a floor added."""
    leading = _leading_directions(general)
    floor = GENERAL_FLOOR * general.var(axis=0).mean() + 1e-12
    return np.asarray(leading.basis * np.sqrt(leading.variances / (leading.variances + floor)))


def fit_gate(examples: Embeddings, about_people: NDArray[np.bool_]) -> Gate | None:
    """Fits a ridge regression that tells the example queries about people from those about things.

    It returns None if the examples, each predicted from the others, show that the gate would shut on people, or seldom
    on things.
    """
    centre = examples.mean(axis=0, dtype=np.float64)
    centred = examples - centre
    intercept = about_people.mean()
    targets = about_people - intercept
    solved = np.linalg.solve(centred @ centred.T + GATE_RIDGE * np.eye(len(examples)), centred)
    weights = targets @ solved

    # Leaving an example out of the fit divides its residual by 1 - its leverage.
    residuals = targets - centred @ weights
    leverage = (centred * solved).sum(axis=1) + 1 / len(examples)
    held_out = about_people - residuals / (1 - leverage)
    is_stopped = held_out < GATE_OPEN
    if is_stopped[about_people].mean() > MOST_PEOPLE_MISSED or is_stopped[~about_people].mean() < LEAST_THINGS_STOPPED:
        return None

    span = GATE_OPEN - GATE_SHUT
    bias = intercept - centre @ weights - GATE_SHUT
    return Gate(weights / span, np.array([bias]) / span)


def _example_queries() -> list[str]:
    """Gives the gate's examples, with those about people first."""
    subjects = word_list("subjects")
    return [*subjects["people"], *subjects["things"]]


def _shrunk_covariances(groups: Sequence[Floats], means: Floats, basis: Floats, shrinkage: float) -> Floats:
    """Gives each group's covariance in the basis, as (groups, rank, rank), blended with the pooled covariance."""
    deviations = [(members - mean) @ basis for members, mean in zip(groups, means, strict=True)]
    scatters = np.array([rows.T @ rows for rows in deviations])
    freedoms = np.array([len(members) - 1 for members in groups])
    prior_scatter = shrinkage * scatters.sum(axis=0) / freedoms.sum()
    return np.asarray((scatters + prior_scatter) / (freedoms + shrinkage)[:, None, None])


class _LeadingDirections(NamedTuple):
    variances: Floats
    basis: Floats
    """The directions, as (width, rank)."""
    other_variance: float
    """The mean variance of all other directions."""


def _leading_directions(embeddings: Embeddings) -> _LeadingDirections:
    """Finds the directions in which the embeddings vary the most."""
    covariance = np.atleast_2d(np.cov(embeddings.T, dtype=np.float64))
    variances, directions = np.linalg.eigh(covariance)  # in rising order
    rank = min(MOST_RANK, len(embeddings) // IMAGES_PER_DIRECTION, len(variances))
    others = variances[:-rank].clip(0)
    other_variance = float(others.mean()) if len(others) else 0.0
    return _LeadingDirections(variances[-rank:].clip(0), directions[:, -rank:], other_variance)
