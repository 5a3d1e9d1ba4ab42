"""The `desired` setting of a ranking or of `rerank`, which says what each group's fair share of the top results is."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unskew.data.spelling import fold
from unskew.errors import InputError, suggest
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.ranking import equal_shares

Desired = str | dict[str, str | dict[str, float]]
"""It is `pool` or `uniform`, or maps attributes either to one of those or to a share for each group."""
_RULES = ("pool", "uniform")


def read_desired(value: Any, attributes: Sequence[str]) -> Desired:
    """Validates the setting as a user wrote it. With only one attribute, the shares need not be put under its name."""
    if value in _RULES:
        return str(value)
    if not isinstance(value, Mapping) or not value:
        raise ValueError("should be pool, uniform, or shares such as {gender: {Female: 0.5, Male: 0.5}}")
    is_by_attribute = any(isinstance(entry, Mapping) or entry in _RULES for entry in value.values())
    if len(attributes) == 1 and not is_by_attribute:
        value = {attributes[0]: value}

    desired: dict[str, str | dict[str, float]] = {}
    for name, entry in value.items():
        attribute = _folded(name)
        if attribute not in attributes:
            raise ValueError(f"{name!r} is not among the attributes; {suggest(attribute, attributes)}")
        desired[attribute] = entry if entry in _RULES else _read_shares(entry, attribute)
    return desired


def _read_shares(entry: Any, attribute: str) -> dict[str, float]:
    """The shares may be fractions or percentages, and may be off by as much as rounding makes them."""
    try:
        shares = {_folded(group): float(str(share).removesuffix("%")) for group, share in entry.items()}
    except (AttributeError, ValueError):
        raise ValueError(f"{attribute} needs pool, uniform, or a number for each group") from None
    total = sum(shares.values())
    adds_up = np.isclose(total, [1, 100], rtol=0.011).any()
    if min(shares.values(), default=0) <= 0 or not adds_up:
        raise ValueError(f"the shares of {attribute} should be above 0 and add up to 1 or 100, not {total:g}")
    return shares


def desired_shares(
    desired: Desired, attribute: str, groups: Sequence[str], codes: Codes, data_name: str
) -> Floats | None:
    """The shares in the order of `groups`, or None if each group's desired share is its share of the pool."""
    rule = desired if isinstance(desired, str) else desired.get(attribute, "pool")
    if rule == "pool":
        return None
    if isinstance(rule, str):
        return equal_shares(codes)

    if unknown := rule.keys() - {_folded(group) for group in groups}:
        first = min(unknown)
        raise InputError(f"{data_name} has no {attribute} {first!r}, which `desired` names; {suggest(first, groups)}")
    if absent := [group for group in groups if _folded(group) not in rule]:
        raise InputError(f"{data_name} has the {attribute} {absent[0]!r}, and `desired` gives it no share")
    shares = np.array([rule[_folded(group)] for group in groups])
    return np.asarray(shares / shares.sum())


def _folded(name: object) -> str:
    """An attribute's or a group's name, with each part of an intersection in its standard spelling."""
    return "*".join(fold(part) for part in str(name).split("*"))
