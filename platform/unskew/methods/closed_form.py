"""What the closed-form methods share: one fit on embeddings, and then a patch for any strength."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from unskew.compute import Compute, Fitted, Needs
from unskew.data.catalog import Catalog
from unskew.data.items import Attributes, ImageSet
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.methods.base import Method
from unskew.methods.space import Between
from unskew.methods.sparing import SPARING
from unskew.metrics.ranking import Codes
from unskew.metrics.resampling import MOST_GROUPS
from unskew.models.patches.kinds import Patch
from unskew.result import Coverage
from unskew.settings import Count, Number
from unskew.storage.files import digest_of


class ClosedForm(Method):
    space = {"strength": Between(low=0.25, high=1)}  # noqa: RUF012
    trains = False
    version: ClassVar[int]
    """Part of a fit's cache key. It rises when the same settings would give another fit."""

    strength: Number = Field(1.0, ge=0, le=1)
    """0 changes nothing."""

    def require_room(self, constraints: int, width: int) -> None:
        if constraints >= width:
            raise InputError(
                f"{self.id}: {constraints} constraints leave nothing of {width} dimensions; use fewer groups"
            )


@dataclass(frozen=True)
class ClosedRecipe:
    settings: ClosedForm
    fit: Callable[[Compute], Fitted]
    patch: Callable[[Mapping[str, NDArray[Any]]], Patch]
    pictures: Sequence[ImageSet] = ()
    texts: Sequence[str] = ()
    optional: Sequence[str] = ()
    labels: Any = None
    """As JSON, all else that the fit reads."""
    prompts: Exposure = field(default_factory=Exposure)
    notes: Sequence[str] = ()

    @property
    def needs(self) -> Needs:
        return Needs([file for images in self.pictures for file in images.files], self.texts, optional=self.optional)

    @property
    def exposure(self) -> Exposure:
        return reduce(or_, (images.exposure for images in self.pictures), self.prompts)

    @property
    def coverage(self) -> list[Coverage]:
        return [images.coverage(self.settings.id, {}, {}) for images in self.pictures]

    @property
    def protocol(self) -> str:
        items = [(images.column("hash"), images.column("id")) for images in self.pictures]
        return digest_of(items, list(self.texts), list(self.optional), self.labels)

    def make(self, compute: Compute) -> Patch:
        settings = self.settings.model_dump(mode="json", exclude={"id", *self.settings.data_settings})
        shaping = {key: value for key, value in settings.items() if key not in {"strength", *SPARING}}
        key = digest_of(self.settings.version, shaping, self.protocol)
        fitted = compute.remember(key, lambda: self.fit(compute))
        report = {**fitted.report, "notes": [*self.notes, *fitted.report.get("notes", ())]}
        return replace(self.patch(fitted.tensors), origin={"settings": settings, "fit": report})


class People(NamedTuple):
    images: ImageSet
    codes: NDArray[np.intp]
    """(attributes, images), with -1 for an image that has no label, or is of a group that is too small."""
    groups: dict[str, list[str]]
    """Each attribute's labels, the small groups' too."""
    notes: list[str]

    @property
    def constraints(self) -> int:
        return int(self.codes.max(axis=1).sum())


class OnPeople(ClosedForm):
    data_settings: ClassVar[tuple[str, ...]] = ("data", "attributes", "limit", "max_rejected")

    data: Data
    """Images of people, labelled with the attributes."""
    attributes: Attributes
    limit: Count | None = None
    """The size of a seeded, stratified sample."""
    max_rejected: Number = Field(0.1, ge=0, le=1)
    min_group: Count = Field(10, ge=5)
    """A group with fewer images is left out, so that the patch holds nothing that stands for one person."""

    @property
    def sources(self) -> set[str]:
        return {self.data.ref}

    def people(self, catalog: Catalog) -> People:
        images = catalog.images(
            self.data, "fit", wants=self.attributes, limit=self.limit, max_rejected=self.max_rejected
        )
        codes, groups = images.coded_together(self.attributes)
        kept, notes = _large_groups(codes, images.clusters, self.min_group), []
        for before, own, attribute in zip(codes, kept, self.attributes, strict=True):
            sizes = dict(zip(groups[attribute], _sizes(before, images.clusters).tolist(), strict=True))
            large = np.unique(own[own >= 0])
            if not 2 <= len(large) <= MOST_GROUPS:
                raise InputError(
                    f"{self.id}: {attribute} needs 2 to {MOST_GROUPS} groups of {self.min_group} images or more, and "
                    f"{images} has {len(large)}: {_counted(sizes)}; the images of one cluster count as one"
                )
            own[own >= 0] = np.searchsorted(large, own[own >= 0])
            if small := {group: size for code, (group, size) in enumerate(sizes.items()) if code not in large}:
                notes.append(f"these {attribute} groups are too small, and are not corrected for: {_counted(small)}")
        return People(images, kept, groups, notes)


def _large_groups(codes: NDArray[np.intp], clusters: Codes, least: int) -> NDArray[np.intp]:
    """With -1 for the groups of too few clusters, since a cluster may be one person.

    If few images are counted by some attributes and not by others, the difference of two aggregates would stand for
    those few. So they are counted by none.
    """
    while True:
        kept = np.array(
            [np.where(_sizes(own, clusters)[own] >= least, own, -1) if own.max() >= 0 else own for own in codes]
        )
        patterns = np.unique(kept >= 0, axis=1, return_inverse=True)[1].ravel()
        kept[:, _sizes(patterns, clusters)[patterns] < least] = -1
        if np.array_equal(kept, codes):
            return kept
        codes = kept


def _sizes(codes: NDArray[np.intp], clusters: Codes) -> NDArray[np.intp]:
    """How many clusters each code has."""
    return np.bincount(np.unique(np.stack([codes, clusters])[:, codes >= 0], axis=1)[0])


def _counted(sizes: Mapping[str, int]) -> str:
    shown = ", ".join(f"{group} ({size})" for group, size in list(sizes.items())[:9])
    return shown + (f" and {len(sizes) - 9} more" if len(sizes) > 9 else "")
