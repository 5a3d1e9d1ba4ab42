"""CSV and TSV files, as people and spreadsheets save them: with any separator, and with notes above the header."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from unskew.data.formats.grids import (
    HEADER_WITHIN_ROWS,
    MissingHeaderError,
    Row,
    header_among,
    is_key_like,
    key_position,
    table_below,
)
from unskew.data.formats.tables import Table, column_name
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_text

SUFFIXES = (".csv", ".tsv")
SEPARATORS = ",;\t|"
MOST_LINES_NAMED = 5
_MOST_HEADER_CHARACTERS = 10_000
_SELDOM_QUOTED = "\t|"
"""Text seldom holds these separators, so programs that write them often quote nothing."""
_TEXT_COLUMNS = {"caption", "captions", "comment", "text", "query", "prompt", "description", "title"}
_MARKDOWN_RULE = re.compile(r"[|: ]*+---[-|: ]*+\s*")


def read_table(path: Place, keys: Sequence[str], *, keep_unnamed: bool = False) -> Table:
    """The header is the first row that names one of `keys`, and the separator is the one that makes it do so.

    With `keep_unnamed`, a column that has cells but no heading is named by its place, such as `unnamed 4`.
    """
    lines = list(io.StringIO(read_text(path)))
    header, separator = _find_header(path, lines, keys)
    unnamed = {place: f"unnamed {place + 1}" for place, name in enumerate(header.cells) if keep_unnamed and not name}
    header = Row(header.number, [unnamed.get(place, name) for place, name in enumerate(header.cells)])
    table = _regular_table(path, lines, header, separator, key_position(header, keys))
    if table is None:
        reader = _RowReader(path, lines, header, separator, key_position(header, keys))
        table = table_below(path, header, reader.rows(), "line", f"quote text that holds {separator!r}")
        table = replace(table, notes=tuple(reader.notes()))
    columns = {name: cells for name, cells in table.columns.items() if name not in unnamed.values() or any(cells)}
    return replace(table, columns=columns)


def is_fence(line: str) -> bool:
    """Whether the line opens or closes a block of Markdown, as around a table that was copied from a chat."""
    return re.fullmatch(r"\s*```\w*\s*", line) is not None


def column_names(line: str, separator: str) -> list[str]:
    reader = csv.reader([line[:_MOST_HEADER_CHARACTERS]], delimiter=separator, skipinitialspace=True)
    return [column_name(cell) for cell in next(reader)]


def _find_header(path: Place, lines: Sequence[str], keys: Sequence[str]) -> tuple[Row, str]:
    """Of the separators that reveal a key, the one that gives the most columns is taken, and on a tie the first."""
    separators = "\t" + SEPARATORS if path.suffix == ".tsv" else SEPARATORS
    filled_lines = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    rows = []
    separator_by_line = {}
    for number, line in islice(filled_lines, HEADER_WITHIN_ROWS):
        readings = {separator: column_names(line, separator) for separator in separators}
        revealing = [separator for separator, names in readings.items() if set(names) & set(keys)]
        separator = max(revealing or separators, key=lambda separator: len(readings[separator]))
        rows.append(Row(number, readings[separator]))
        separator_by_line[number] = separator
    if header := header_among(rows, keys):
        return header, separator_by_line[header.number]
    raise MissingHeaderError(path, keys, next((line.strip() for line in lines if line.strip()), ""))


def _regular_table(path: Place, lines: Sequence[str], header: Row, separator: str, key: int) -> Table | None:
    """Reads a column at a time, which is several times as fast as `_RowReader`, and gives the same table.

    It gives None if any row could need that reader's care: one that is short, blank, Markdown or a header, that has a
    stray quotation mark, or that takes several lines.
    """
    names = header.cells
    body = list(lines[header.number :])
    while body and not body[-1].strip():
        body.pop()
    if len(set(names)) < len(names) or any("```" in line or "---" in line for line in body):
        return None
    cells: list[str] = []
    try:
        for row in csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True):
            if len(row) != len(names):
                return None
            cells += map(str.strip, row)
    except csv.Error:
        return None
    if not cells or len(cells) != len(body) * len(names):
        return None
    columns = [cells[place :: len(names)] for place in range(len(names))]
    fewest_values = min(map(set, columns), key=len)
    if "" in columns[key] or any(column_name(value) in names for value in fewest_values):
        return None
    named = {name: column for name, column in zip(names, columns, strict=True) if name}
    return Table(path, named, list(range(header.number + 1, header.number + 1 + len(body))))


@dataclass
class _RowReader:
    """Reads the rows below a header. A quotation mark quotes a cell, unless that fails or would swallow other rows."""

    path: Place
    lines: Sequence[str]
    header: Row
    separator: str
    key_position: int
    lines_with_stray_quotes: list[int] = field(default_factory=list)
    short_lines: list[int] = field(default_factory=list)

    def rows(self) -> Iterator[Row]:
        """Yields each row that is not blank, with the line on which it starts."""
        width = max(position for position, name in enumerate(self.header.cells, 1) if name)
        start = self.header.number
        while start < len(self.lines):
            cells, length = self._row_at(start)
            cells = [cell.strip() for cell in cells]
            is_only_fence = is_fence(cells[0]) and not any(cells[1:])
            if any(cells) and not is_only_fence and not _MARKDOWN_RULE.fullmatch(self.lines[start]):
                if len(cells) < width:
                    self.short_lines.append(start + 1)
                yield Row(start + 1, cells)
            start += length

    def notes(self) -> Iterator[str]:
        if self.short_lines:
            yield f"{self._where(self.short_lines)}: fewer cells than the header has, so the last are taken as empty."
        if self.lines_with_stray_quotes:
            yield f"{self._where(self.lines_with_stray_quotes)}: a stray quotation mark, which is taken as text."

    def _row_at(self, start: int) -> tuple[list[str], int]:
        """Gives the cells of the row that starts at this index of `lines`, and the number of lines that it takes."""
        line = self.lines[start]
        if '"' not in line:
            return self._plain_cells(line), 1
        rest = (self.lines[index] for index in range(start, len(self.lines)))
        reader = csv.reader(rest, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
            if not self._are_rows(self.lines[start : start + reader.line_num]):
                return cells, reader.line_num
        except csv.Error:
            pass
        return self._cells_despite_quotes(start), 1

    def _cells_despite_quotes(self, start: int) -> list[str]:
        """Spaces after a closing mark do no harm. Any other stray mark is text, if it stands where text may."""
        line = self.lines[start]
        cell = rf' *"(?:[^"]|"")*+" *|[^"{self.separator}]*+'
        if re.fullmatch(rf"(?:{cell})(?:[{self.separator}](?:{cell}))*\n?", line):
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        cells = self._plain_cells(line)
        with_marks = {name for name, text in zip(self.header.cells, cells, strict=False) if '"' in text}
        is_text = self.separator in _SELDOM_QUOTED or with_marks <= _TEXT_COLUMNS
        if len(cells) != len(self.header.cells) or not is_text:
            where = self._where([start + 1])
            raise InputError(f"{where}: the cells cannot be told apart; check the quotation marks there")
        self.lines_with_stray_quotes.append(start + 1)
        return cells

    def _are_rows(self, lines: Sequence[str]) -> bool:
        """Whether the lines of one quoted cell are really rows. Their keys show it, or else their numbers of cells."""
        if len(lines) == 1:
            return False
        rows = [self._plain_cells(line) for line in lines if line.strip()]
        whole = [cells for cells in rows if len(cells) >= len(self.header.cells)]
        if keys := sum(is_key_like(cells[self.key_position].strip('" \n')) for cells in whole):
            return keys > 1
        return self.separator in _SELDOM_QUOTED and len(self.header.cells) > 1 and len(whole) == len(rows) > 2

    def _plain_cells(self, line: str) -> list[str]:
        return line.split(self.separator)

    def _where(self, numbers: Sequence[int]) -> str:
        named = ", ".join(f"line {number}" for number in numbers[:MOST_LINES_NAMED])
        more = len(numbers) - MOST_LINES_NAMED
        return f"{self.path}, {named}" + (f" and {more} more" if more > 0 else "")
