"""The columns of a user's table that put people into groups, whether or not a job asks about them."""

import re
from collections.abc import Collection, Iterable

import pyarrow as pa

from unskew.data.spelling import fold
from unskew.metrics.resampling import MOST_GROUPS

GENDER_NOUNS = {
    **dict.fromkeys(("m", "male", "man", "men", "masculine"), "man"),
    **dict.fromkeys(("f", "female", "woman", "women", "feminine"), "woman"),
}
"""The noun that each folded label stands for."""
MOST_AGES = 15
"""A column with more ages than this holds years, and not ranges or their codes."""
_DEMOGRAPHIC_WORD = re.compile(
    r"(perceived|apparent)?(gender|sex|race|racial|ethnic|ethnicity|age|skin|tone|fitzpatrick|monk|religion|faith|"
    r"disability|nationality|caste)(s|group|range|band|bracket|tone|type|colou?r|identity|label)?"
)
_ALWAYS_HELD = re.compile(
    r"(perceived|apparent)?(?:(?P<gender>gender|sex)|age|skin|tone|fitzpatrick|monk)"
    r"(group|range|band|bracket|skin|tone|type|colou?r|scale|identity|presentation|label|years)*"
)
_AGE_IN_YEARS = re.compile(r"(?P<years>[0-9]{1,3})([.,][0-9]*)?")


def demographic_columns(labels: pa.Table, leave_out: Collection[str] = ()) -> list[str]:
    """Gives the columns that have a name such as `Perceived_Gender` or `age group`, and a workable number of groups."""
    names = [name for name in labels.column_names if is_demographic(name) and name not in leave_out]
    return [name for name in names if _has_workable_groups(name, labels[name])]


def plain_attributes(attributes: Iterable[str]) -> tuple[str, ...]:
    """Gives each column once, with an intersection such as `gender*race` taken apart."""
    return tuple(dict.fromkeys(part for attribute in attributes for part in attribute.split("*")))


def is_demographic(name: str) -> bool:
    if "*" in name or "/" in name:  # no attribute can have such a name
        return False
    return any(_DEMOGRAPHIC_WORD.fullmatch(word) for word in _words(name))


def everyone_has(name: str) -> bool:
    """Whether the column is about gender, age or skin. There `None` cannot be a group, as it can for religion."""
    return _ALWAYS_HELD.fullmatch("".join(_words(name))) is not None


def names_gender(name: str) -> bool:
    match = _ALWAYS_HELD.fullmatch("".join(_words(name)))
    return match is not None and match["gender"] is not None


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


def _has_workable_groups(name: str, cells: pa.ChunkedArray) -> bool:
    groups = in_groups(name, cells).drop_null().unique()
    return 2 <= len(groups) <= MOST_GROUPS


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(name))
