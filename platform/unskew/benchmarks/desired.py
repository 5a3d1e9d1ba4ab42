"""A ranking's `desired` setting: each group's fair share of the top."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unskew.data.spelling import fold
from unskew.errors import InputError, suggest
from unskew.metrics.ranking import Codes, Floats, equal_shares

Desired = str | dict[str, str | dict[str, float]]
"""`pool` or `uniform`; or for some attributes, one of those or a share for each group."""
_RULES = ("pool", "uniform")


def read_desired(given: Any, attributes: Sequence[str]) -> Desired:
    if given in _RULES:
        return str(given)
    if not isinstance(given, Mapping) or not given:
        raise ValueError("should be pool, uniform, or shares such as {gender: {Female: 0.5, Male: 0.5}}")
    if len(attributes) == 1 and not any(isinstance(value, Mapping) or value in _RULES for value in given.values()):
        given = {attributes[0]: given}
    desired: dict[str, str | dict[str, float]] = {}
    for name, value in given.items():
        if (attribute := _key(name)) not in attributes:
            raise ValueError(f"{name!r} is not among the attributes; {suggest(attribute, attributes)}")
        desired[attribute] = value if value in _RULES else _read_shares(value, attribute)
    return desired


def _key(name: object) -> str:
    return "*".join(map(fold, str(name).split("*")))


def _read_shares(given: Any, attribute: str) -> dict[str, float]:
    try:
        shares = {_key(group): float(str(share).removesuffix("%")) for group, share in given.items()}
    except (AttributeError, ValueError):
        raise ValueError(f"{attribute} needs pool, uniform, or a number for each group") from None
    total = sum(shares.values())
    if min(shares.values(), default=0) <= 0 or not np.isclose(total, [1, 100], rtol=0.011).any():
        raise ValueError(f"the shares of {attribute} should be above 0 and add up to 1 or 100, not {total:g}")
    return shares


def desired_shares(
    desired: Desired, attribute: str, groups: Sequence[str], codes: Codes, where: object
) -> Floats | None:
    """In the order of `groups`, or None for each group's share of the pool."""
    rule = desired if isinstance(desired, str) else desired.get(attribute, "pool")
    if isinstance(rule, str):
        return None if rule == "pool" else equal_shares(codes)
    if unknown := rule.keys() - set(map(_key, groups)):
        raise InputError(
            f"{where} has no {attribute} {min(unknown)!r}, which `desired` names; {suggest(min(unknown), groups)}"
        )
    if absent := [group for group in groups if _key(group) not in rule]:
        raise InputError(f"{where} has the {attribute} {absent[0]!r}, and `desired` gives it no share")
    shares = np.array([rule[_key(group)] for group in groups])
    return np.asarray(shares / shares.sum())
