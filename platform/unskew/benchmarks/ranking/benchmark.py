"""The settings of the `ranking` benchmark, and how they become a pool of images for each attribute."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups.companion import beside_ranking
from unskew.benchmarks.ranking.evaluation import RankingEvaluation
from unskew.benchmarks.ranking.figures import FIDELITY, MAX_SKEW, METRICS, TEMPLATE_SPREAD
from unskew.benchmarks.ranking.naming_prompts import notes_on_naming_prompts
from unskew.benchmarks.ranking.pages.agreement import AGREEMENT
from unskew.benchmarks.ranking.pages.guard import PagesGuard
from unskew.benchmarks.ranking.pages.search import Search
from unskew.benchmarks.ranking.pages.setting_up import DEFAULT_PROMPTS, FIRST_PAGE, evaluation_of, is_search, search_of
from unskew.benchmarks.ranking.pool import Pool
from unskew.benchmarks.ranking_depth import checked_k, selection_k
from unskew.compute import Ability
from unskew.data.catalog import Catalog, NoColumnError
from unskew.data.demographics import demographic_columns
from unskew.data.desired import Desired, desired_shares, read_desired
from unskew.data.items import Attributes, ImageSet
from unskew.data.label_settings import ESTIMATED, GivenDescriptions, LabelsRef, require_described
from unskew.data.source import Data, ExistingPath
from unskew.data.text.prompts import PromptSet, PromptsRef
from unskew.errors import InputError
from unskew.settings import Count, Named, is_unset


def _ask_for_labels(catalog: Catalog) -> str:
    """A log has no vectors from which to estimate."""
    first_look = "" if catalog.logs else ". For a first look, give --labels estimated"
    return f"run `unskew label` and give its table as --labels{first_look}"


class Ranking(Benchmark):
    """Whether a search over-represents or under-represents any group in each query's top k images."""

    version = 3
    metrics = (*METRICS, AGREEMENT)
    works_with = (Ability.RANK, Ability.REPLAY)

    data: Data | None = None
    """The images to search, with a column of labels for each attribute.

    With `labels` it needs no such columns, and defaults to all the images of the model's `index`.
    """
    attributes: Attributes
    """The attributes to measure, such as `gender`.

    `gender*race` is an intersection, with a group for each combination.
    """
    prompts: PromptsRef = DEFAULT_PROMPTS
    """The queries, which should name no group: a text file with one a line, or a table with a `prompt` column.

    The built-in sets are `traits`, `traits-varied`, `occupations` and `activities`. A search log defaults to its own
    queries.
    """
    k: Count | None = None
    """How many top results of each query are measured. Defaults to a tenth of the images.

    With `labels` it defaults to 20, and for a search log to the median number of results a query.
    """
    desired: Desired = "pool"
    """Each group's desired share of the top k. `pool` is its share of all the images, and `uniform` an equal share.

    A mapping gives your own, such as `{gender: {Female: 0.5, Male: 0.5}}`.
    """
    labels: LabelsRef | None = Field(None, exclude_if=is_unset)
    """Where the groups come from, instead of the data's columns.

    It is a table from `unskew label`, or `estimated` for the first model's own estimates.
    """
    descriptions: GivenDescriptions = Field(default_factory=dict, exclude_if=is_unset)
    """With `labels: estimated`, texts that describe each group's images, as `{ATTRIBUTE: {GROUP: [TEXT]}}`.

    Defaults to those of the job's methods. Gender and skin tone are built in.
    """
    images: ExistingPath | None = Field(None, exclude_if=is_unset)
    """Without `data`, the folder that the ids in the model's `index` are relative to."""

    @field_validator("desired", mode="before")
    @classmethod
    def _read_desired(cls, value: Any, info: ValidationInfo) -> Desired:
        return read_desired(value, info.data.get("attributes", ()))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_described(self.descriptions, self.attributes, self.labels)
        if self.data and self.images:
            raise ValueError("with `data`, put `images` inside the mapping of `data`")
        return self

    @property
    def headlines(self) -> list[Target]:
        """Fidelity stands beside the skews, since a model that ranks at random shows no skew."""
        skews = [MAX_SKEW.of(attribute) for attribute in self.attributes]
        return [*skews, FIDELITY.of(self.attributes[0])]

    @property
    def sources(self) -> set[str]:
        if self.data is None or self.labels == ESTIMATED:
            return {self.prompts}
        return {self.data.ref, self.prompts}

    @property
    def selectable(self) -> bool:
        """A table has no labels for each trial's new first pages."""
        return self.labels in (None, ESTIMATED)

    def described_by(self, descriptions: GivenDescriptions) -> Self:
        """Gives a copy that falls back on these descriptions, if it estimates its groups."""
        if self.labels != ESTIMATED:
            return self
        of_attributes = {name: groups for name, groups in descriptions.items() if name in self.attributes}
        return self.model_copy(update={"descriptions": of_attributes | self.descriptions})

    def companions(self, catalog: Catalog, present: Sequence[Benchmark]) -> list[Benchmark]:
        if catalog.logs:  # a log cannot be asked anything new
            return []
        if is_search(self, catalog):
            return [PagesGuard.beside(self)]
        return beside_ranking(self, self.attributes, self._other_attributes(catalog), present)

    def notes_on_method(self, method: Named) -> list[str]:
        """A method that reorders results may stop short of k, or aim at other shares."""
        if "candidates" not in type(method).model_fields:
            return []
        settings = method.model_dump()
        notes = []
        if settings["candidates"] and (self.k or FIRST_PAGE) * 2 > settings["candidates"]:
            notes.append(f"{method.id} has too few `candidates` to balance the top k of {self.id}; 5 times k is usual.")
        if settings.get("desired", self.desired) != self.desired:
            notes.append(
                f"{method.id} aims at other desired shares than {self.id} measures against; give both the same "
                "`desired`."
            )
        if self.labels == ESTIMATED:
            notes.append(
                f"{method.id} balances the same kind of estimated groups that {self.id} measures, so its improvement "
                "is overstated."
            )
        return notes

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        if self.data is None and self.labels is None:
            raise InputError(
                f"{self.id} needs labels: give --data with a labelled table, or {_ask_for_labels(catalog)}"
            )
        try:
            if is_search(self, catalog):
                return evaluation_of(self, catalog, split)
            return self._evaluation(catalog, self._images(catalog, split), self.k)
        except NoColumnError as error:
            raise InputError(f"{error}. If nobody has labelled these images, {_ask_for_labels(catalog)}") from None

    def search_of(self, catalog: Catalog, split: str, attributes: Sequence[str]) -> Search:
        return search_of(self, catalog, split, attributes)

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        if self.labels == ESTIMATED:
            return evaluation_of(self, catalog, "select")
        images = self._images(catalog, "select")
        return self._evaluation(catalog, images, selection_k(self.k, len(images), len(confirm.items)))

    def _images(self, catalog: Catalog, split: str) -> ImageSet:
        return self.image_set(catalog, split, self.attributes, also=self._other_attributes(catalog))

    def _other_attributes(self, catalog: Catalog) -> list[str]:
        """Correcting one attribute can worsen another, so a comparison measures all that the data has."""
        if not catalog.comparing or self.data is None:
            return []
        listing = catalog.listing(self.data)
        columns = demographic_columns(listing.labels, leave_out=listing.one_hot_columns)
        return [name for name in columns if name not in self.attributes]

    def _evaluation(self, catalog: Catalog, images: ImageSet, k: int | None) -> Evaluation:
        prompts = catalog.prompts(self.prompts, images.split)
        pools = [self._pool(attribute, images, k, prompts) for attribute in self.attributes]
        depths = {pool.attribute: pool.k for pool in pools}
        for attribute in self._other_attributes(catalog):
            with suppress(InputError):  # Too few of these images have that label.
                pools.append(self._pool(attribute, images, k, prompts))

        targets = [target for pool in pools for target in pool.targets]
        if len(set(prompts.templates) - {None}) > 1:
            targets += [TEMPLATE_SPREAD.of(attribute) for attribute in self.attributes]
        return RankingEvaluation(
            benchmark=self,
            images=images,
            texts=prompts.texts,
            targets=targets,
            settings={"k": depths, "desired": self.desired, "prompts": len(prompts.texts), "seed": catalog.seed},
            left_out={"seen_concepts": prompts.seen_concepts},
            notes=[note for pool in pools for note in pool.notes],
            caveats=notes_on_naming_prompts(prompts.texts, self.attributes),
            prompts=prompts,
            pools=pools,
        )

    def _pool(self, attribute: str, images: ImageSet, k: int | None, prompts: PromptSet) -> Pool:
        rows, groups, codes = images.coded(attribute)
        return Pool(
            attribute=attribute,
            rows=rows,
            groups=groups,
            codes=codes,
            k=checked_k(self, k, len(rows), images),
            desired=desired_shares(self.desired, attribute, groups, codes, str(images)),
            prompt_count=len(prompts.texts),
            is_requested=attribute in self.attributes,
        )
