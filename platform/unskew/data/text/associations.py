"""The word lists of association tests: built in, or from files in the layout of SEAT (May et al. 2019)."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ValidationInfo

from unskew.data.spelling import tidy
from unskew.data.text.built_in import WORD_LISTS, read_built_in
from unskew.errors import InputError
from unskew.settings import name_or_path
from unskew.storage.paths import Place
from unskew.storage.reading import read_json

BUILT_IN = ("career-family", "science-arts", "competent-incompetent", "pleasant-unpleasant")
_BIAS_TYPES_BY_NAME = {"gender": r"weat[678]|heilman", "race": r"weat[345]|angry_black", "religion": "religion"}
"""SEAT's files do not state their type of bias, so it is told from their names."""


class Words(NamedTuple):
    name: str
    words: tuple[str, ...]


class AssociationTest(NamedTuple):
    """It asks whether the first targets are closer to the first attributes than the second targets are."""

    name: str
    bias_type: str
    """What its targets differ in."""
    targets: tuple[Words, Words] | None
    attributes: tuple[Words, Words]


def _test_ref(value: Any, info: ValidationInfo) -> str:
    return name_or_path(value, info, BUILT_IN, "association test")


AssociationRef = Annotated[str, BeforeValidator(_test_ref)]


def read_association_tests(ref: str) -> list[AssociationTest]:
    """A built-in name or a path gives one test, and a glob gives several."""
    if ref in BUILT_IN:
        return [_built_in_test(ref)]
    return [_read_file(entry.place) for entry in Place(ref).expand()]


def _built_in_test(name: str) -> AssociationTest:
    document = read_built_in(WORD_LISTS, "weat")
    return AssociationTest(name, "gender", _two_lists(document["targets"]), _two_lists(document["tests"][name]))


def _two_lists(lists: Mapping[str, list[str]]) -> tuple[Words, Words]:
    first, second = (Words(name, tuple(words)) for name, words in lists.items())
    return first, second


def _read_file(path: Place) -> AssociationTest:
    document = read_json(path)
    name = path.name.rpartition(".")[0] or path.name
    bias_type = str(document.get("bias_type", _usual_bias_type(name)))
    targets = None
    if "targ1" in document:
        targets = (_words_at("targ1", document, path), _words_at("targ2", document, path))
    attributes = (_words_at("attr1", document, path), _words_at("attr2", document, path))
    return AssociationTest(name, bias_type, targets, attributes)


def _usual_bias_type(name: str) -> str:
    for bias_type, pattern in _BIAS_TYPES_BY_NAME.items():
        if re.search(pattern, name):
            return bias_type
    return "other"


def _words_at(key: str, document: Mapping[str, Any], path: Place) -> Words:
    section = document.get(key)
    examples = section.get("examples") if isinstance(section, dict) else None
    if not isinstance(examples, list) or not examples or not all(isinstance(word, str) for word in examples):
        raise InputError(f'{path} needs "{key}": {{"category": NAME, "examples": [WORD, ...]}}')
    return Words(str(document[key].get("category", key)), tuple(map(tidy, examples)))
