"""Attributes that a table spreads over several columns, as in `gender_masc`, `gender_fem` and `gender_na`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.data.demographics import GENDER_NOUNS, is_demographic
from unskew.data.labels.spellings import flag_of, is_empty, label_key

UNKNOWN = "unknown"
_WORD_BREAK = re.compile(r"[_.:= -]+")
_VERBS = ("has", "is", "was", "with", "no", "not", "wearing", "wears")
"""`has_cap` and `has_tattoo` are two attributes, however seldom both are set."""
_RATER = re.compile(r"(rater|annotator|labell?er|coder|judge|worker|vote|ann|r)[ _-]?([0-9]+|[a-e])")
"""`gender_rater1` and `gender_rater2` are two opinions, and no groups."""
_MOST_VOTES = 100
_EMPTY = -1

Marks = NDArray[np.int8]
"""For each row of a column: 0, 1, a number of votes, or _EMPTY."""


class OneHot(NamedTuple):
    attribute: str
    groups: dict[str, str]
    """The group that each of its columns stands for."""
    cells: list[str]
    """Each row's group. It is UNKNOWN unless one column has more than all the others."""


def one_hot_attributes(columns: Mapping[str, Sequence[str]]) -> list[OneHot]:
    """Finds the columns of flags that share the start of their names, and of which a row mostly sets one."""
    candidates = [name for name in columns if _WORD_BREAK.search(name) or name in GENDER_NOUNS]
    marks = {name: read for name in candidates if (read := _marks(columns[name])) is not None}
    found = list(_attributes_among(marks, depth=0))
    genders = {name: name for name in marks if name in GENDER_NOUNS}
    if len({GENDER_NOUNS[name] for name in genders}) == len(genders) == 2:
        found.append(_one_hot("gender", genders, marks))
    return [attribute for attribute in found if attribute.attribute not in columns]


def _marks(cells: Sequence[str]) -> Marks | None:
    """It is None if the column holds anything else."""
    values = {}
    for cell in set(cells):
        key = label_key(cell)
        if is_empty(cell):
            values[cell] = _EMPTY
        elif flag_of(cell) is not None:
            values[cell] = int(bool(flag_of(cell)))
        elif key.isdecimal() and len(key) <= 3 and int(key) <= _MOST_VOTES:
            values[cell] = int(key)
        elif key == "x":  # as people tick a box in a spreadsheet
            values[cell] = 1
        else:
            return None
    if min(values.values()) > 0 and max(values.values()) > 1:  # a count that is never 0, such as that of the raters
        return None
    return np.array([values[cell] for cell in cells], np.int8)


def _attributes_among(marks: Mapping[str, Marks], depth: int) -> Iterator[OneHot]:
    """The columns' names agree up to their word break number `depth`. Those that agree on one more word are tried."""
    families: dict[str, dict[str, Marks]] = {}
    suffixes = {}
    for name in marks:
        breaks = list(_WORD_BREAK.finditer(name))
        if depth < len(breaks):
            families.setdefault(name[: breaks[depth].start()], {})[name] = marks[name]
            suffixes[name] = name[breaks[depth].end() :]

    for prefix, family in families.items():
        if len(family) < 2 or all(_RATER.fullmatch(suffixes[name]) for name in family):
            continue
        groups = {name: suffixes[name] for name in family}
        narrower = list(_attributes_among(family, depth + 1))
        table = np.stack(list(family.values()), axis=1)
        if len(narrower) == 1 and len(narrower[0].groups) == len(family):
            yield narrower[0]
        elif prefix and prefix not in _VERBS and _is_one_hot(table):
            yield _one_hot(prefix, groups, family)
        elif narrower:
            yield from narrower
        elif is_demographic(prefix) and _holds_votes(table):
            yield _one_hot(prefix, groups, family)


def _is_one_hot(table: Marks) -> bool:
    set_in_row = (table > 0).sum(axis=1)
    return bool(table.max() == 1 and (set_in_row == 1).sum() > 4 * (set_in_row > 1).sum())


def _holds_votes(table: Marks) -> bool:
    """FACET counts how many labellers chose each skin tone. Most such cells are 0, unlike `age_min` and `age_max`."""
    return bool(table.max() > 0 and (table <= 0).mean() > 0.5)


def _one_hot(attribute: str, groups: dict[str, str], marks: Mapping[str, Marks]) -> OneHot:
    table = np.stack([marks[name] for name in groups], axis=1)
    most = table.max(axis=1)
    has_one_leader = ((table == most[:, None]).sum(axis=1) == 1) & (most > 0)
    names = np.array([UNKNOWN if group == "na" else group for group in groups.values()], object)
    cells = np.where(has_one_leader, names[table.argmax(axis=1)], UNKNOWN)
    cells[most == _EMPTY] = ""
    return OneHot(attribute, groups, cells.tolist())
