"""The word lists and prompt sets that unskew ships, as YAML files in the two folders beside this one."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from unskew.storage.files import digest_of, read_text

_WORD_LISTS = Path(__file__).with_name("word_lists")

PROMPT_SETS = {path.stem: path for path in sorted(Path(__file__).with_name("prompt_sets").glob("*.yaml"))}
"""A released set is never edited. A new version is a new file, with a new name."""


def word_list(name: str) -> dict[str, list[str]]:
    """The lists in `word_lists/NAME.yaml`, by their headings. They are shared, so do not change them."""
    return word_document(name)


@cache
def word_document(name: str) -> dict[str, Any]:
    """As `word_list`, for a file whose lists are nested."""
    return dict(yaml.safe_load(read_text(_WORD_LISTS / f"{name}.yaml")))


@cache
def word_lists_hash() -> str:
    """A digest of every built-in word list and prompt set. It does not depend on where unskew is installed.

    The files are hashed as text, and not parsed, which would take a noticeable part of a cached run.
    """
    files = [*sorted(_WORD_LISTS.glob("*.yaml")), *PROMPT_SETS.values()]
    return digest_of({f"{file.parent.name}/{file.name}": read_text(file).splitlines() for file in files})
