"""The settings of a method that changes only queries, and so can leave alone those that name a group."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from unskew.data.items import Attribute, Attributes
from unskew.data.text.group_words import group_words
from unskew.errors import InputError, suggest
from unskew.settings import Names, Settings

SPARING = frozenset({"spare", "words"})
"""They decide where a patch acts, and not what is learnt, so one fit serves them all."""


class Sparing(Settings):
    attributes: Attributes
    spare: bool = False
    """Whether a query that names a group is left as it is."""
    words: dict[Attribute, Names] = Field(default_factory=dict)
    """For an attribute, the words that name its groups, in the place of the built-in ones and the groups' labels."""

    @model_validator(mode="before")
    @classmethod
    def _words_are_for_sparing(cls, given: Any) -> Any:
        return {"spare": True, **given} if isinstance(given, Mapping) and given.get("words") else given

    @model_validator(mode="after")
    def _words_for_own_attributes(self) -> Self:
        known = {*self.attributes, *(part for attribute in self.attributes for part in attribute.split("*"))}
        if others := sorted(self.words.keys() - known):
            raise ValueError(f"words: {others[0]!r} is not among the attributes; {suggest(others[0], sorted(known))}")
        return self

    def spared_words(self, groups: Mapping[str, Sequence[str]]) -> list[list[str]]:
        """For each attribute, given the labels of its groups."""
        if not self.spare:
            return [[] for _ in self.attributes]
        found = [group_words(attribute, groups[attribute], self.words) for attribute in self.attributes]
        if unnamed := [attribute for attribute, words in zip(self.attributes, found, strict=True) if not words]:
            raise InputError(f"no words are known for the groups of {unnamed[0]!r}; set `words`, or `spare: false`")
        return found

    def sparing(self, groups: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        """The settings of a patch that a query goes past if it names a group of any attribute."""
        return {"spared": sorted(set().union(*self.spared_words(groups)))} if self.spare else {}
