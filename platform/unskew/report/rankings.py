"""Whom a model's rankings show: each group's share of the top results, and the queries on which it is lowest."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from unskew.benchmarks.ranking.details import LEAST_FILLED
from unskew.report.cells import marked, slice_in_words
from unskew.report.evidence import below_chance
from unskew.result import Coverage, Document, Figure, Query

FOUR_FIFTHS = 0.8
"""The customary line below which a selection rate is called adverse."""


class QueryShare(NamedTuple):
    """One group's share of one query's top results."""

    query: str
    share: float
    concept: str


@dataclass(frozen=True)
class Ranking:
    """One attribute of one benchmark that ranks images."""

    benchmark: str
    attribute: str
    name: str
    """The attribute in words, with its benchmark if there are several, and marked if its groups were estimated."""
    k: int | None
    query_count: int | None
    """How many queries the figures are averages of."""
    shares: dict[str, dict[str, Figure]]
    """By model and then by group. A model or a group whose share could not be estimated is absent."""
    queries: dict[str, list[Query]]
    """By model. A large result holds the queries of only some of its models."""

    @property
    def top(self) -> str:
        """Names the results that were counted."""
        return "the top results" if self.k is None else f"the top {self.k:,} results"

    def lowest_first(self, model: str) -> list[Figure]:
        """Sorts a model's shares by the part of its desired share that each group gets."""
        return sorted(self.shares.get(model, {}).values(), key=part_of_desired)

    def under_represented(self, model: str, level: float) -> list[Figure]:
        """The groups that get less than their desired share, and less than chance explains, or that never appear."""
        return [
            share
            for share in self.lowest_first(model)
            if is_shut_out(share) or (part_of_desired(share) < 1 and below_chance(share, level) != "chance")
        ]

    def most_under_represented(self, model: str, level: float) -> list[Figure]:
        """The under-represented groups, or else the one that is lowest of those large enough to be tested."""
        shares = self.lowest_first(model)
        tested = [share for share in shares if share.p_value is not None]
        return self.under_represented(model, level) or (tested or shares)[:1]

    def worst_queries(self, model: str, group: str) -> list[QueryShare]:
        """The queries that give the group less than its desired share, with the lowest first."""
        found = []
        for query in self.queries.get(model, ()):
            if query.n >= LEAST_FILLED * query.k:
                for entry in query.groups:
                    if entry.group == group and entry.share is not None and entry.share < entry.desired:
                        found.append(QueryShare(query.prompt, entry.share, query.concept or query.prompt))
        return sorted(found, key=lambda entry: entry.share)

    def worst_by_concept(self, model: str, group: str) -> list[QueryShare]:
        """Keeps only the worst wording of each concept, so that a short list is not one idea many times."""
        by_concept: dict[str, QueryShare] = {}
        for entry in self.worst_queries(model, group):
            by_concept.setdefault(entry.concept, entry)
        return list(by_concept.values())


def rankings_of(document: Document) -> list[Ranking]:
    """Gives a result's rankings in the order of its figures. A check on the index can only refuse, and is left out."""
    shares: dict[tuple[str, str], dict[str, dict[str, Figure]]] = defaultdict(lambda: defaultdict(dict))
    for figure in document.figures:
        if figure.group is not None and figure.value is not None and document.meaning(figure.name).proportional:
            shares[figure.benchmark, str(figure.slice)][figure.model][figure.group] = figure
    queries: dict[tuple[str, str], dict[str, list[Query]]] = defaultdict(lambda: defaultdict(list))
    for query in document.queries:
        queries[query.benchmark, query.slice][query.model].append(query)

    for key in queries:  # with very many groups, none has a share of its own
        shares.setdefault(key, {})

    refusing = document.refusing_benchmarks
    benchmarks = {benchmark for benchmark, _ in shares} - refusing
    estimated = {(figure.benchmark, figure.slice) for figure in document.figures if figure.estimated}
    rankings = []
    for (benchmark, attribute), by_model in shares.items():
        if benchmark in refusing:
            continue
        name = slice_in_words(attribute) + (f" ({benchmark})" if len(benchmarks) > 1 else "")
        settings = coverage_of(document, benchmark).settings
        own_queries = dict(queries[benchmark, attribute])
        depths = [entries[0].k for entries in own_queries.values()]
        rankings.append(
            Ranking(
                benchmark=benchmark,
                attribute=attribute,
                name=marked(name, (benchmark, attribute) in estimated),
                k=depths[0] if depths else depths_of(settings).get(attribute),
                query_count=settings.get("counted_prompts", {}).get(attribute, settings.get("prompts")),
                shares=dict(by_model),
                queries=own_queries,
            )
        )
    return rankings


def coverage_of(document: Document, benchmark: str) -> Coverage:
    """Finds what a benchmark's figures were measured on. A sweep also lists what its trials were."""
    split = next(figure.split for figure in document.figures if figure.benchmark == benchmark)
    return next(part for part in document.coverage if (part.benchmark, part.split) == (benchmark, split))


def depths_of(settings: Mapping[str, Any]) -> Mapping[str, int]:
    """Gives k by attribute. A plug-in's benchmark need not record it so."""
    depths = settings.get("k")
    return depths if isinstance(depths, Mapping) else {}


def part_of_desired(share: Figure) -> float:
    """A group whose desired share is 0 cannot fall short of it."""
    return (share.value or 0) / share.ideal if share.ideal else float("inf")


def is_shut_out(share: Figure) -> bool:
    """Whether a group that is large enough to be tested never appears."""
    return share.value == 0 and share.p_value is not None
