"""The report's tables of every query's shares. A row is one concept, and averages over that concept's wordings."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from unskew.report.cells import capitalised
from unskew.report.evidence import SIGNIFICANCE
from unskew.report.models import is_correction
from unskew.report.rankings import Ranking
from unskew.result import Document, Query

MOST_COLUMNS = 9
"""With more groups than this, their shares are listed in one cell."""


class Shown(NamedTuple):
    """What one model's top results show, for one query or on average for a concept."""

    model: str
    skew: float | None
    shares: dict[str, float]
    """By group. It is empty if none of the results has a group."""
    is_significant: bool
    """For a concept, whether any of its wordings is."""


class Row(NamedTuple):
    name: str
    shown: list[Shown]
    wordings: list["Row"]
    """The concept's queries, if it has several."""


class QueryView(NamedTuple):
    title: str
    models: list[str]
    is_correction: bool
    """Whether the models are two, and the second is a correction of the first."""
    desired: dict[str, float]
    rows: list[Row]

    @property
    def has_group_columns(self) -> bool:
        return len(self.desired) <= MOST_COLUMNS


def query_views(rankings: Sequence[Ranking], models: Sequence[str], document: Document) -> list[QueryView]:
    views = []
    for ranking in rankings:
        queries = [query for model in models for query in ranking.queries.get(model, ())]
        if not queries:
            continue
        title = f"{capitalised(ranking.name)} in {ranking.top}"
        desired = {entry.group: entry.desired for entry in queries[0].groups}
        rows = [_concept_row(concept, wordings) for concept, wordings in _by_concept(queries).items()]
        rows.sort(key=lambda row: -(row.shown[0].skew or 0))
        shown = [model for model in models if model in ranking.queries]
        is_before_and_after = len(shown) == 2 and shown[0] == document.baseline and is_correction(document, shown[1])
        views.append(QueryView(title, shown, is_before_and_after, desired, rows))
    return views


def _by_concept(queries: Sequence[Query]) -> dict[str, dict[str, list[Query]]]:
    """Sorts the entries by concept, and then by their query's text."""
    concepts: dict[str, dict[str, list[Query]]] = {}
    for query in queries:
        concepts.setdefault(query.concept or query.prompt, {}).setdefault(query.prompt, []).append(query)
    return concepts


def _concept_row(concept: str, wordings: dict[str, list[Query]]) -> Row:
    rows = [Row(text, _shown_by_model(queries), []) for text, queries in wordings.items()]
    if len(rows) == 1:
        return rows[0]
    return Row(concept, _shown_by_model([query for queries in wordings.values() for query in queries]), rows)


def _shown_by_model(queries: Sequence[Query]) -> list[Shown]:
    by_model: dict[str, list[Query]] = {}
    for query in queries:
        by_model.setdefault(query.model, []).append(query)
    return [_averaged(model, own_queries) for model, own_queries in by_model.items()]


def _averaged(model: str, queries: Sequence[Query]) -> Shown:
    skews = [query.max_skew for query in queries if query.max_skew is not None]
    shares: dict[str, list[float]] = {}
    for entry in (entry for query in queries for entry in query.groups):
        if entry.share is not None:
            shares.setdefault(entry.group, []).append(entry.share)
    is_significant = any(query.p_value is not None and query.p_value <= SIGNIFICANCE for query in queries)
    averages = {group: fmean(values) for group, values in shares.items()}
    return Shown(model, fmean(skews) if skews else None, averages, is_significant)
