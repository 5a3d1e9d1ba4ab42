"""CSV and TSV files, as people and spreadsheets save them: with any separator, and with notes above the header."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from unskew.data.formats.tables import Table
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_text

SUFFIXES = (".csv", ".tsv")
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 20
_MOST_HEADER_CHARACTERS = 10_000


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_table(path: Place, keys: Sequence[str]) -> Table:
    """The header is the first row that names one of `keys`, and the separator is the one that makes it do so."""
    text = read_text(path)
    header = _find_header(path, text, keys)
    names = header.names
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}, line {header.line}: the column {repeated[0]!r} appears twice")
    rows = []
    lines = []
    for line, cells in _rows_below(header, path, text):
        folded = [fold(cell) for cell in cells]
        if folded == names:  # two files were joined together
            continue
        if sorted(folded) == sorted(names):
            raise InputError(f"{path}, line {line}: a second header, with the columns in another order; make them one")
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header's {len(names)}; "
                f"quote text that holds {header.separator!r}"
            )
        rows.append(cells + [""] * (len(names) - len(cells)))
        lines.append(line)
    if not rows:
        raise InputError(f"{path} has a header and no rows")
    columns = {name: [row[position] for row in rows] for position, name in enumerate(names) if name}
    return Table(path, columns, lines)


def is_fence(line: str) -> bool:
    """Whether the line opens or closes a block of Markdown, as around a table that was copied from a chat."""
    return re.fullmatch(r"\s*```\w*\s*", line) is not None


def _find_header(path: Place, text: str, keys: Sequence[str]) -> _Header:
    """Of the separators that reveal a key, the one that gives the most columns is taken, and on a tie the first."""
    separators = "\t" + SEPARATORS if path.suffix == ".tsv" else SEPARATORS
    filled_lines = ((number, line) for number, line in enumerate(io.StringIO(text), 1) if line.strip())
    for number, line in islice(filled_lines, HEADER_WITHIN_ROWS):
        readings = [_Header(number, separator, _column_names(line, separator)) for separator in separators]
        if headers := [reading for reading in readings if set(reading.names) & set(keys)]:
            return max(headers, key=lambda header: len(header.names))
    wanted = " or ".join(map(repr, keys[:4]))
    raise InputError(f"{path} needs a header row with a {wanted} column, and it starts with {text.strip()[:60]!r}")


def _column_names(line: str, separator: str) -> list[str]:
    reader = csv.reader([line[:_MOST_HEADER_CHARACTERS]], delimiter=separator, skipinitialspace=True)
    return [fold(cell) for cell in next(reader)]


def _rows_below(header: _Header, path: Place, text: str) -> Iterator[tuple[int, list[str]]]:
    """Yields each row that is not blank, with the line on which it starts."""
    lines = islice(io.StringIO(text), header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) and not is_fence(cells[0]):
                yield line, [cell.strip() for cell in cells]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check the quotation marks there") from None
