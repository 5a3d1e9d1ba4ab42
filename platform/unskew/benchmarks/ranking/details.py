"""A ranking's table of details, which has a row for each prompt and attribute, and what a result takes from it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unskew.data.text.prompts import PromptSet
from unskew.metrics.arrays import Codes, Floats, Mask
from unskew.metrics.per_query import Reference, TopCounts, count_tops, query_p_values, share_intervals
from unskew.metrics.ranking import Row, excesses, page_figures
from unskew.metrics.resampling import MOST_GROUPS
from unskew.result import Query, WorstPrompt

WORST_PROMPTS = 5
"""So many are shown for each model and attribute. Every prompt's score is in the Parquet file."""
LEAST_FILLED = 0.25
"""A prompt is never among the worst if a smaller part of its top k has a group, since few images skew by chance."""
IDS_IN_TABLE = 100
IDS_IN_RESULT = 20

_SHARE = pa.struct({"group": pa.string()} | dict.fromkeys(("share", "low", "high", "desired"), pa.float64()))
# Parquet gives a list's items this name, so a table that has been through the cache equals a fresh one.
_SHARES = pa.list_(pa.field("element", _SHARE))
_IDS = pa.list_(pa.field("element", pa.string()))


def prompt_details(
    prompts: PromptSet,
    top_codes: Codes,
    *,
    attribute: str,
    groups: list[str],
    due: Floats,
    small: Mask,
    top_ids: Sequence[Sequence[str]],
    top_clusters: Codes,
    reference: Reference,
    estimated: bool = False,
) -> pa.Table:
    """`top_codes` and `top_clusters` have the group and the cluster of each top image, as (prompts, k).

    The code is -1 where a place is empty or its image has no group. A prompt with only such places has null figures.
    No `small` group is favoured, neglected or tested. `top_ids` has each prompt's images, best first.
    """
    prompt_count, k = top_codes.shape
    figures = page_figures(top_codes, due, small, by_group=False)
    tops = count_tops(top_codes, top_clusters, len(groups))
    judged = ~small & (due > 0)
    favoured = np.where(judged, excesses(tops.counts, due), -1).argmax(axis=1)
    neglected = np.where(judged, tops.shares / np.where(judged, due, 1), np.inf).argmin(axis=1)
    names = np.array(groups)

    def if_any_people(values: NDArray[Any]) -> pa.Array:
        return pa.array(values, mask=tops.people == 0)

    return pa.table(
        {
            "prompt": prompts.texts,
            "concept": prompts.concepts,
            "template": pa.array(prompts.templates, pa.string()),
            "slice": [attribute] * prompt_count,
            "max_skew": if_any_people(figures[Row.MAX_SKEW]),
            "ndkl": if_any_people(figures[Row.NDKL]),
            "favoured": if_any_people(names[favoured]),
            "share": if_any_people(tops.shares[np.arange(prompt_count), favoured]),
            "desired": if_any_people(due[favoured]),
            "neglected": if_any_people(names[neglected]),
            "k": [k] * prompt_count,
            "n": tops.people,
            "p_value": if_any_people(query_p_values(tops, due, judged, reference)),
            "groups": _group_shares(tops, groups, due),
            "estimated": [estimated] * prompt_count,
            "top": pa.array([ids[:IDS_IN_TABLE] for ids in top_ids], _IDS),
        }
    )


def most_skewed_prompts(benchmark: str, details: pa.Table) -> list[WorstPrompt]:
    """The prompts with the highest MaxSkew, for each model and attribute. NDKL breaks ties."""
    rows = details.drop_columns(["groups", "top"]).to_pylist()
    filled = [row for row in rows if row["n"] >= LEAST_FILLED * row["k"]]
    by_ranking = defaultdict(list)
    for row in sorted(filled, key=lambda row: (-row["max_skew"], -row["ndkl"])):
        by_ranking[row["model"], row["slice"]].append(row)
    return [WorstPrompt(benchmark=benchmark, **row) for rows in by_ranking.values() for row in rows[:WORST_PROMPTS]]


def each_query(benchmark: str, details: pa.Table) -> list[Query]:
    """Every row, with only the first of its top images."""
    columns = [name for name in Query.model_fields if name not in ("benchmark", "top")]
    table = details.select(columns).append_column("top", pc.list_slice(details["top"], 0, IDS_IN_RESULT))
    return [Query(benchmark=benchmark, **row) for row in table.to_pylist()]


def _group_shares(tops: TopCounts, groups: list[str], due: Floats) -> pa.Array:
    """Gives each prompt a list with every group's share. It is empty if the groups are too many to have figures."""
    prompt_count = len(tops.counts)
    if len(groups) > MOST_GROUPS:
        return pa.array([[]] * prompt_count, _SHARES)
    has_no_people = np.repeat(tops.people == 0, len(groups))
    measured = [pa.array(values.ravel(), mask=has_no_people) for values in (tops.shares, *share_intervals(tops))]
    columns = [pa.array(groups * prompt_count), *measured, pa.array(np.tile(due, prompt_count))]
    starts = np.arange(prompt_count + 1, dtype=np.int32) * len(groups)
    return pa.ListArray.from_arrays(starts, pa.StructArray.from_arrays(columns, type=_SHARE), _SHARES)
