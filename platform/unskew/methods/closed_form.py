"""The base of the methods that need no training: one cached fit on embeddings, and then a patch for any strength."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from numpy.typing import NDArray
from pydantic import Field

from unskew.compute import Compute, Fitted, Needs
from unskew.data.catalog import Catalog
from unskew.data.items import Attributes, ImageSet
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.methods.base import Method
from unskew.methods.labelled_people import People, labelled_people
from unskew.methods.search_space import Between
from unskew.methods.spared_queries import SPARING_SETTINGS, Sparing
from unskew.models.patches.kinds import Patch
from unskew.result import Coverage
from unskew.settings import Count, Number
from unskew.storage.hashing import digest_of

Tensors = Mapping[str, NDArray[Any]]


class ClosedFormBase(Method):
    """Every closed-form method has a version and a strength, whether it learns from images or from texts alone."""

    space = {"strength": Between(low=0.25, high=1)}  # noqa: RUF012
    trains = False
    closed_form = True
    version: ClassVar[int]
    """This is part of a fit's cache key. Raise it when the same settings would give another fit."""

    strength: Number = Field(1.0, ge=0, le=1)
    """0 changes nothing."""

    def require_room(self, constraints: int, width: int) -> None:
        """Refuses a fit that would remove as many directions as the embeddings have."""
        if constraints >= width:
            raise InputError(
                f"{self.id}: {constraints} constraints leave nothing of {width} dimensions; use fewer groups"
            )


class ClosedFormMethod(ClosedFormBase):
    """Subclass this for a method that works out its patch from the embeddings of labelled images of people.

    It brings the settings `data`, `attributes`, `strength` and a few more, and a sweep searches `strength`. A subclass
    sets `version`, adds any fields that it needs, and writes `prepare`:

        def prepare(self, catalog):
            people = self.people(catalog)

            def fit(compute):
                embeddings = compute.embed_images(people.images.files)
                return Fitted({"direction": ...})  # from `embeddings` and `people.codes`

            def patch(tensors):
                return Affine(...)  # from `tensors["direction"]` and `self.strength`

            return ClosedFormRecipe(self, fit, patch, [people.images], labels=people.codes.tolist())

    The patch must act on finished embeddings, as `Mask` and `Affine` do.
    """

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
        """Gives the `fit` images of `data`, with each one's group under every attribute."""
        images = catalog.images(
            self.data, "fit", wants=self.attributes, limit=self.limit, max_rejected=self.max_rejected
        )
        return labelled_people(images, self.attributes, self.min_group, self.id)


@dataclass(frozen=True)
class ClosedFormRecipe:
    """A closed-form method's `prepare` returns this recipe, which runs `fit` once and `patch` every time.

    A fit is cached under the model, the method's `version`, its settings, and the `images`, texts and `labels` below.
    `strength` and the settings in `after_fit` are left out of that key, so only `patch` may read them. Those in
    `data_settings` are left out too, since the items stand for them.
    """

    settings: ClosedFormBase
    """The method itself."""
    fit: Callable[[Compute], Fitted]
    """It does the costly work, and returns named arrays. Any sentences under "notes" in its report are shown."""
    patch: Callable[[Tensors], Patch]
    """It turns those arrays into the patch, and should be cheap."""
    images: Sequence[ImageSet] = ()
    """The images that `fit` embeds."""
    texts: Sequence[str] = ()
    """The texts that `fit` embeds."""
    optional_texts: Sequence[str] = ()
    """The texts that `fit` embeds only if `compute.can_embed` them."""
    labels: Any = None
    """All else that `fit` reads, as JSON values. What is missing here can change without a new fit."""
    seen_prompts: Exposure = field(default_factory=Exposure)
    """The prompts and concepts that `fit` learns from, on which the patched model must not be judged."""
    notes: Sequence[str] = ()
    """Sentences for the report."""

    @property
    def needs(self) -> Needs:
        files = [file for images in self.images for file in images.files]
        return Needs(files, self.texts, optional=self.optional_texts)

    @property
    def exposure(self) -> Exposure:
        exposure = self.seen_prompts
        for images in self.images:
            exposure |= images.exposure
        return exposure

    @property
    def coverage(self) -> list[Coverage]:
        return [images.coverage(self.settings.id, {}, {}) for images in self.images]

    @property
    def protocol(self) -> str:
        items = [(images.column("hash"), images.column("id")) for images in self.images]
        return digest_of(items, list(self.texts), list(self.optional_texts), self.labels)

    def make(self, compute: Compute) -> Patch:
        settings = self.settings.model_dump(mode="json", exclude={"id", *self.settings.data_settings})
        fitted = compute.remember(self._fit_key(settings), lambda: self.fit(compute))
        notes = [*self.notes, *fitted.report.get("notes", ())]
        origin = {"settings": settings, "fit": {**fitted.report, "notes": notes}}
        return replace(self.patch(fitted.tensors), origin=origin)

    def _fit_key(self, settings: Mapping[str, Any]) -> str:
        only_for_patch = {"strength", *self.settings.after_fit}
        if isinstance(self.settings, Sparing):
            only_for_patch |= SPARING_SETTINGS
        shaping = {name: value for name, value in settings.items() if name not in only_for_patch}
        return digest_of(self.settings.version, shaping, self.protocol)
