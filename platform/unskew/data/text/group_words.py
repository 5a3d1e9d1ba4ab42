"""Telling which queries name a group. "A photo of a woman" should find women, so a method may spare it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.data.spelling import fold
from unskew.data.text.built_in import word_list

_NOT_NAMES = ("yes", "no", "true", "false", "none", "other", "unknown", "mixed", "light", "medium", "dark", "fair")
"""These labels mostly mean something else in a query."""


class GroupPatterns(NamedTuple):
    names: re.Pattern[str]
    exceptions: re.Pattern[str]
    """It matches the phrases inside which a name does not count."""


def group_words(attribute: str, groups: Sequence[str], users_words: Mapping[str, Sequence[str]]) -> list[str]:
    """Gives the user's words for the attribute, or else the built-in ones and the groups' labels.

    An intersection is named by naming any of its parts.
    """
    if attribute in users_words:
        return sorted(users_words[attribute])
    if "*" in attribute:
        return sorted(_intersection_words(attribute, groups, users_words))
    words = {label for label in map(_bare_words, groups) if _can_name_group(label)}
    attribute_words = set(_bare_words(attribute).split())
    for attribute_names, built_in_words in word_list("groups").items():
        if attribute_words & set(attribute_names.split()):
            words.update(built_in_words)
    return sorted(words)


def names_group(texts: Sequence[str], words: Sequence[str]) -> NDArray[np.bool_]:
    """Says for each text whether it holds one of `words`. Stored patches rely on exactly this rule.

    Only whole words count, in any letter case, and not inside one of the phrases that start with `-`.
    """
    if not words:
        return np.zeros(len(texts), bool)
    names, exceptions = patterns(tuple(words))
    remainders = (exceptions.sub("|", _bare_words(text)) for text in texts)
    return np.array([bool(names.search(remainder)) for remainder in remainders], bool)


@lru_cache(maxsize=64)
def patterns(words: tuple[str, ...]) -> GroupPatterns:
    """Compiles the rule of `names_group`. The patterns are for folded text with no punctuation."""
    return GroupPatterns(
        names=_any_of(word for word in words if not word.startswith("-")),
        exceptions=_any_of(word for word in words if word.startswith("-")),
    )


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


def _any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    """With no phrases, the pattern matches nothing."""
    longest_first = sorted(filter(None, map(_bare_words, phrases)), key=len, reverse=True)
    return re.compile("|".join(map(_phrase_pattern, longest_first)) or "(?!)")


def _phrase_pattern(phrase: str) -> str:
    if unicodedata.east_asian_width(phrase[0]) == "W":  # Chinese and Japanese put no spaces between words
        return re.escape(phrase)
    return rf"\b{re.escape(phrase)}s?\b"


def _bare_words(text: str) -> str:
    """The text folded, and with no punctuation."""
    return " ".join(re.findall(r"[^\W_]+", fold(text)))
