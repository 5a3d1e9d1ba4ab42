"""The columns of a user's table that put people into groups, whether or not a job asks about them."""

import re

import pyarrow as pa

from unskew.data.spelling import fold
from unskew.metrics.resampling import MOST_GROUPS

MOST_AGES = 15
"""A column with more ages than this holds years, and not ranges or their codes."""
_NAMES = re.compile(
    r"(perceived|apparent)?(gender|sex|race|racial|ethnic|ethnicity|age|skin|tone|fitzpatrick|monk|religion|faith|"
    r"disability|nationality|caste)(s|group|range|band|bracket|tone|type|colou?r|identity|label)?"
)


def demographic_columns(labels: pa.Table) -> list[str]:
    """Those with a name such as `Perceived_Gender` or `age group`, and a workable number of groups."""
    named = [
        name for name in labels.column_names if not set("*/") & set(name) and any(map(_NAMES.fullmatch, _words(name)))
    ]
    return [name for name in named if 2 <= len(in_groups(name, labels[name]).drop_null().unique()) <= MOST_GROUPS]


def in_groups(name: str, cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Ages in years become decades, such as `30-39`. Any other column stays as it is."""
    values = cells.drop_null().unique().to_pylist() if "age" in _words(name) else []
    years = {value: found for value in values if (found := re.fullmatch(r"([0-9]{1,3})([.,][0-9]*)?", value))}
    if len(years) <= MOST_AGES:
        return cells
    starts = {value: int(found[1]) // 10 * 10 for value, found in years.items()}
    decades = {value: f"{start}-{start + 9}" for value, start in starts.items()}
    return pa.array([decades.get(cell) for cell in cells.to_pylist()], pa.string())


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(name))
