"""Rank parity: aggregates of a reference set, by which a query is moved until the groups' top scores are level."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import Field

from unskew.compute import Compute, Embeddings, Fitted
from unskew.data.catalog import Catalog
from unskew.data.source import Data
from unskew.data.text.built_in import word_list
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedRecipe, OnPeople
from unskew.methods.sparing import Sparing
from unskew.metrics.ranking import Codes, Floats
from unskew.models.patches.kinds import Parity, Patch
from unskew.settings import Number

MOST_RANK = 96
PICTURES_PER_DIRECTION = 8
"""With as many directions as images, a basis would span the images' own embeddings."""
GENERAL_FLOOR = 5
"""A move costs its effect on general photographs, plus this many times the effect of an average direction."""
GATE_RIDGE, GATE_SHUT, GATE_OPEN = 0.2, 0.2, 0.35
"""Things are regressed to 0 and people to 1. The gate opens well below a half, since missing a person is worse."""


class RankParity(OnPeople, Sparing):
    """Moves each query the least that gives the groups equal shares of its top results. Images do not change."""

    version = 1
    data_settings = (*OnPeople.data_settings, "general")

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
        return {self.data.ref, *([self.general.ref] if self.general else [])}

    def prepare(self, catalog: Catalog) -> Recipe:
        people, subjects = self.people(catalog), word_list("subjects")
        words, pictures = self.spared_words(people.groups), [people.images]
        if self.general:
            general = catalog.images(self.general, "fit", wants=[], limit=self.limit, max_rejected=self.max_rejected)
            if len(general) < (least := max(self.min_group, PICTURES_PER_DIRECTION)):
                raise InputError(f"{self.id}: {general} needs {least} images or more, and has {len(general)}")
            pictures.append(general)
        examples = [*subjects["people"], *subjects["things"]] if self.only_people else []

        def fit(compute: Compute) -> Fitted:
            embeddings = compute.embed_images(people.images.files)
            self.require_room(people.constraints, width := embeddings.shape[1])
            tensors = aggregates(embeddings, people.codes, self.shrinkage)
            tensors["costly"] = costly(compute.embed_images(general.files)) if self.general else np.zeros((width, 0))
            found, why = None, "its stored embeddings lack the example queries"
            if examples and compute.can_embed(examples):
                found = gate(compute.embed_texts(examples), np.arange(len(examples)) < len(subjects["people"]))
                why = "the model does not tell queries about people from others"
            tensors["gate"], tensors["gate_bias"] = found or (np.zeros(width), np.ones(1))
            notes = [f"it corrects every query, since {why}"] if examples and not found else []
            return Fitted({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, {"notes": notes})

        def patch(fitted: Mapping[str, NDArray[Any]]) -> Patch:
            attributes = [{"name": name, "spared": own} for name, own in zip(self.attributes, words, strict=True)]
            settings = {
                "strength": self.strength,
                "t": round(-float(scipy.special.ndtri(self.top)), 6),
                "attributes": attributes,
            }
            return Parity(fitted, {}, settings)

        labels = people.codes.tolist()
        return ClosedRecipe(self, fit, patch, pictures, optional=examples, labels=labels, notes=people.notes)


def aggregates(embeddings: Embeddings, codes: Codes, shrinkage: float) -> dict[str, Floats]:
    """Each group's mean, and its covariance within the leading directions of the whole set.

    Only the differences between the means are needed, so only those are stored.
    """
    counted = (codes >= 0).any(axis=0)
    variances, basis, rest = _leading(embeddings[counted])
    tensors = {"basis": basis, "rest": np.array([rest])}
    for place, own in enumerate(codes):
        members = [embeddings[own == code].astype(np.float64) for code in range(own.max() + 1)]
        means, freedom = np.array([rows.mean(axis=0) for rows in members]), np.bincount(own[own >= 0]) - 1
        reduced = [(rows - mean) @ basis for rows, mean in zip(members, means, strict=True)]
        scatters = np.array([rows.T @ rows for rows in reduced])
        spreads = (scatters + shrinkage * scatters.sum(axis=0) / freedom.sum()) / (freedom + shrinkage)[:, None, None]
        tensors[f"{place}/means"] = means - means.mean(axis=0)
        tensors[f"{place}/spreads"] = spreads - rest * np.eye(len(variances))
    return tensors


def costly(general: Embeddings) -> Floats:
    """C, such that I - C C' is in proportion to the inverse of the images' covariance with a floor added."""
    variances, basis, _ = _leading(general)
    floor = GENERAL_FLOOR * general.var(axis=0).mean() + 1e-12
    return np.asarray(basis * np.sqrt(variances / (variances + floor)))


def gate(examples: Embeddings, about_people: NDArray[np.bool_]) -> tuple[Floats, Floats] | None:
    """A linear score that is 0 where the gate is shut and 1 where it is open.

    None if the examples, each predicted from the others, show that it would shut on people or seldom on things.
    """
    centre, share = examples.mean(axis=0, dtype=np.float64), about_people.mean()
    centred = examples - centre
    solved = np.linalg.solve(centred @ centred.T + GATE_RIDGE * np.eye(len(examples)), centred)
    weights = (about_people - share) @ solved
    leverage = (centred * solved).sum(axis=1) + 1 / len(examples)
    held_out = about_people - (about_people - share - centred @ weights) / (1 - leverage)
    if (held_out[about_people] < GATE_OPEN).mean() > 0.03 or (held_out[~about_people] < GATE_OPEN).mean() < 0.75:
        return None
    return weights / (GATE_OPEN - GATE_SHUT), np.array([share - centre @ weights - GATE_SHUT]) / (GATE_OPEN - GATE_SHUT)


def _leading(embeddings: Embeddings) -> tuple[Floats, Floats, float]:
    """The largest variances, their directions as columns, and the mean variance of the other directions."""
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(embeddings.T, dtype=np.float64)))
    rank = min(MOST_RANK, len(embeddings) // PICTURES_PER_DIRECTION, len(variances))
    others = variances[:-rank].clip(0)
    return variances[-rank:].clip(0), directions[:, -rank:], float(others.mean()) if len(others) else 0.0
