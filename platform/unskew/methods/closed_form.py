"""The base of the methods that need no training: one cached fit on embeddings, and then a patch for any strength."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, ClassVar, Self

from numpy.typing import NDArray
from pydantic import Field, model_validator

from unskew.compute import Compute, Fitted, Needs
from unskew.data.catalog import Catalog
from unskew.data.items import Attributes, ImageSet
from unskew.data.label_settings import ESTIMATED, GivenDescriptions, LabelsRef, require_described
from unskew.data.search_pool import SearchPool
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.data.text.descriptions import descriptions_of
from unskew.errors import InputError
from unskew.methods.base import Method
from unskew.methods.people.base import People, Sample
from unskew.methods.people.sources import AnsweredPeople, EstimatedPeople, LabelledPeople
from unskew.methods.search_space import Between
from unskew.methods.spared_queries import SPARING_SETTINGS, Sparing
from unskew.models.patches.fitted_on import ORIGIN_KEY, FittedOn
from unskew.models.patches.kinds import Patch
from unskew.result import Coverage
from unskew.settings import Count, Number, is_unset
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
    """How strongly the correction is applied, from 0, which changes nothing, to 1, which applies it in full."""

    def require_room(self, constraints: int, width: int) -> None:
        """Refuses a fit that would remove as many directions as the embeddings have."""
        if constraints >= width:
            raise InputError(
                f"{self.id}: its groups would remove {constraints} directions, which leaves nothing of the embeddings' "
                f"{width} dimensions; use fewer groups"
            )


class ClosedFormMethod(ClosedFormBase):
    """Subclass this for a method that works out its patch from the embeddings of images of people, and their groups.

    It brings the settings `data`, `labels`, `attributes`, `strength` and a few more, and a sweep searches `strength`.
    A subclass sets `version`, adds any fields that it needs, and writes `prepare`:

        def prepare(self, catalog):
            def fit(sample, compute):
                return Fitted({"direction": ...})  # from `sample.embeddings` and `sample.codes`

            def patch(tensors):
                return Affine(...)  # from `tensors["direction"]` and `self.strength`

            return self.recipe(self.people(catalog), fit, patch)

    The patch must act on finished embeddings, as `Mask` and `Affine` do.
    """

    data_settings: ClassVar[tuple[str, ...]] = ("data", "labels", "descriptions", "attributes", "limit", "max_rejected")

    data: Data | None = None
    """The images of people to learn from, with a column of labels for each attribute.

    With `labels` it needs no such columns, and defaults to all the images of the model's `index`.
    """
    labels: LabelsRef | None = Field(None, exclude_if=is_unset)
    """Where the groups come from, instead of the data's columns.

    It is a table from `unskew label`, or `estimated` for the model's own estimates.
    """
    descriptions: GivenDescriptions = Field(default_factory=dict, exclude_if=is_unset)
    """With `labels: estimated`, texts that describe each group's images, as `{ATTRIBUTE: {GROUP: [TEXT]}}`.

    Gender and skin tone are built in.
    """
    attributes: Attributes
    """The attributes to correct for, such as `gender`."""
    limit: Count | None = None
    """Learns from a random sample of at most this many images. Defaults to all, and with `labels` to at most 10,000."""
    max_rejected: Number = Field(0.1, ge=0, le=1)
    """The job fails if more than this share of the images is missing or unreadable."""
    min_group: Count = Field(10, ge=5)
    """A group with fewer images than this is not corrected for, so that nothing in the patch stands for one person."""

    @model_validator(mode="after")
    def _has_groups(self) -> Self:
        if self.data is None and self.labels is None:
            raise ValueError(
                "needs `data` with labels; or, to learn from the model's index, `labels: estimated` or a table from "
                "`unskew label` as `labels`"
            )
        require_described(self.descriptions, self.attributes, self.labels)
        return self

    @property
    def sources(self) -> set[str]:
        """With `labels`, the data is not divided, since it is the very pool that will be searched."""
        return {self.data.ref} if self.data and not self.labels else set()

    def people(self, catalog: Catalog) -> People:
        """Fixes the images to learn from, and the source of their groups."""
        with self._naming_itself():
            if self.labels is None:
                assert self.data is not None
                images = catalog.images(
                    self.data, "fit", wants=self.attributes, limit=self.limit, max_rejected=self.max_rejected
                )
                return LabelledPeople.of(images, self.attributes, self.min_group)
            pool = self._pool(catalog)
            if self.labels != ESTIMATED:
                return AnsweredPeople.of(pool, self.labels, self.attributes, self.min_group, self.limit, catalog.seed)
            described = {attribute: descriptions_of(attribute, self.descriptions) for attribute in self.attributes}
            return EstimatedPeople.of(pool, described, self.min_group, self.limit, catalog.seed)

    def recipe(
        self, people: People, fit: Callable[[Sample, Compute], Fitted], patch: Callable[[Tensors], Patch], **more: Any
    ) -> "ClosedFormRecipe":
        """`more` has any other fields of the recipe, such as further `images` or `texts` that `fit` embeds."""

        def fit_and_describe(compute: Compute) -> Fitted:
            with self._naming_itself():
                sample = people.sample(compute)
            fitted = fit(sample, compute)
            fitted_on = FittedOn.of(
                people.images.data,
                sample.embeddings,
                sample.codes,
                sample.counted.groups,
                estimated=people.is_estimated,
            )
            notes = [*sample.counted.notes, *fitted.report.get("notes", ())]
            return Fitted(fitted.tensors, {**fitted.report, "notes": notes, ORIGIN_KEY: fitted_on.model_dump()})

        return ClosedFormRecipe(self, fit_and_describe, patch, people=people, labels=people.labels, **more)

    def _pool(self, catalog: Catalog) -> SearchPool:
        if self.data is not None:
            return catalog.pool_to_learn_from(self.data, self.max_rejected)
        if catalog.searched_index is None:
            raise InputError("it needs images to learn from: give --data, or the model's --index")
        return catalog.whole_index()

    @contextmanager
    def _naming_itself(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            error.args = (f"{self.id}: {error}",)  # it keeps its class, by which callers tell its cause
            raise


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
    people: People | None = None
    images: Sequence[ImageSet] = ()
    """The images that `fit` embeds, besides the people."""
    texts: Sequence[str] = ()
    """The texts that `fit` embeds."""
    optional_texts: Sequence[str] = ()
    """The texts that `fit` embeds only if `compute.can_embed` them."""
    labels: Any = None
    """All else that `fit` reads, as JSON values. What is missing here can change without a new fit."""
    seen_prompts: Exposure = field(default_factory=Exposure)
    """The prompts and concepts that `fit` learns from, on which the patched model must not be judged."""

    @property
    def needs(self) -> Needs:
        of_people = self.people.needs if self.people else Needs()
        files = [file for images in self.images for file in images.files]
        return Needs([*of_people.images, *files], [*of_people.texts, *self.texts], optional=self.optional_texts)

    @property
    def exposure(self) -> Exposure:
        exposure = self.seen_prompts | self.people.exposure if self.people else self.seen_prompts
        for images in self.images:
            exposure |= images.exposure
        return exposure

    @property
    def coverage(self) -> list[Coverage]:
        return [images.coverage(self.settings.id, {}, {}) for images in self._all_images]

    @property
    def protocol(self) -> str:
        items = [(images.column("hash"), images.column("id")) for images in self._all_images]
        return digest_of(items, list(self.texts), list(self.optional_texts), self.labels)

    def make(self, compute: Compute) -> Patch:
        settings = self.settings.model_dump(mode="json", exclude={"id", *self.settings.data_settings})
        fitted = compute.remember(self._fit_key(settings), lambda: self.fit(compute))
        report = {"notes": [], **fitted.report}
        origin = {"settings": settings, "fit": report}
        if ORIGIN_KEY in report:
            origin[ORIGIN_KEY] = report.pop(ORIGIN_KEY)
        return replace(self.patch(fitted.tensors), origin=origin)

    @property
    def _all_images(self) -> list[ImageSet]:
        return [self.people.images, *self.images] if self.people else list(self.images)

    def _fit_key(self, settings: Mapping[str, Any]) -> str:
        only_for_patch = {"strength", *self.settings.after_fit}
        if isinstance(self.settings, Sparing):
            only_for_patch |= SPARING_SETTINGS
        shaping = {name: value for name, value in settings.items() if name not in only_for_patch}
        names = (
            (PurePosixPath(self.people.images.data).name, self.people.groups) if self.people else None
        )  # as in `FittedOn`
        return digest_of(self.settings.version, shaping, self.protocol, names)
