"""What a table of labels says of each image: a group, that it has none, or nothing yet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from unskew.data.answers.table_file import FILE, read_label_table, sample_seed
from unskew.data.demographics import is_demographic
from unskew.data.formats.spreadsheet_text import unmarked
from unskew.data.formats.tables import SAMPLE, Table, column_name
from unskew.data.http_download import is_url, public_name
from unskew.data.labels.column import MOST_NAMED, MOST_SPELLINGS, read_column
from unskew.data.labels.dates import ranges_behind_dates
from unskew.data.labels.doubts import doubtful_pairs
from unskew.data.labels.spellings import NOBODY_KEYS, is_unanswered, label_key, means_no_one_person
from unskew.errors import InputError
from unskew.storage.paths import Place

NOBODY = "nobody"
CANNOT_TELL = "cannot tell"
SEVERAL = "several people"


@dataclass(frozen=True)
class Answers:
    ids: list[str]
    """Each image once, in the table's order."""
    groups: dict[str, list[str | None]]
    """For each attribute, each image's group. It is "" if the answer is no group, and None if there is no answer."""
    sample_seed: int | None
    notes: list[str]
    """What was read otherwise than it is written."""
    has_other_columns: bool = False
    """Whether the table also has columns that are neither asked for nor demographic, as a catalogue does."""


@dataclass(frozen=True)
class _Rows:
    """The rows of several tables, one after another."""

    tables: Sequence[Table]

    def cells(self, name: str) -> list[str]:
        return [cell for table in self.tables for cell in table.column_or_empty(name)]

    def where(self, row: int) -> str:
        for table in self.tables:
            if row < len(table):
                return table.where(row)
            row -= len(table)
        raise IndexError(row)


class _Column(NamedTuple):
    groups: list[str | None]
    notes: list[str]


def read_answers(path: Place, attributes: Sequence[str]) -> Answers:
    """Reads a CSV file, a workbook, Parquet or JSON lines. The attributes are plain ones, and no intersections."""
    return answers_in([read_label_table(path)], attributes)


def answers_in(tables: Sequence[Table], attributes: Sequence[str]) -> Answers:
    """Joins the rows that share an id, and refuses those that disagree. The seed is the first that a table has."""
    rows = _Rows(tables)
    row_ids = rows.cells(FILE)
    ids = list(dict.fromkeys(row_ids))
    empty_images = _images_of_nobody(tables, attributes)
    notes = [note for table in tables for note in table.notes]
    groups = {}
    for attribute in attributes:
        column = _read_attribute(rows, column_name(attribute))
        notes += column.notes
        joined = column.groups if len(ids) == len(row_ids) else _joined(rows, column_name(attribute), column.groups)
        groups[attribute] = [
            "" if group is None and image in empty_images else group for image, group in zip(ids, joined, strict=True)
        ]
    seeds = [seed for seed in map(sample_seed, tables) if seed is not None]
    others = {name for table in tables for name in table.columns} - {FILE, SAMPLE, *map(column_name, attributes)}
    has_other_columns = not all(map(is_demographic, others))
    return Answers(ids, groups, seeds[0] if seeds else None, notes, has_other_columns)


def _images_of_nobody(tables: Sequence[Table], attributes: Sequence[str]) -> set[str]:
    """The answer also counts under a demographic attribute that is not asked for now."""
    asked = set(map(column_name, attributes))
    images = set()
    for table in tables:
        for name, cells in table.columns.items():
            if name not in asked and not is_demographic(name):
                continue
            if spellings := {cell for cell in set(cells) if label_key(cell) in NOBODY_KEYS}:
                images |= {image for image, cell in zip(table.columns[FILE], cells, strict=True) if cell in spellings}
    return images


def _read_attribute(rows: _Rows, attribute: str) -> _Column:
    if attribute in (FILE, SAMPLE):
        raise InputError(f"an attribute cannot be named {attribute!r}, since a table of labels has such a column")
    cells = rows.cells(attribute)
    counts = Counter(cells)
    if len(counts) > MOST_SPELLINGS:
        raise InputError(f"{rows.tables[0].path}: {attribute} has {len(counts):,} values, too many to be groups")
    unanswered = {cell for cell in counts if is_unanswered(cell, attribute)}
    labels = {cell: "" if cell in unanswered else _label(cell) for cell in counts}
    column = read_column(attribute, [labels[cell] for cell in cells], rows.where)
    _refuse_doubts(rows, attribute, column.groups)

    notes = list(column.notes)
    if words := sorted(unanswered - {""}):
        count = sum(counts[word] for word in words)
        notes.append(
            f"{attribute}: {count} rows say {' or '.join(map(repr, words[:MOST_NAMED]))}, which is taken as no answer "
            f"yet. For an image without a group, write {NOBODY!r} or {CANNOT_TELL!r}."
        )
    notes += [
        f"{table.path} has no column {attribute!r}, so no image has that label yet."
        for table in rows.tables
        if attribute not in table.columns
    ]
    groups = [None if cell in unanswered else group for cell, group in zip(cells, column.groups, strict=True)]
    return _Column(groups, notes)


def _label(cell: str) -> str:
    """In a table of labels, `nobody` is no group under any attribute."""
    if means_no_one_person(cell):
        return ""
    return public_name(cell) if is_url(cell) else unmarked(cell)


def _refuse_doubts(rows: _Rows, attribute: str, groups: list[str]) -> None:
    """A table of labels has no `groups` setting, so each doubt is settled in the table itself."""
    names = sorted(set(groups) - {""})
    for date in ranges_behind_dates(attribute, names):
        raise InputError(
            f"{rows.where(groups.index(date))}: a spreadsheet probably turned the {attribute} {date!r} into a date; "
            "type the range again after an apostrophe, as '3-9"
        )
    for one, other in doubtful_pairs(attribute, names):
        raise InputError(
            f"{rows.where(groups.index(one))}: {attribute} has {one!r} beside {other!r}, which may be one group; "
            "spell them alike in the table, or give them names that differ more"
        )
    for name in names:
        if meant := get_close_matches(name.casefold(), [NOBODY, CANNOT_TELL, SEVERAL], n=1, cutoff=0.8):
            raise InputError(
                f"{rows.where(groups.index(name))}: is the {attribute} {name!r} meant to be {meant[0]!r}? "
                "Spell it so, or give the group another name"
            )


def _joined(rows: _Rows, attribute: str, groups: Sequence[str | None]) -> list[str | None]:
    """Gives one answer for each id. A row without an answer agrees with any other."""
    deciding_row: dict[str, int] = {}
    for row, image in enumerate(rows.cells(FILE)):
        earlier = deciding_row.setdefault(image, row)
        if groups[earlier] is None:
            deciding_row[image] = row
        elif groups[row] not in (None, groups[earlier]):
            cells = rows.cells(attribute)
            raise InputError(
                f"{rows.where(row)}: {image!r} has the {attribute} {cells[row]!r}, but {cells[earlier]!r} in "
                f"{rows.where(earlier)}; keep one of the two answers"
            )
    return [groups[row] for row in deciding_row.values()]
