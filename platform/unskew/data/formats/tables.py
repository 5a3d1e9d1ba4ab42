"""A table of text cells, whatever kind of file it came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from unskew.data.listing import Terms
from unskew.data.spelling import fold, visible
from unskew.errors import InputError, suggest
from unskew.storage.paths import Place

# Readers add these columns to say where each row's image is. A name with `@` is never taken for an attribute.
ID = "@id"
PATH = "@path"
URL = "@url"
HASH = "@hash"
PROBLEM = "@problem"
SAMPLE = "sample"
"""The column in which `unskew label` marks its random sample."""

METADATA = "metadata"
"""The table of a Hugging Face imagefolder has this name, before its suffix."""
_TEXT_LIST_COLUMNS = ("caption", "captions", "query")
"""The columns in which a list of texts means a row for each."""


@dataclass(frozen=True)
class Table:
    path: Place
    columns: dict[str, list[str]]
    """The cells, by the column's folded name. They are stripped, and an empty cell is ""."""
    lines: Sequence[int | str]
    """Each row's number in the file, or its image's name in a folder, for error messages."""
    unit: str = "line"
    """What `lines` counts."""
    layout: str = "a table"
    notes: tuple[str, ...] = ()
    other_files: tuple[str, ...] = ()
    terms: Terms | None = None
    """These four are handed on to the `Listing`."""
    confirms_on_test_alone: bool = False
    """Whether its validation part is for choosing, and so is select."""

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
        for new, old in names.items():
            if old not in self.columns:
                known = [name for name in self.columns if not name.startswith("@")]
                raise InputError(f"{self.path} has no column {old!r}; {suggest(old, known)} (--column {new}={old})")
        kept = {name: cells for name, cells in self.columns.items() if name not in names.values()}
        return replace(self, columns=kept | {new: self.columns[old] for new, old in names.items()})

    def with_columns(self, columns: Mapping[str, list[str]]) -> "Table":
        return replace(self, columns={**self.columns, **columns})

    def with_split(self, cells: list[str]) -> "Table":
        """A table's own `split` column comes first."""
        return self if "split" in self.columns else self.with_columns({"split": cells})

    def keeping(self, rows: Sequence[int]) -> "Table":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=[self.lines[row] for row in rows])

    def with_text_as_caption(self) -> "Table":
        """The Hugging Face hub calls a caption `text`."""
        if "text" in self.columns and self.columns.keys().isdisjoint(("caption", "captions", "query")):
            return self.renamed({"caption": "text"})
        return self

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


def column_name(heading: str) -> str:
    return fold(visible(heading))


def table_of_records(path: Place, records: Iterable[tuple[int | str, Any]], unit: str = "line") -> Table:
    """Makes a table from numbered mappings. Values become the text that a CSV would hold. Nested ones are dropped."""
    rows = []
    lines = []
    for number, record in records:
        if not isinstance(record, Mapping):
            raise InputError(f'{path}, {unit} {number}: expected an object, such as {{"file": "1.jpg"}}')
        for row in _rows_of(path, record):
            rows.append(row)
            lines.append(number)
    if not rows:
        raise InputError(f"{path} has no rows")
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name, "") for row in rows] for name in names}
    return Table(path, columns, lines, unit)


def _rows_of(path: Place, record: Mapping[str, Any]) -> list[dict[str, str]]:
    """A record gives one row, or one for each text if it has a list of captions or queries."""
    cells = {
        column_name(key): cell_text(value) for key, value in record.items() if not isinstance(value, list | Mapping)
    }
    lists = {column_name(key): value for key, value in record.items() if isinstance(value, list)}
    names = [name for name in lists if name in _TEXT_LIST_COLUMNS]
    if "text" in lists and path.stem.lower() == METADATA and not names:
        names = ["text"]
    return [cells | {name: cell_text(text)} for name in names for text in lists[name]] or [cells]


def cell_text(value: Any) -> str:
    if value is None or isinstance(value, bytes):
        return ""
    if isinstance(value, float) and value.is_integer():  # a data frame turns a column with a gap into floats
        return str(int(value))
    return str(value).strip()
