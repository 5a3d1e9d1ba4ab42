"""A user's file of prompts: one on each line, or a table with a `prompt` column."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import dropwhile
from typing import NamedTuple

from unskew.data.formats import csv_tables, workbooks
from unskew.data.formats.grids import HEADER_WITHIN_ROWS
from unskew.data.formats.table_files import read_rows
from unskew.data.formats.tables import column_name
from unskew.data.spelling import fold, visible
from unskew.data.splits import read_part
from unskew.data.text.concepts import Likenesses, find_concepts
from unskew.data.text.prompt_lines import Line, prompts_in, require_plain_text
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import parse_json, read_text

EXACT_SUFFIX = ".prompts.json"
"""Such a file holds a list that was given in Python. Nothing in it is a header, a list's mark or a comment."""
_OTHER_COLUMNS = ("concept", "split", "group", "attribute", "category", "topic", "id", "notes", "comment", "source")


class Prompt(NamedTuple):
    text: str
    concept: str
    part: str | None
    """The split that the file gives it, if any."""
    likenesses: Likenesses | None = None
    """Where the file gives no concept: the ways in which its words tie it to other prompts."""


def read_prompt_file(path: Place) -> list[Prompt]:
    """A file that has a table's header is read as a table, whatever its suffix."""
    if path.name.endswith(EXACT_SUFFIX):
        return _read_exact(path)
    prompts = _read_table(path) if path.suffix in workbooks.SUFFIXES else _read_text_file(path)
    if not prompts:
        raise InputError(f"{path} holds no queries; write one on each line")
    return prompts


def _read_exact(path: Place) -> list[Prompt]:
    texts = parse_json(path)
    if not isinstance(texts, list) or not texts or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{path} should hold a list of texts")
    return _with_likenesses([Prompt(text, concept=fold(text), part=None) for text in texts])


def _read_text_file(path: Place) -> list[Prompt]:
    written = visible(read_text(path)).split("\n")
    filled = [
        (number, text) for number, text in enumerate(written, 1) if text.strip() and not csv_tables.is_fence(text)
    ]
    lines = [Line(f"{path}, line {number}", text) for number, text in filled]
    if not lines:
        return []
    if path.suffix in (".json", ".jsonl", ".yaml", ".yml"):
        raise InputError(f"{path} should be a text file with one query on each line, or a CSV table")
    require_plain_text(lines[0])
    below_comments = list(dropwhile(lambda line: line.text.startswith(("#", "sep=")), lines))
    texts = [line.text for line in below_comments]
    if path.suffix in csv_tables.SUFFIXES:
        _require_clear_header(path, written, texts)
        return _read_table(path)
    if texts and column_name(texts[0]) == "prompt" and not any(text.lstrip().startswith('"') for text in texts):
        lines = below_comments[1:]  # a table of one column, whose commas were not quoted
    elif any(_is_header(texts, position) for position in range(len(texts[:HEADER_WITHIN_ROWS]))):
        return _read_table(path)
    return _with_likenesses([Prompt(text, concept=fold(text), part=None) for text in prompts_in(lines) if text])


def _is_header(lines: Sequence[str], position: int) -> bool:
    """Whether a line is a table's header, and not a prompt such as `a polite, prompt, tidy person`.

    Below the first line it takes more to show that, since the lines above would be dropped as a title.
    """
    line = lines[position]
    if re.fullmatch(r"prompt( (concepts?|splits?))+", fold(line)):
        return True
    below = lines[position + 1 :]
    for separator, names in _readings_with_prompt(line).items():
        has_usual_column = any(get_close_matches(name, _OTHER_COLUMNS, cutoff=0.8) for name in names)
        has_rows = 2 * sum(separator in text for text in below) > len(below)
        is_prose = separator in ",;" and f"{separator} " in line
        if position > 0 and has_usual_column and (has_rows or not below):
            return True
        if position == 0 and (
            len(names) == 1 or has_usual_column or not is_prose or (names[0] == "prompt" and has_rows)
        ):
            return True
    return False


def _readings_with_prompt(line: str) -> dict[str, list[str]]:
    """Gives the line's filled cells, by each separator with which one of them is `prompt`."""
    readings = {separator: csv_tables.column_names(line, separator) for separator in csv_tables.SEPARATORS}
    return {separator: list(filter(None, names)) for separator, names in readings.items() if "prompt" in names}


def _require_clear_header(path: Place, written: Sequence[str], filled: Sequence[str]) -> None:
    """What stands right above `prompt` could be a title, or could be the prompts of a file that has no header."""
    for position, line in enumerate(filled[:HEADER_WITHIN_ROWS]):
        if readings := _readings_with_prompt(line):
            index = written.index(line)
            is_set_apart = index > 0 and not written[index - 1].strip(csv_tables.SEPARATORS + ' "')
            has_columns = any(len(names) > 1 and f"{mark} " not in line for mark, names in readings.items())
            if is_set_apart or has_columns or _is_header(filled, position):
                return
            raise InputError(
                f"{path}, line {index + 1}: this could be the header, or one of the queries; put the header "
                "`prompt` on the first line"
            )


def _read_table(path: Place) -> list[Prompt]:
    table = read_rows(path, ["prompt"]).with_optional(["concept", "split"])
    cells = table.columns["prompt"]
    if "" in cells:
        raise InputError(f"{table.where(cells.index(''))}: the query is empty")
    texts = prompts_in(
        [Line(table.where(row), cell) for row, cell in enumerate(cells)], are_cells=len(table.columns) > 1
    )
    concept_cells = table.column_or_empty("concept")
    rows = [row for row, text in enumerate(texts) if text]

    prompts = []
    parts: dict[str, str | None] = {}
    for row in rows:
        where = table.where(row)
        concept = fold(concept_cells[row] or texts[row])
        part = read_part(table.columns["split"][row], where) if "split" in table.columns else None
        if parts.setdefault(concept, part) != part:
            raise InputError(f"{where}: the concept {concept!r} is in two splits; put all of its queries in one")
        prompts.append(Prompt(texts[row], concept, part))
    return prompts if all(concept_cells[row] for row in rows) else _with_likenesses(prompts)


def _with_likenesses(prompts: Sequence[Prompt]) -> list[Prompt]:
    """A prompt whose concept the file gives has no other likeness."""
    guesses = find_concepts([prompt.text for prompt in prompts])
    completed = []
    for prompt, guess in zip(prompts, guesses, strict=True):
        has_concept = prompt.concept != fold(prompt.text)
        likenesses = Likenesses(prompt.concept, prompt.concept) if has_concept else guess
        completed.append(prompt._replace(likenesses=likenesses))
    return completed
