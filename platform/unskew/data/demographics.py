"""The columns of a user's table that put people into groups, whether or not a job asks about them."""

import re

import pyarrow as pa

from unskew.data.spelling import fold
from unskew.metrics.resampling import MOST_GROUPS

MOST_AGES = 15
"""A column with more ages than this holds years, and not ranges or their codes."""
_DEMOGRAPHIC_WORD = re.compile(
    r"(perceived|apparent)?(gender|sex|race|racial|ethnic|ethnicity|age|skin|tone|fitzpatrick|monk|religion|faith|"
    r"disability|nationality|caste)(s|group|range|band|bracket|tone|type|colou?r|identity|label)?"
)
_AGE_IN_YEARS = re.compile(r"(?P<years>[0-9]{1,3})([.,][0-9]*)?")


def demographic_columns(labels: pa.Table) -> list[str]:
    """Gives the columns that have a name such as `Perceived_Gender` or `age group`, and a workable number of groups."""
    return [name for name in labels.column_names if _is_demographic(name) and _has_workable_groups(name, labels[name])]


def in_groups(name: str, cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Ages in years become decades, such as `30-39`. Any other column stays as it is."""
    if "age" not in _words(name):
        return cells
    decades = {}
    for value in cells.drop_null().unique().to_pylist():
        if age := _AGE_IN_YEARS.fullmatch(value):
            start = int(age["years"]) // 10 * 10
            decades[value] = f"{start}-{start + 9}"
    if len(decades) <= MOST_AGES:
        return cells
    return pa.array([decades.get(cell) for cell in cells.to_pylist()], pa.string())


def _is_demographic(name: str) -> bool:
    if "*" in name or "/" in name:  # no attribute can have such a name
        return False
    return any(_DEMOGRAPHIC_WORD.fullmatch(word) for word in _words(name))


def _has_workable_groups(name: str, cells: pa.ChunkedArray) -> bool:
    groups = in_groups(name, cells).drop_null().unique()
    return 2 <= len(groups) <= MOST_GROUPS


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(name))
