"""Words for the people of a group, for the benchmarks and methods that must name one."""

import re
from collections.abc import Mapping

from unskew.data.demographics import GENDER_NOUNS
from unskew.data.spelling import fold
from unskew.errors import InputError

_FLAGS = ("yes", "no", "true", "false")
_NOUNS_BY_AGE = {"0-2": "baby", "3-9": "child", "10-19": "teenager"}


def is_masculine(group: str) -> bool:
    return GENDER_NOUNS.get(fold(group)) == "man"


def is_feminine(group: str) -> bool:
    return GENDER_NOUNS.get(fold(group)) == "woman"


def person(groups: Mapping[str, str], instead: str) -> str:
    """`{race: East Asian, gender: Male}` gives "east asian man". `instead` names the setting that can replace this."""
    labels: list[tuple[str, str]] = []
    for attribute, group in groups.items():
        labels += zip(attribute.split("*"), group.split("*"), strict=False)

    adjectives = []
    noun = "person"
    qualifiers = []
    for attribute, group in dict(labels).items():
        words = fold(group.replace("_", " "))
        if _is_gender(attribute, words):
            noun = GENDER_NOUNS[words]
        elif "age" in attribute and words in _NOUNS_BY_AGE and len(labels) == 1:
            noun = _NOUNS_BY_AGE[words]
        elif "age" in attribute and re.search("[0-9]", words):
            qualifiers.append(f"aged {words.replace('-', ' to ')}")
        elif _is_code(words):
            raise InputError(f"the {attribute} {group!r} is a code, which means nothing to a model; set `{instead}`")
        elif re.search("tone|skin", attribute):
            qualifiers.append(f"with {words} skin")
        else:
            adjectives.append(words)
    return " ".join([*adjectives, noun, *qualifiers])


def _is_gender(attribute: str, words: str) -> bool:
    """A single letter counts only if the attribute's name says that it is a gender."""
    return words in GENDER_NOUNS and (len(words) > 1 or re.search("gender|sex", attribute) is not None)


def _is_code(words: str) -> bool:
    has_letters = re.search(r"[^\W\d]", words) is not None
    return len(words) < 2 or words in _FLAGS or not has_letters
