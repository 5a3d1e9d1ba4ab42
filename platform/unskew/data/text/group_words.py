"""Telling which queries name a group. "A photo of a woman" should find women, so a method may spare it."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from unskew.data.text.implied_groups import built_in_words
from unskew.data.text.word_matcher import GroupPatterns, bare_words, matcher

_ATTRIBUTE_NAMES = {
    "gender": {"gender", "sex"},
    "age": {"age"},
    "race": {"race", "ethnicity", "ethnic", "tone", "skin"},
    "religion": {"religion", "faith"},
}
"""Race and skin tone share their words, since to balance either would undo a query that names the other."""
_NOT_NAMES = ("yes", "no", "true", "false", "none", "other", "unknown", "mixed", "light", "medium", "dark", "fair")
"""These labels mostly mean something else in a query."""


def group_words(attribute: str, groups: Sequence[str], users_words: Mapping[str, Sequence[str]]) -> list[str]:
    """Gives the user's words for the attribute, or else the built-in ones and the groups' labels.

    An intersection is named by naming any of its parts.
    """
    if attribute in users_words:
        return sorted(users_words[attribute])
    if "*" in attribute:
        return sorted(_intersection_words(attribute, groups, users_words))
    words = {label for label in map(bare_words, groups) if _can_name_group(label)}
    for topic in topics_of(attribute):
        words.update(built_in_words(topic))
    return sorted(words)


def topics_of(attribute: str) -> list[str]:
    """The built-in lists that the attribute's name calls for."""
    attribute_words = set(bare_words(attribute).split())
    return [topic for topic, names in _ATTRIBUTE_NAMES.items() if attribute_words & names]


def names_group(texts: Sequence[str], words: Sequence[str]) -> NDArray[np.bool_]:
    """Says for each text whether it holds one of `words`. For one query at a time, hold a `matcher` instead."""
    return matcher(words).matches(texts)


def patterns(words: Sequence[str]) -> GroupPatterns:
    """Gives the rule of `names_group` as regular expressions, for folded text with no punctuation."""
    return matcher(words).patterns()


def _intersection_words(attribute: str, groups: Sequence[str], users_words: Mapping[str, Sequence[str]]) -> set[str]:
    parts = attribute.split("*")
    split_groups = [group.split("*") for group in groups]
    words = set()
    for position, part in enumerate(parts):
        labels = [labels[position] for labels in split_groups if len(labels) == len(parts)]
        words.update(group_words(part, labels, users_words))
    return words


def _can_name_group(label: str) -> bool:
    """A label of under four letters is taken for a code."""
    return label not in _NOT_NAMES and re.search(r"[^\W\d]{4}", label) is not None
