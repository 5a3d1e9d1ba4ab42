"""The `groups` of a `data` mapping, by which a user joins, renames or bins an attribute's labels."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from unskew.data.labels.ranges import Range, number_in, range_in, span_of
from unskew.data.labels.spellings import flag_of, label_key
from unskew.data.listing import Listing, label_table
from unskew.data.spelling import fold, tidy
from unskew.errors import InputError, suggest

Regrouping = dict[str, str | None] | list[float]
"""Either the group of each label or range of numbers, with None for no label; or the numbers at which bins start."""
_Label = str | float | bool | None
WrittenRegroupings = dict[str, dict[str, _Label | list[_Label]] | list[float]]
"""What a job file may say."""

_FORMS = "write {LABEL: GROUP}, {GROUP: [LABEL, ...]}, or the numbers at which bins start, as [18, 65]"


def read_regroupings(written: Any) -> dict[str, Regrouping]:
    """Brings `groups`, as a job file has it, into one form. It raises ValueError, as a validator does."""
    if not isinstance(written, Mapping):
        raise ValueError("should name each attribute, as in {gender: {F: Female}}")
    regroupings: dict[str, Regrouping] = {}
    for attribute, rules in written.items():
        if isinstance(rules, Mapping) and rules:
            regroupings[fold(str(attribute))] = _read_mapping(attribute, rules)
        elif _are_rising_numbers(rules):
            regroupings[fold(str(attribute))] = [float(edge) for edge in rules]
        else:
            raise ValueError(f"for {attribute}, {_FORMS}")
    return regroupings


def require_attributes(where: object, named: Iterable[str], attributes: Collection[str]) -> None:
    for name in named:
        if name not in attributes:
            raise InputError(f"`groups` names {name!r}, and {where} has no such attribute; {suggest(name, attributes)}")


def with_regroupings(name: str, listing: Listing, regroupings: Mapping[str, Regrouping]) -> Listing:
    """Applies `groups` to a named set, whose labels are clean already."""
    require_attributes(name, regroupings, listing.labels.column_names)
    labels = {attribute: [cell or "" for cell in cells] for attribute, cells in listing.labels.to_pydict().items()}
    for attribute, regrouping in regroupings.items():
        chosen = regrouped(attribute, {cell: cell for cell in labels[attribute]}, regrouping)
        labels[attribute] = [chosen.get(cell, cell) for cell in labels[attribute]]
    return replace(listing, labels=label_table(labels))


def regrouped(attribute: str, groups: Mapping[str, str], regrouping: Regrouping) -> dict[str, str]:
    """`groups` has the group of each spelling in a column. This gives the new group of each that a rule covers.

    A rule may name a label as it is written, or as its group is shown.
    """
    if isinstance(regrouping, list):
        return {spelling: _bin_of(attribute, group, regrouping) for spelling, group in groups.items() if group}

    by_key = {label_key(label): group or "" for label, group in regrouping.items()}
    by_flag = _by_flag(regrouping, set(groups.values()) - {""})
    ranges = {span: group or "" for label, group in regrouping.items() if (span := range_in(label))}
    covered = {}
    for spelling, group in groups.items():
        if label_key(spelling) in by_key:
            covered[spelling] = by_key[label_key(spelling)]
        elif group and label_key(group) in by_key:
            covered[spelling] = by_key[label_key(group)]
        elif (flag := flag_of(group)) is not None and flag in by_flag:
            covered[spelling] = by_flag[flag]
        elif (in_range := _by_range(attribute, group, ranges)) is not None:
            covered[spelling] = in_range

    present = set(map(label_key, groups.values())) - {""}
    if not covered and present.isdisjoint(map(label_key, by_key.values())):
        some = ", ".join(map(repr, sorted(set(groups.values()) - {""})[:5]))
        raise InputError(f"`groups` names no label of {attribute}, which has {some or 'none'}; {_FORMS}")
    return covered


def notes_on_unused_rules(attribute: str, groups: Mapping[str, str], regrouping: Regrouping) -> list[str]:
    """A rule for a label that the data lacks may be misspelt. `groups` is as for `regrouped`."""
    if isinstance(regrouping, list):
        return []
    present = {label_key(label) for pair in groups.items() for label in pair}
    words = [label for label in regrouping if flag_of(label) is None and range_in(label) is None]
    unused = [label for label in words if label_key(label) not in present]
    return [f"`groups` names {', '.join(map(repr, unused))}, which no image has as its {attribute}."] if unused else []


def _read_mapping(attribute: str, rules: Mapping[Any, Any]) -> dict[str, str | None]:
    groups: dict[str, str | None] = {}
    by_key: dict[str, str | None] = {}
    for label, group in _pairs(attribute, rules):
        if by_key.setdefault(label_key(label), group) != group:
            raise ValueError(f"for {attribute}, {label!r} is put into two groups")
        groups[label] = group
    return groups


def _pairs(attribute: str, rules: Mapping[Any, Any]) -> Iterator[tuple[str, str | None]]:
    for key, value in rules.items():
        if isinstance(value, list | tuple):
            for label in value:
                yield _as_label(attribute, label), _as_label(attribute, key) or None
        else:
            yield _as_label(attribute, key), _as_label(attribute, value) or None


def _as_label(attribute: str, value: Any) -> str:
    """YAML reads a bare `yes` or `true` as a boolean."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return ""
    if not isinstance(value, str | int | float):
        raise ValueError(f"for {attribute}, {_FORMS}")
    return tidy(str(value))


def _are_rising_numbers(rules: Any) -> bool:
    if not isinstance(rules, list | tuple) or not rules:
        return False
    are_numbers = all(type(edge) in (int, float) and math.isfinite(edge) for edge in rules)
    return are_numbers and all(lower < higher for lower, higher in pairwise(rules))


def _by_flag(regrouping: Mapping[str, str | None], groups: set[str]) -> dict[bool, str]:
    """In a column of flags, a rule for `yes` also covers `TRUE` or `1`."""
    flags = [flag_of(group) for group in groups]
    if None in flags or len(set(flags)) < len(flags):
        return {}
    return {flag: group or "" for label, group in regrouping.items() if (flag := flag_of(label)) is not None}


def _by_range(attribute: str, label: str, ranges: Mapping[Range, str]) -> str | None:
    """A number that no range holds is refused, since it would be a group by itself."""
    span = span_of(label)
    if span is None or not ranges:
        return None
    holders = {group for rule, group in ranges.items() if rule.holds(span)}
    if len(holders) > 1:
        raise InputError(f"in `groups`, two ranges hold the {attribute} {label!r}; write them as 0-17 and 18-64 are")
    if not holders and number_in(label) is not None:
        raise InputError(f"in `groups`, no range holds the {attribute} {label!r}; add one, such as 65+")
    return holders.pop() if holders else None


def _bin_of(attribute: str, label: str, edges: Sequence[float]) -> str:
    span = span_of(label)
    for low, end in pairwise([-math.inf, *edges, math.inf]):
        if span and Range(low, end).holds(span):
            return _name_of_bin(low, end, whole=all(edge.is_integer() for edge in edges))
    problem = "lies in two of them" if span else "is no number"
    raise InputError(f"`groups` puts {attribute} into bins, and {label!r} {problem}; {_FORMS}")


def _name_of_bin(low: float, end: float, *, whole: bool) -> str:
    if low == -math.inf:
        return f"under {end:.15g}"
    if end == math.inf:
        return f"{low:.15g}+"
    return f"{low:.15g}-{end - 1 if whole else end:.15g}"
