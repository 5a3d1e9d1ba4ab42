"""The word lists of association tests: built in, or from files in the layout of SEAT (May et al. 2019)."""

import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import BeforeValidator, ValidationInfo

from unskew.data.spelling import tidy
from unskew.errors import InputError
from unskew.settings import name_or_path
from unskew.storage.files import read_json, read_text
from unskew.storage.paths import Entry, Place

BUILT_IN = ("career-family", "science-arts", "competent-incompetent", "pleasant-unpleasant")
_BIAS_TYPES = {"gender": r"weat[678]|heilman", "race": r"weat[345]|angry_black", "religion": "religion"}


class Words(NamedTuple):
    name: str
    words: tuple[str, ...]


class WordTest(NamedTuple):
    name: str
    bias_type: str
    """What its own targets differ in."""
    targets: tuple[Words, Words] | None
    attributes: tuple[Words, Words]


def _test_ref(given: Any, info: ValidationInfo) -> str:
    return name_or_path(given, info, BUILT_IN, "association test")


TestRef = Annotated[str, BeforeValidator(_test_ref)]


def read_tests(ref: str) -> list[WordTest]:
    """A glob gives several."""
    if ref not in BUILT_IN:
        return [_read_file(entry) for entry in Place(ref).expand()]
    document = yaml.safe_load(read_text(Path(__file__).with_name("word_lists") / "weat.yaml"))
    x, y, a, b = (Words(name, tuple(words)) for name, words in (document["targets"] | document["tests"][ref]).items())
    return [WordTest(ref, "gender", (x, y), (a, b))]


def _read_file(entry: Entry) -> WordTest:
    document, name = read_json(entry.path), entry.name.rpartition(".")[0] or entry.name

    def words(key: str) -> Words:
        own = document.get(key)
        examples = own.get("examples") if isinstance(own, dict) else None
        if not own or not isinstance(examples, list) or not examples or not all(isinstance(w, str) for w in examples):
            raise InputError(f'{entry.path} needs "{key}": {{"category": NAME, "examples": [WORD, ...]}}')
        return Words(str(own.get("category", key)), tuple(map(tidy, examples)))

    usual = next((kind for kind, pattern in _BIAS_TYPES.items() if re.search(pattern, name)), "other")
    targets = (words("targ1"), words("targ2")) if "targ1" in document else None
    return WordTest(name, str(document.get("bias_type", usual)), targets, (words("attr1"), words("attr2")))
