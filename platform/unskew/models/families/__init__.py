"""One folder for each family of models."""

from unskew.compute import Ability
from unskew.models.model import ABILITIES


def ability_sets() -> list[frozenset[Ability]]:
    """What the models of each family can do at most."""
    return list(ABILITIES.values())


def abilities_of(family: str) -> frozenset[Ability]:
    """What the models of a family can do at most, by its stored name. Nothing is known of a missing plug-in's."""
    return ABILITIES.get(family, frozenset())
