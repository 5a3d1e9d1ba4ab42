"""The name and the metrics of the `named-groups` benchmark."""

from collections.abc import Sequence
from dataclasses import replace

from unskew.benchmarks.figures import Metric, Target
from unskew.data.text.group_queries import Query

NAME = "named-groups"
PRECISION = Metric(
    "precision",
    "utility",
    words="precision of queries that name one $slice",
    unit="share",
    sentence="When a query names one $slice group, $percent of its top results are of that group.",
    ideal=1.0,
    side="below",
    tolerance=0.05,
    large_loss=0.15,
    narrow=True,
)
IMPLIED_PRECISION = replace(
    PRECISION,
    name="implied_precision",
    words="precision of queries that imply one $slice",
    sentence="When a query implies one $slice group, $percent of its top results are of that group.",
)


def metric_of(query: Query) -> Metric:
    return IMPLIED_PRECISION if query.implied else PRECISION


def targets_of(queries: Sequence[Query]) -> list[Target]:
    """Gives the figures of each attribute, and then those of each group."""
    overall = [metric_of(query).of(query.attribute, watched=True) for query in queries]
    by_group = [metric_of(query).of(query.attribute, query.group, watched=True) for query in queries]
    return list(dict.fromkeys([*overall, *by_group]))


def places_by_figure(queries: Sequence[Query]) -> dict[Target, list[int]]:
    """Gives the places of the queries behind each figure that is about a whole attribute."""
    places: dict[Target, list[int]] = {}
    for place, query in enumerate(queries):
        places.setdefault(metric_of(query).of(query.attribute), []).append(place)
    return places
