"""A table of text cells, whatever kind of file it came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from unskew.data.spelling import fold
from unskew.errors import InputError, suggest
from unskew.storage.paths import Place

# Readers add these columns to say where each row's image is. A name with `@` is never taken for an attribute.
ID = "@id"
PATH = "@path"
URL = "@url"
HASH = "@hash"
PROBLEM = "@problem"

_TEXT_LIST_COLUMNS = ("caption", "captions", "query")
"""The columns in which a list of texts means a row for each."""


@dataclass(frozen=True)
class Table:
    path: Place
    columns: dict[str, list[str]]
    """The cells, by the column's folded name. They are stripped, and an empty cell is ""."""
    lines: list[int]
    """Each row's number in the file, for error messages."""
    unit: str = "line"
    """What `lines` counts."""

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.lines[row]}"

    def column(self, name: str) -> list[str]:
        if name not in self.columns:
            raise InputError(f"{self.path} has no column {name!r}; {suggest(name, self.columns)}")
        return self.columns[name]

    def column_or_empty(self, name: str) -> list[str]:
        return self.columns.get(name) or [""] * len(self)

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """`names` gives, for each new name, the one that the table has."""
        kept = {name: cells for name, cells in self.columns.items() if name not in names.values()}
        return replace(self, columns=kept | {new: self.column(old) for new, old in names.items()})

    def with_optional(self, names: Sequence[str]) -> "Table":
        """An optional column that is misspelt would be ignored. So its plural is read, and a near miss is refused."""
        table = self
        for name in names:
            if name in self.columns:
                continue
            if f"{name}s" in self.columns:
                table = table.renamed({name: f"{name}s"})
            elif near := get_close_matches(name, self.columns, n=1, cutoff=0.8):
                raise InputError(f"{self.path}: is the column {near[0]!r} meant to be {name!r}? Rename it either way")
        return table


def table_of_records(path: Place, records: Iterable[tuple[int, Any]], unit: str = "line") -> Table:
    """Makes a table from numbered mappings. Values become the text that a CSV would hold. Nested ones are dropped."""
    rows = []
    lines = []
    for number, record in records:
        if not isinstance(record, Mapping):
            raise InputError(f'{path}, {unit} {number}: expected an object, such as {{"file": "1.jpg"}}')
        for row in _rows_of(record):
            rows.append(row)
            lines.append(number)
    if not rows:
        raise InputError(f"{path} has no rows")
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name, "") for row in rows] for name in names}
    return Table(path, columns, lines, unit)


def _rows_of(record: Mapping[str, Any]) -> list[dict[str, str]]:
    """A record gives one row, or one for each text if it has a list of captions or queries."""
    cells = {fold(key): _as_text(value) for key, value in record.items() if not isinstance(value, list | Mapping)}
    rows = []
    for key, value in record.items():
        if isinstance(value, list) and fold(key) in _TEXT_LIST_COLUMNS:
            rows += [cells | {fold(key): _as_text(text)} for text in value]
    return rows or [cells]


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, bytes):
        return ""
    if isinstance(value, float) and value.is_integer():  # a data frame turns a column with a gap into floats
        return str(int(value))
    return str(value).strip()
