"""The report's charts of each group's share of the top results beside its desired share. They share one scale."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from unskew.report.cells import capitalised, percent
from unskew.report.evidence import significance_level
from unskew.report.rankings import QueryShare, Ranking
from unskew.result import Document, Figure

WORST_SHOWN = 5
"""How many of a group's worst queries are listed."""


class GroupRow(NamedTuple):
    group: str
    desired: float
    shares: list[Figure]
    """There is one for each model that has one."""


class WorstQueries(NamedTuple):
    """The queries on which one model gives one group the least."""

    model: str
    group: str
    queries: list[QueryShare]


class ShareChart(NamedTuple):
    title: str
    rows: list[GroupRow]
    worst: list[WorstQueries]

    @property
    def in_words(self) -> str:
        """The chart's text alternative."""
        sentences = [f"{self.title}."]
        for row in self.rows:
            values = [f"{percent(share.value or 0, row.desired)} under {share.model}" for share in row.shares]
            sentences.append(f"{row.group}: {', '.join(values)}; desired {percent(row.desired)}.")
        return " ".join(sentences)


def share_charts(rankings: Sequence[Ranking], models: Sequence[str], document: Document) -> list[ShareChart]:
    level = significance_level(document)
    charts = []
    for ranking in rankings:
        title = f"{capitalised(ranking.name)} in {ranking.top}"
        charts.append(ShareChart(title, _rows(ranking, models), _worst(ranking, models, level)))
    return [chart for chart in charts if chart.rows]


def scale_end(charts: Sequence[ShareChart]) -> float:
    """The scale runs from 0 to the first tenth that holds every bar, interval and desired share."""
    ends = [0.1]
    for row in (row for chart in charts for row in chart.rows):
        ends += [row.desired, *(max(share.value or 0, share.high or 0) for share in row.shares)]
    return math.ceil(10 * max(ends) - 1e-9) / 10


def _rows(ranking: Ranking, models: Sequence[str]) -> list[GroupRow]:
    """The group that the first model shows least comes first."""
    by_group: dict[str, list[Figure]] = {}
    for model in models:
        for share in ranking.lowest_first(model):
            by_group.setdefault(str(share.group), []).append(share)
    return [GroupRow(group, shares[0].ideal or 0, shares) for group, shares in by_group.items()]


def _worst(ranking: Ranking, models: Sequence[str], level: float) -> list[WorstQueries]:
    found = []
    for model in models:
        for share in ranking.under_represented(model, level):
            group = str(share.group)
            if queries := ranking.worst_by_concept(model, group):
                found.append(WorstQueries(model, group, queries[:WORST_SHOWN]))
    return found
