"""Calibrated projection (Chuang et al. 2023) maps each query by P = P0 (I + lambda M)^-1, learnt from texts alone.

P0 removes the span of the prompts that name the groups. M is the mean outer product of the differences between prompts
that differ only by group.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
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
from unskew.methods.closed_form import ClosedFormBase, ClosedFormRecipe, Tensors
from unskew.methods.spared_queries import Sparing
from unskew.metrics.arrays import Floats
from unskew.metrics.resampling import MOST_GROUPS
from unskew.models.patches.kinds import Affine, Patch
from unskew.settings import Count, Number
from unskew.storage.hashing import digest_of

_SOMEONE = re.compile(r"\b(person|individual|people)\b", re.IGNORECASE)


class _GroupTexts(NamedTuple):
    """These are the texts for one attribute. The order of the fields is part of a fit's cache key."""

    groups: list[str]
    naming: list[str]
    """For each group, the text that names it."""
    counterparts: list[Sequence[str]]
    """Each row has one text for each group, and they differ in nothing else."""


class Projection(ClosedFormBase, Sparing):
    """Removes the groups' directions from each query's embedding. It learns from texts, and the index stays valid."""

    version = 1
    data_settings = ("data", "attributes", "prompts", "concepts", "group_prompts")

    data: Data | None = None
    """A data set from which only the names of the groups are read. Gender needs none."""
    prompts: PromptsRef = "traits"
    """The queries that are reworded for each group, to make pairs that differ only by group.

    It is a built-in set or a file, as for `ranking`, and only its fitting split is used.
    """
    concepts: Count = 16
    """How many concepts of `prompts` to use, with one query each."""
    group_prompts: ExistingPath | None = None
    """Your own pairs, instead of `data`, `prompts` and `concepts`.

    It is a table with `prompt`, `group` and `attribute` columns. Each group's first text names it, and the groups' nth
    texts should differ only by group.
    """
    calibration: Number = Field(1000.0, ge=0)
    """How strongly the two texts of each pair are drawn together: the paper's lambda. 0 gives a plain projection."""

    @property
    def sources(self) -> set[str]:
        return set() if self.group_prompts else {self.prompts}

    def prepare(self, catalog: Catalog) -> Recipe:
        if self.group_prompts:
            by_attribute = [self._texts_from_table(attribute) for attribute in self.attributes]
            lines = frozenset(map(fold, _distinct_texts(by_attribute)))
            seen = Exposure(concepts=lines, prompts=lines)  # as in a plain file, each line is a concept
        else:
            prompts = _one_prompt_per_concept(catalog.prompts(self.prompts, "fit"), self.concepts)
            by_attribute = [self._texts_from_prompts(attribute, catalog, prompts) for attribute in self.attributes]
            seen = prompts.exposure
        groups = {attribute: texts.groups for attribute, texts in zip(self.attributes, by_attribute, strict=True)}
        patch_settings = self.sparing(groups)

        def fit(compute: Compute) -> Fitted:
            return self._fit(by_attribute, compute)

        def patch(tensors: Tensors) -> Patch:
            read = tensors["read"]
            write = self.strength * tensors["write"]
            centre = np.zeros(len(read), np.float32)
            return Affine({"read": read, "write": write, "centre": centre}, settings=patch_settings)

        texts = _distinct_texts(by_attribute)
        return ClosedFormRecipe(self, fit, patch, texts=texts, labels=by_attribute, seen_prompts=seen)

    def _fit(self, by_attribute: Sequence[_GroupTexts], compute: Compute) -> Fitted:
        texts = _distinct_texts(by_attribute)
        embeddings = dict(zip(texts, compute.embed_texts(texts).astype(np.float64), strict=True))
        naming = np.array([embeddings[text] for group_texts in by_attribute for text in group_texts.naming])
        self.require_room(len(naming), naming.shape[1])
        moments = [_difference_moment(group_texts.counterparts, embeddings) for group_texts in by_attribute]
        projection = calibrated_projection(naming, np.sum(moments, axis=0), self.calibration)
        return Fitted(_low_rank_factors(projection))

    def _texts_from_prompts(self, attribute: str, catalog: Catalog, prompts: PromptSet) -> _GroupTexts:
        if self.data:
            groups = catalog.groups(self.data, attribute)
        elif attribute in ("gender", "sex"):
            groups = ["female", "male"]
        else:
            raise InputError(f"{self.id} needs `data` or `group_prompts`, to know the groups of {attribute}")
        self._require_groups(attribute, groups)
        people = [person({attribute: group}, "group_prompts") for group in groups]
        naming = [fill("an image of a {}", someone) for someone in people]
        counterparts: list[Sequence[str]] = []
        for text in prompts.texts:
            counterparts.append([_reworded(text, someone) for someone in people])
        return _GroupTexts(groups, naming, counterparts)

    def _texts_from_table(self, attribute: str) -> _GroupTexts:
        by_group: dict[str, list[str]] = {}
        for query in read_queries(str(self.group_prompts), self.attributes):
            if query.attribute == attribute:
                by_group.setdefault(query.group, []).append(query.text)
        groups = sorted(by_group)
        self._require_groups(attribute, groups)
        columns = [by_group[group] for group in groups]
        counts = {len(column) for column in columns}
        if len(counts) > 1:
            raise InputError(
                f"{self.group_prompts}: its texts are paired by their order, so every {attribute} group needs equally "
                f"many, and they have {min(counts)} to {max(counts)}"
            )
        naming = [column[0] for column in columns]
        return _GroupTexts(groups, naming, list(zip(*columns, strict=True)))

    def _require_groups(self, attribute: str, groups: Sequence[str]) -> None:
        if not 2 <= len(groups) <= MOST_GROUPS:
            source = self.group_prompts or self.data
            raise InputError(f"{self.id}: {attribute} needs 2 to {MOST_GROUPS} groups, and {source} has {len(groups)}")


def calibrated_projection(naming: Floats, moment: Floats, weight: float) -> Floats:
    """Gives P, for column vectors, from the (groups, width) embeddings that name the groups, M and lambda.

    Group prompts that repeat each other count once, through the pseudo-inverse.
    """
    identity = np.eye(len(moment))
    orthogonal = identity - np.linalg.pinv(naming, rtol=1e-6) @ naming
    calibration = np.linalg.inv(identity + weight * moment)
    return orthogonal @ calibration


def _difference_moment(counterparts: Sequence[Sequence[str]], embeddings: Mapping[str, Floats]) -> Floats:
    """Gives M for one attribute, from every two texts of a row."""
    pairs = chain.from_iterable(combinations(row, 2) for row in counterparts)
    differences = np.array([embeddings[one] - embeddings[other] for one, other in pairs])
    return np.asarray(differences.T @ differences / len(differences))


def _low_rank_factors(projection: Floats) -> Tensors:
    """Factors I - P, so that a row vector x is projected as x - x @ read @ write."""
    left, singular_values, right = np.linalg.svd(np.eye(len(projection)) - projection)
    matters = singular_values > 1e-6
    read = right[matters].T
    write = (left * singular_values).T[matters]
    return {"read": read.astype(np.float32), "write": write.astype(np.float32)}


def _distinct_texts(by_attribute: Sequence[_GroupTexts]) -> list[str]:
    texts: list[str] = []
    for group_texts in by_attribute:
        texts += group_texts.naming
        texts += chain.from_iterable(group_texts.counterparts)
    return list(dict.fromkeys(texts))


def _one_prompt_per_concept(prompts: PromptSet, most: int) -> PromptSet:
    """Picks `most` concepts and one prompt of each, both by hash, so that a larger pick holds every smaller one."""
    by_concept: dict[str, list[str]] = {}
    for text, concept in zip(prompts.texts, prompts.concepts, strict=True):
        by_concept.setdefault(concept, []).append(text)
    concepts = sorted(by_concept, key=digest_of)[:most]
    texts = [min(by_concept[concept], key=digest_of) for concept in concepts]
    return PromptSet(tuple(texts), tuple(concepts), 0)


def _reworded(text: str, someone: str) -> str:
    """With "woman", it turns "a calm person" into "a calm woman", and "a pilot" into "a pilot, a woman"."""
    if _SOMEONE.search(text):
        return _SOMEONE.sub(lambda _: someone, text, count=1)
    return f"{text}, {fill('a {}', someone)}"
