"""The word lists and prompt sets that unskew ships, as YAML files in the folders beside this file."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from unskew.storage.hashing import digest_of
from unskew.storage.reading import read_text

WORD_LISTS = Path(__file__).with_name("word_lists")
GROUP_LISTS = Path(__file__).with_name("group_lists")
PROMPT_SETS = Path(__file__).with_name("prompt_sets")


def word_list(name: str) -> dict[str, list[str]]:
    """Gives the lists in `word_lists/NAME.yaml`, by their headings. Callers share them, so none may change them."""
    return read_built_in(WORD_LISTS, name)


@cache
def read_built_in(folder: Path, name: str) -> dict[str, Any]:
    """Parses `NAME.yaml` in one of those folders, once."""
    return dict(yaml.safe_load(read_text(folder / f"{name}.yaml")))


@cache
def word_lists_hash() -> str:
    """A digest of every built-in word list and prompt set. It does not depend on where unskew is installed.

    The files are hashed as text, since parsing them would slow down every command.
    """
    files = [file for folder in (WORD_LISTS, GROUP_LISTS, PROMPT_SETS) for file in folder.glob("*.yaml")]
    return digest_of({f"{file.parent.name}/{file.name}": read_text(file).splitlines() for file in files})
