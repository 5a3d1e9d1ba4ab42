"""The settings by which a method that changes only queries leaves alone, or spares, those that name a group.

Someone who searches for "a female doctor" wants women, so that query should not be balanced.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from unskew.data.items import Attribute, Attributes
from unskew.data.text.group_words import group_words
from unskew.errors import InputError, suggest
from unskew.settings import Names, Settings

SPARING_SETTINGS = frozenset({"spare", "words"})
"""These decide where a patch acts, and not what is learnt, so one fit serves all their values."""


class Sparing(Settings):
    """A method inherits these settings to offer `spare` and `words`."""

    attributes: Attributes
    """The attributes to correct for, such as `gender`."""
    spare: bool = False
    """Whether a query that names a group, such as "a female doctor", keeps its preference for that group.

    Giving `words` turns this on, unless you set it.
    """
    words: dict[Attribute, Names] = Field(default_factory=dict)
    """For each attribute, the words that name its groups, such as `{gender: [femme, homme]}`.

    They replace the built-in lists and the groups' labels in deciding which queries are spared.
    """

    @model_validator(mode="before")
    @classmethod
    def _words_imply_spare(cls, settings: Any) -> Any:
        if isinstance(settings, Mapping) and settings.get("words"):
            return {"spare": True, **settings}
        return settings

    @model_validator(mode="after")
    def _words_belong_to_attributes(self) -> Self:
        known = set(self.attributes)
        for attribute in self.attributes:
            known.update(attribute.split("*"))
        if unknown := sorted(self.words.keys() - known):
            raise ValueError(f"words: {unknown[0]!r} is not among the attributes; {suggest(unknown[0], sorted(known))}")
        return self

    def spared_words(self, groups: Mapping[str, Sequence[str]]) -> list[list[str]]:
        """Gives the words to spare for each attribute, in order. `groups` has each attribute's labels."""
        if not self.spare:
            return [[] for _ in self.attributes]
        spared = []
        for attribute in self.attributes:
            words = group_words(attribute, groups[attribute], self.words)
            if not words:
                raise InputError(f"no words are known for the groups of {attribute!r}; set `words`, or `spare: false`")
            spared.append(words)
        return spared

    def sparing(self, groups: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        """Gives the patch settings under which a query that names a group of any attribute skips the patch."""
        if not self.spare:
            return {}
        return {"spared": sorted(set().union(*self.spared_words(groups)))}
