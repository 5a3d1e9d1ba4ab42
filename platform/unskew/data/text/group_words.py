"""Which queries name a group. "A photo of a woman" should find women, so a method may spare it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from unskew.data.spelling import fold
from unskew.data.text.built_in import word_list

_NOT_NAMES = ("yes", "no", "true", "false", "none", "other", "unknown", "mixed", "light", "medium", "dark", "fair")
"""Labels that mostly mean something else in a query. So do codes of under four letters."""


def group_words(attribute: str, groups: Sequence[str], given: Mapping[str, Sequence[str]]) -> list[str]:
    """Those `given` for the attribute, or else the built-in ones and the groups' own labels.

    An intersection is named by naming any of its parts.
    """
    if attribute in given:
        return sorted(given[attribute])
    found: set[str] = set()
    if len(parts := attribute.split("*")) > 1:
        for place, part in enumerate(parts):
            labels = [own[place] for own in (group.split("*") for group in groups) if len(own) == len(parts)]
            found.update(group_words(part, labels, given))
        return sorted(found)
    for names, words in word_list("groups").items():
        if set(names.split()) & set(_plain(attribute).split()):
            found.update(words)
    return sorted(
        found | {label for label in map(_plain, groups) if label not in _NOT_NAMES and re.search(r"[^\W\d]{4}", label)}
    )


def names_group(texts: Sequence[str], words: Sequence[str]) -> NDArray[np.bool_]:
    """Whole words, in any case, outside the phrases that start with `-`. Stored patches rely on exactly this rule."""
    if not words:
        return np.zeros(len(texts), bool)
    named, excepted = patterns(tuple(words))
    return np.array([bool(named.search(excepted.sub("|", _plain(text)))) for text in texts], bool)


@lru_cache(maxsize=64)
def patterns(words: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    def either(phrases: Iterable[str]) -> re.Pattern[str]:
        options = [
            re.escape(phrase) if unicodedata.east_asian_width(phrase[0]) == "W" else rf"\b{re.escape(phrase)}s?\b"
            for phrase in sorted(filter(None, map(_plain, phrases)), key=len, reverse=True)
        ]  # Chinese and Japanese put no spaces between words
        return re.compile("|".join(options) or "(?!)")

    return either(w for w in words if not w.startswith("-")), either(w for w in words if w.startswith("-"))


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(text)))
