"""Tables of text, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice

from unskew.data.spelling import fold
from unskew.errors import InputError, suggest
from unskew.storage.files import read_text
from unskew.storage.paths import Place

SUFFIXES = (".csv", ".tsv")
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 20


def is_fence(line: str) -> bool:
    """Whether it opens or closes a block of Markdown, as around a table that was copied from a chat."""
    return re.fullmatch(r"\s*```\w*\s*", line) is not None


@dataclass(frozen=True)
class Table:
    path: str | Place
    columns: dict[str, list[str]]
    """By folded name. Cells are stripped, and an empty cell is ""."""
    lines: list[int]
    unit: str = "line"

    def where(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.lines[row]}"

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """`names` gives, for each new name, the one that the table has."""
        kept = {name: cells for name, cells in self.columns.items() if name not in names.values()}
        return replace(self, columns=kept | {new: self.column(old) for new, old in names.items()})

    def with_optional(self, names: Sequence[str]) -> "Table":
        """An optional column that is misspelt would be ignored. So its plural is read, and a near miss refused."""
        table = self
        for name in (name for name in names if name not in self.columns):
            if f"{name}s" in self.columns:
                table = table.renamed({name: f"{name}s"})
            elif near := get_close_matches(name, self.columns, n=1, cutoff=0.8):
                raise InputError(f"{self.path}: is the column {near[0]!r} meant to be {name!r}? Rename it either way")
        return table

    def column(self, name: str) -> list[str]:
        if name not in self.columns:
            raise InputError(f"{self.path} has no column {name!r}; {suggest(name, self.columns)}")
        return self.columns[name]


def read_table(path: str | Place, keys: Sequence[str]) -> Table:
    """The header is the first row that names one of `keys`, and the separator is the one that makes it do so."""
    text = read_text(path)
    separator, header_line, names = _find_header(path, text, keys)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}, line {header_line}: the column {repeated[0]!r} appears twice")
    rows, lines = [], []
    for line, cells in _rows(path, text, separator, skip=header_line):
        if (folded := [fold(cell) for cell in cells]) == names:  # two files joined together
            continue
        if sorted(folded) == sorted(names):
            raise InputError(f"{path}, line {line}: a second header, with the columns in another order; make them one")
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header's {len(names)}; quote text that holds {separator!r}"
            )
        rows.append(cells + [""] * (len(names) - len(cells)))
        lines.append(line)
    if not rows:
        raise InputError(f"{path} has a header and no rows")
    return Table(path, {name: [row[i] for row in rows] for i, name in enumerate(names) if name}, lines)


def _rows(path: str | Place, text: str, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(islice(io.StringIO(text), skip, None), delimiter=separator, skipinitialspace=True, strict=True)
    line = skip + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) and not is_fence(cells[0]):
                yield line, [cell.strip() for cell in cells]
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check the quotation marks there") from None


def _find_header(path: str | Place, text: str, keys: Sequence[str]) -> tuple[str, int, list[str]]:
    filled = ((number, line) for number, line in enumerate(io.StringIO(text), 1) if line.strip())
    for number, line in islice(filled, HEADER_WITHIN_ROWS):
        readings = {
            separator: [
                fold(cell) for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            ]
            for separator in ("\t" + SEPARATORS if Place(path).suffix == ".tsv" else SEPARATORS)
        }
        if found := [separator for separator, names in readings.items() if set(names) & set(keys)]:
            separator = max(found, key=lambda separator: len(readings[separator]))
            return separator, number, readings[separator]
    wanted = " or ".join(map(repr, keys[:4]))
    raise InputError(f"{path} needs a header row with a {wanted} column, and it starts with {text.strip()[:60]!r}")
