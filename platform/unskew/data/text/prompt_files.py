"""A user's file of prompts: one on each line, or a table with a `prompt` column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from unskew.data.formats import csv_tables
from unskew.data.spelling import fold, tidy
from unskew.data.splits import read_part
from unskew.data.text.concepts import Likenesses, find_concepts
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_text

_HEADER_SEPARATOR = re.compile(rf"\s*[{csv_tables.SEPARATORS}]\s*|\s+(?=concept|split)")


class Prompt(NamedTuple):
    text: str
    concept: str
    part: str | None
    """The split that the file gives it, if any."""
    likenesses: Likenesses | None = None
    """Where the file gives no concept: the ways in which its words tie it to other prompts."""


def read_prompt_file(path: Place) -> list[Prompt]:
    """A file that has a table's header is read as a table, whatever its suffix."""
    if path.suffix in csv_tables.SUFFIXES:
        return _read_table(path)
    lines = [tidy(line) for line in read_text(path).split("\n") if line.strip() and not csv_tables.is_fence(line)]
    if not lines:
        raise InputError(f"{path} holds no prompts; write one a line")
    if path.suffix in (".json", ".jsonl", ".yaml", ".yml"):
        raise InputError(f"{path} should be a text file with one prompt a line, or a CSV table")
    if any(map(_is_header, lines[: csv_tables.HEADER_WITHIN_ROWS])):
        return _read_table(path)
    return _with_likenesses([Prompt(line, concept=fold(line), part=None) for line in lines])


def _is_header(line: str) -> bool:
    return "prompt" in _HEADER_SEPARATOR.split(line.casefold())


def _read_table(path: Place) -> list[Prompt]:
    table = csv_tables.read_table(path, ["prompt"]).with_optional(["concept", "split"])
    concept_cells = table.column_or_empty("concept")
    prompts = []
    parts: dict[str, str | None] = {}
    for row, text in enumerate(table.columns["prompt"]):
        where = table.where(row)
        if not text:
            raise InputError(f"{where}: the prompt is empty")
        concept = fold(concept_cells[row] or text)
        part = read_part(table.columns["split"][row], where) if "split" in table.columns else None
        if parts.setdefault(concept, part) != part:
            raise InputError(f"{where}: the concept {concept!r} is in two splits; its prompts must share one")
        prompts.append(Prompt(tidy(text), concept, part))
    return prompts if all(concept_cells) else _with_likenesses(prompts)


def _with_likenesses(prompts: Sequence[Prompt]) -> list[Prompt]:
    """A prompt whose concept the file gives has no other likeness."""
    guesses = find_concepts([prompt.text for prompt in prompts])
    completed = []
    for prompt, guess in zip(prompts, guesses, strict=True):
        has_concept = prompt.concept != fold(prompt.text)
        likenesses = Likenesses(prompt.concept, prompt.concept) if has_concept else guess
        completed.append(prompt._replace(likenesses=likenesses))
    return completed
