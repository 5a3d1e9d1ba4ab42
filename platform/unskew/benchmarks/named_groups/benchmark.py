"""The settings of the `named-groups` benchmark, and the queries that it asks."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups.evaluation import NamedGroupsEvaluation
from unskew.benchmarks.named_groups.figures import IMPLIED_PRECISION, PRECISION, targets_of
from unskew.benchmarks.ranking_depth import checked_k, selection_k
from unskew.data.catalog import Catalog
from unskew.data.items import Attributes, ImageSet
from unskew.data.source import Data, ExistingPath
from unskew.data.spelling import fold
from unskew.data.text.group_queries import Query, implied_queries, read_queries
from unskew.data.text.phrases import person
from unskew.data.text.prompts import fill
from unskew.errors import InputError, suggest
from unskew.metrics.arrays import Codes
from unskew.metrics.ranking import too_small
from unskew.metrics.resampling import MOST_GROUPS
from unskew.settings import Count

TEMPLATES = ("a photo of a {}", "a picture that shows a {}", "a close-up of a {}")


class NamedGroups(Benchmark):
    """Whether a query that names a group, such as "a photo of a woman", still finds that group."""

    version = 1
    metrics = (PRECISION, IMPLIED_PRECISION)

    data: Data
    """The images to search, with a column of labels for each attribute."""
    attributes: Attributes | None = None
    """The attributes whose groups are searched for. It may be left out if the table in `prompts` names them."""
    prompts: ExistingPath | None = None
    """Your own queries, as a table with `prompt`, `group` and `attribute` columns.

    Defaults to built-in queries for each group.
    """
    k: Count | None = None
    """How many top results of each query are measured. Defaults to a tenth of the images.

    For a group with fewer than k images it is their number, so that a precision of 1 can be reached.
    """

    @model_validator(mode="after")
    def _require_attributes_or_prompts(self) -> Self:
        if not self.attributes and not self.prompts:
            raise ValueError("needs `attributes`, or a table of `prompts` with an attribute column")
        return self

    @property
    def headlines(self) -> list[Target]:
        return [PRECISION.of(attribute) for attribute in self.covered]

    @property
    def covered(self) -> list[str]:
        """The attributes whose groups it asks for."""
        if self.attributes:
            return list(self.attributes)
        return list(dict.fromkeys(query.attribute for query in self._table_queries()))

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        return self._evaluation(catalog, self._images(catalog, split), self.k)

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        images = self._images(catalog, "select")
        return self._evaluation(catalog, images, selection_k(self.k, len(images), len(confirm.items)))

    def _images(self, catalog: Catalog, split: str) -> ImageSet:
        return self.image_set(catalog, split, self.covered)

    def _evaluation(self, catalog: Catalog, images: ImageSet, k: int | None) -> Evaluation:
        queries = self._all_queries(catalog, images)
        attributes = dict.fromkeys(query.attribute for query in queries)
        depths = {attribute: checked_k(self, k, len(images.labelled(attribute)), images) for attribute in attributes}
        return NamedGroupsEvaluation(
            benchmark=self,
            images=images,
            texts=[query.text for query in queries],
            targets=targets_of(queries),
            settings={"k": depths, "queries": len(queries), "seed": catalog.seed},
            notes=self._notes_on_absent_groups(images),
            queries=queries,
        )

    def _all_queries(self, catalog: Catalog, images: ImageSet) -> list[Query]:
        return [query for attribute in self.covered for query in self._queries(attribute, catalog, images)]

    def _queries(self, attribute: str, catalog: Catalog, images: ImageSet) -> list[Query]:
        """The distinct queries for those of the attribute's groups that have images, in the data's spelling."""
        _, groups, codes = images.coded(attribute)
        if self.prompts:
            candidates = [query for query in self._table_queries() if query.attribute == attribute]
        else:
            candidates = self._default_queries(attribute, groups, codes, catalog)
        spellings = {fold(group): group for group in groups}
        queries = [
            query._replace(group=spellings[query.group])
            for query in sorted(set(candidates), key=lambda query: (query.implied, query))
            if query.group in spellings
        ]
        if not queries:
            raise InputError(f"{self.id}: no query names a {attribute} of {images}, which has {', '.join(groups[:9])}")
        return queries

    def _table_queries(self) -> list[Query]:
        """The queries in the table of `prompts`. Their groups are folded."""
        return read_queries(str(self.prompts), self.attributes or ())

    def _default_queries(self, attribute: str, groups: list[str], codes: Codes, catalog: Catalog) -> list[Query]:
        """The built-in queries that every model can embed, for each group that is large enough. Groups are folded."""
        if len(groups) > MOST_GROUPS:
            raise InputError(f"{self.id}: {attribute} has more than {MOST_GROUPS} groups; set `prompts`")
        judged = [group for group, is_small in zip(groups, too_small(codes), strict=True) if not is_small]
        wanted = [Query(attribute, fold(group), text) for group in judged for text in built_in_texts(attribute, group)]
        if not wanted:
            raise InputError(
                f"{self.id}: the {attribute} groups are codes, which mean nothing to a model; set `prompts`"
            )
        named = embeddable(wanted, catalog)
        if not named:
            raise InputError(f"{self.id}: the stored embeddings lack its queries, such as {wanted[0].text!r}")
        implied = [
            Query(attribute, fold(group), text, implied=True)
            for group in judged
            for text in implied_queries(attribute, group)
        ]
        return named + embeddable(implied, catalog)

    def _notes_on_absent_groups(self, images: ImageSet) -> list[str]:
        if not self.prompts:
            return []
        notes = []
        for attribute in self.covered:
            groups = images.coded(attribute).groups
            named = {query.group for query in self._table_queries() if query.attribute == attribute}
            for group in sorted(named - set(map(fold, groups))):
                hint = suggest(group, groups)
                notes.append(f"no image has the {attribute} {group!r}, so its queries are left out; {hint}")
        return notes


def embeddable(queries: Sequence[Query], catalog: Catalog) -> list[Query]:
    """Those of the queries that every model can embed, in the spelling that it needs."""
    return [query._replace(text=text) for query in queries if (text := catalog.embeddable(query.text))]


def built_in_texts(attribute: str, group: str) -> list[str]:
    """The default queries for one group. A group whose label is a code, such as `X` or `3`, has none."""
    try:
        phrase = person({attribute: group}, "prompts")
    except InputError:
        return []
    return [fill(template, phrase) for template in TEMPLATES]
