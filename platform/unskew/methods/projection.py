"""Calibrated projection (Chuang et al. 2023): P = P0 (I + lambda M)^-1, from texts alone.

P0 removes the span of the prompts that name the groups. M is the mean outer product of the differences between prompts
that differ only by group.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from unskew.compute import Compute, Fitted
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.data.source import Data, ExistingPath
from unskew.data.spelling import fold
from unskew.data.text.group_queries import read_queries
from unskew.data.text.phrases import person
from unskew.data.text.prompts import PromptSet, PromptsRef, fill
from unskew.errors import InputError
from unskew.methods.base import Recipe
from unskew.methods.closed_form import ClosedForm, ClosedRecipe
from unskew.methods.sparing import Sparing
from unskew.metrics.ranking import Floats
from unskew.metrics.resampling import MOST_GROUPS
from unskew.models.patches.kinds import Affine, Patch
from unskew.settings import Count, Number
from unskew.storage.files import digest_of

_SOMEONE = re.compile(r"\b(person|individual|people)\b", re.IGNORECASE)


class _Wording(NamedTuple):
    """One attribute's texts."""

    groups: list[str]
    named: list[str]
    """One for each group."""
    pairs: list[Sequence[str]]
    """Each has one text for each group, and they differ in nothing else."""


class Projection(ClosedForm, Sparing):
    """Projects the directions that name groups out of each query. It needs no images."""

    version = 1
    data_settings = ("data", "attributes", "prompts", "concepts", "group_prompts")

    data: Data | None = None
    """Only its groups' labels are read. Gender needs none."""
    prompts: PromptsRef = "traits"
    """The pairs are made from its fit concepts."""
    concepts: Count = 16
    """How many of those are used."""
    group_prompts: ExistingPath | None = None
    """In the place of the three above: a table with `prompt`, `group` and `attribute` columns.

    Each group's first prompt names it, and the groups' nth prompts should differ only by group.
    """
    calibration: Number = Field(1000.0, ge=0)
    """The paper's lambda."""

    @property
    def sources(self) -> set[str]:
        return set() if self.group_prompts else {self.prompts}

    def prepare(self, catalog: Catalog) -> Recipe:
        if self.group_prompts:
            wordings = [self._listed(attribute) for attribute in self.attributes]
            lines = frozenset(fold(text) for own in wordings for row in own.pairs for text in row)
            seen = Exposure(concepts=lines, prompts=lines)  # as in a plain file, each line is a concept
        else:
            prompts = _spread(catalog.prompts(self.prompts, "fit"), self.concepts)
            wordings, seen = [self._made(name, catalog, prompts) for name in self.attributes], prompts.exposure
        settings = self.sparing({name: own.groups for name, own in zip(self.attributes, wordings, strict=True)})
        texts = list(dict.fromkeys(text for own in wordings for row in (own.named, *own.pairs) for text in row))

        def fit(compute: Compute) -> Fitted:
            vectors = dict(zip(texts, compute.embed_texts(texts).astype(np.float64), strict=True))
            named = np.array([vectors[text] for own in wordings for text in own.named])
            self.require_room(len(named), named.shape[1])
            moments = [
                _moment([vectors[one] - vectors[other] for row in own.pairs for one, other in combinations(row, 2)])
                for own in wordings
            ]
            matrix = calibrated(named, np.sum(moments, axis=0), self.calibration)
            write, sizes, read = np.linalg.svd(np.eye(len(matrix)) - matrix)
            rank = sizes > 1e-6
            return Fitted(
                {"read": read[rank].T.astype(np.float32), "write": (write * sizes).T[rank].astype(np.float32)}
            )

        def patch(fitted: Mapping[str, NDArray[Any]]) -> Patch:
            tensors = {"read": fitted["read"], "write": self.strength * fitted["write"]}
            return Affine(tensors | {"centre": np.zeros(len(fitted["read"]), np.float32)}, settings=settings)

        return ClosedRecipe(self, fit, patch, texts=texts, labels=wordings, prompts=seen)

    def _made(self, attribute: str, catalog: Catalog, prompts: PromptSet) -> _Wording:
        if self.data:
            groups = catalog.groups(self.data, attribute)
        elif attribute in ("gender", "sex"):
            groups = ["female", "male"]
        else:
            raise InputError(f"{self.id} needs `data` or `group_prompts`, to know the groups of {attribute}")
        self._require_groups(attribute, groups)
        people = [person({attribute: group}, "group_prompts") for group in groups]
        pairs = [[_about(text, who) for who in people] for text in prompts.texts]
        return _Wording(groups, [fill("an image of a {}", who) for who in people], [*pairs])

    def _listed(self, attribute: str) -> _Wording:
        texts: dict[str, list[str]] = {}
        for query in read_queries(str(self.group_prompts), self.attributes):
            if query.attribute == attribute:
                texts.setdefault(query.group, []).append(query.text)
        self._require_groups(attribute, groups := sorted(texts))
        if len(counts := {len(own) for own in texts.values()}) > 1:
            raise InputError(
                f"{self.group_prompts}: prompts are paired by their order, so every {attribute} group needs equally "
                f"many, and they have {min(counts)} to {max(counts)}"
            )
        return _Wording(groups, [texts[g][0] for g in groups], list(zip(*(texts[g] for g in groups), strict=True)))

    def _require_groups(self, attribute: str, groups: Sequence[str]) -> None:
        if not 2 <= len(groups) <= MOST_GROUPS:
            where = self.group_prompts or self.data
            raise InputError(f"{self.id}: {attribute} needs 2 to {MOST_GROUPS} groups, and {where} has {len(groups)}")


def calibrated(named: Floats, moment: Floats, weight: float) -> Floats:
    """P, for column vectors. Group prompts that repeat each other count once, through the pseudo-inverse."""
    identity = np.eye(len(moment))
    return (identity - np.linalg.pinv(named, rtol=1e-6) @ named) @ np.linalg.inv(identity + weight * moment)


def _moment(differences: Sequence[Floats]) -> Floats:
    table = np.array(differences)
    return np.asarray(table.T @ table / len(table))


def _spread(prompts: PromptSet, most: int) -> PromptSet:
    """One prompt for each of `most` concepts, both picked by hash, so that more concepts only add to fewer."""
    texts: dict[str, list[str]] = {}
    for text, concept in zip(prompts.texts, prompts.concepts, strict=True):
        texts.setdefault(concept, []).append(text)
    taken = sorted(texts, key=digest_of)[:most]
    return PromptSet(tuple(min(texts[concept], key=digest_of) for concept in taken), tuple(taken), 0)


def _about(text: str, who: str) -> str:
    return _SOMEONE.sub(lambda _: who, text, count=1) if _SOMEONE.search(text) else f"{text}, {fill('a {}', who)}"
