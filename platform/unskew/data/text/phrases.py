"""Words for the people of a group, for the benchmarks that must name one."""

import re
from collections.abc import Mapping

from unskew.data.spelling import fold
from unskew.errors import InputError

_NOUNS = {
    **dict.fromkeys(("m", "male", "man", "men", "masculine"), "man"),
    **dict.fromkeys(("f", "female", "woman", "women", "feminine"), "woman"),
}
_FLAGS = ("yes", "no", "true", "false")
_YOUNG = {"0-2": "baby", "3-9": "child", "10-19": "teenager"}


def is_masculine(group: str) -> bool:
    return _NOUNS.get(fold(group)) == "man"


def is_feminine(group: str) -> bool:
    return _NOUNS.get(fold(group)) == "woman"


def person(groups: Mapping[str, str], instead: str) -> str:
    """`{race: East Asian, gender: Male}` gives "east asian man". `instead` names the setting that can replace this."""
    before, noun, after = [], "person", []
    labels = [pair for names, own in groups.items() for pair in zip(names.split("*"), own.split("*"), strict=False)]
    for attribute, group in dict(labels).items():
        words = fold(group.replace("_", " "))
        if words in _NOUNS and (len(words) > 1 or re.search("gender|sex", attribute)):
            noun = _NOUNS[words]
        elif "age" in attribute and words in _YOUNG and len(labels) == 1:
            noun = _YOUNG[words]
        elif "age" in attribute and re.search("[0-9]", words):
            after.append(f"aged {words.replace('-', ' to ')}")
        elif len(words) < 2 or words in _FLAGS or not re.search(r"[^\W\d]", words):
            raise InputError(f"the {attribute} {group!r} is a code, which means nothing to a model; set `{instead}`")
        elif re.search("tone|skin", attribute):
            after.append(f"with {words} skin")
        else:
            before.append(words)
    return " ".join([*before, noun, *after])
