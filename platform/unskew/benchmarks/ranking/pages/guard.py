"""`named-groups` on a search's first pages, which guards a comparison of models as it does on a labelled set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Evaluation, Measure, Scores
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups.benchmark import NamedGroups, built_in_texts, embeddable
from unskew.benchmarks.named_groups.evaluation import details_row
from unskew.benchmarks.named_groups.figures import NAME, places_by_figure, targets_of
from unskew.benchmarks.ranking.pages.evaluation import SearchEvaluation
from unskew.benchmarks.ranking.pages.search import Search
from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.demographics import plain_attributes
from unskew.data.search_pool import Rows
from unskew.data.text.descriptions import descriptions_of
from unskew.data.text.group_queries import Query, implied_queries
from unskew.errors import InputError
from unskew.metrics.arrays import Codes, Mask
from unskew.metrics.intervals import PromptMean
from unskew.metrics.pages import cluster_weights
from unskew.metrics.ranking import too_small
from unskew.storage.hashing import digest

DEPTH = 20
IMPLIED_PER_GROUP = 2
"""Each query costs a team a page of labels."""


class PagesGuard(NamedGroups):
    """It runs on a ranking's own search, and skips any attribute for which no query can be asked."""

    data: None = None  # type: ignore[assignment]
    ranking: Any
    """The benchmark that it guards."""

    @classmethod
    def beside(cls, ranking: Any) -> "PagesGuard":
        attributes = plain_attributes(ranking.attributes)
        return cls.model_construct(name=NAME, attributes=attributes, ranking=ranking, split=ranking.split)

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        search = self.ranking.search_of(catalog, split, self.covered)
        queries = [query for attribute in self.covered for query in _queries(search, attribute, catalog)]
        if not queries:
            raise InputError(f"{self.id}: no query that names a group can be tried on {search.pool}")
        attributes = dict.fromkeys(query.attribute for query in queries)
        depth = max(1, min(DEPTH, len(search.pool) // 10))
        return _GuardEvaluation(
            benchmark=self,
            search=search,
            texts=[query.text for query in queries],
            targets=targets_of(queries),
            settings={"k": dict.fromkeys(attributes, depth), "queries": len(queries), "seed": catalog.seed},
            is_selection=split == "select",
            queries=queries,
        )

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        return self.prepare(catalog, "select")


def usual_groups(attribute: str) -> list[str]:
    """The groups to offer before any image has a label. Most attributes have none."""
    try:
        return list(descriptions_of(attribute).groups)
    except InputError:
        return []


def _queries(search: Search, attribute: str, catalog: Catalog) -> list[Query]:
    """The built-in queries for each group that is large enough in the sample."""
    groups = search.groups(attribute) or usual_groups(attribute)
    if search.labels is not None and len(codes := search.sample(attribute).codes):
        is_small = too_small(codes)
        groups = [groups[code] for code in np.unique(codes) if not is_small[code]]
    named = [Query(attribute, group, text) for group in groups for text in built_in_texts(attribute, group)]
    implied = [
        Query(attribute, group, text, implied=True)
        for group in groups
        for text in implied_queries(attribute, group)[:IMPLIED_PER_GROUP]
    ]
    askable = embeddable(named, catalog)
    return askable + embeddable(implied, catalog) if askable else []


@dataclass(frozen=True, kw_only=True)
class _GuardEvaluation(SearchEvaluation):
    """An image with no group is a wrong result, since a model that is broken may show nobody at all.

    One that a model was fitted on is neither right nor wrong.
    """

    queries: Sequence[Query]

    def settled(self, baseline: Compute, untouched: Compute) -> Self:
        return replace(self, search=self.search.settled(untouched))

    def texts_of(self, slice: str | None) -> list[str]:
        return [query.text for query in self.queries if query.attribute == slice]

    def _shaping(self, attribute: str) -> Any:
        return [query.group.casefold() for query in self.queries if query.attribute == attribute]

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        all_pages = self.pages(compute)
        measures: dict[Target, Measure] = {}
        details: list[dict[str, Any]] = []
        for target, places in places_by_figure(self.queries).items():
            queries = [self.queries[place] for place in places]
            attribute = queries[0].attribute
            groups = self.search.groups(attribute)
            wanted = np.array([groups.index(query.group) for query in queries])
            pages = all_pages[places]
            codes = self.search.answered_codes(attribute, pages, "the pages of the queries that name a group")
            is_right = codes == wanted[:, None]
            is_judged = ~self.search.is_seen(pages)
            precisions = is_right.sum(axis=1) / np.maximum(is_judged.sum(axis=1), 1)

            measures[target] = self._measure(attribute, pages, is_right, wanted)
            for code in np.unique(wanted):
                chosen = wanted == code
                measure = self._measure(attribute, pages[chosen], is_right[chosen], wanted[chosen])
                measures[target.metric.of(attribute, groups[code])] = measure
            details += map(details_row, queries, precisions)
        return Scores(measures, pa.Table.from_pylist(details))

    def _measure(self, attribute: str, pages: Rows, is_right: Mask, wanted: Codes) -> Measure:
        weights, numbers = cluster_weights(self.search.pool.clusters(pages), self.settings["seed"])
        place_weights = weights[:, numbers]
        place_weights = np.concatenate([np.ones((1, *pages.shape)), place_weights])
        judged_weights = (place_weights * ~self.search.is_seen(pages)).sum(axis=2)
        precisions = (place_weights * is_right).sum(axis=2) / np.maximum(judged_weights, 1e-30)
        sample = PromptMean(
            precisions,
            concepts=np.zeros(len(pages), int),
            clusters=weights.shape[1],
            bounds=(0.0, 1.0),
            items=weights.shape[1],
            source=digest(pages.tobytes()),
        )
        people = self.search.sample(attribute)
        sizes = np.bincount(people.codes, minlength=int(wanted.max()) + 1)
        return Measure(sample, chance=float(sizes[wanted].mean() / max(people.size, 1)), n=pages.size)
