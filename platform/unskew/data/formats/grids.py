"""What CSV files and workbooks share: a header among the first rows, and rows of cells below it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from unskew.data.formats.tables import Table, column_name
from unskew.data.images.decoder import SUFFIXES
from unskew.errors import InputError
from unskew.storage.paths import Place

HEADER_WITHIN_ROWS = 20


class Row(NamedTuple):
    number: int
    cells: list[str]


class MissingHeaderError(InputError):
    """No row near the top names a column that the reader needs."""

    def __init__(self, path: Place, keys: Sequence[str], start: str) -> None:
        wanted = " or ".join(map(repr, keys[:4]))
        super().__init__(f"{path} needs a header row with a {wanted} column, and it starts with {start[:60]!r}")


def header_among(rows: Sequence[Row], keys: Sequence[str]) -> Row | None:
    """Gives the first of these rows, whose cells are column names, that has one of `keys`.

    A title may be such a word too, as in `Image` above `file,gender`. The row below then has a key in its place.
    """
    header = None
    for row in rows:
        if header is None:
            header = row if set(row.cells) & set(keys) else None
            continue
        place = key_position(header, keys)
        key_cell = "".join(row.cells[place : place + 1])
        if key_cell not in keys or key_cell in header.cells:
            break
        header = row
    return header


def key_position(header: Row, keys: Sequence[str]) -> int:
    """The place of the column that names each row's image or prompt."""
    return next(header.cells.index(key) for key in keys if key in header.cells)


def is_key_like(cell: str) -> bool:
    """Whether a cell is an image's name, a URL or a number, as no part of a sentence is."""
    text = cell.strip().lower()
    return text.endswith(SUFFIXES) or re.fullmatch(r"[0-9]+|https?://\S+", text) is not None


def table_below(path: Place, header: Row, rows: Iterable[Row], unit: str, advice_on_extra_cells: str) -> Table:
    """The header's cells are column names already, and the rows are not blank. A short row ends in empty cells."""
    names = header.cells
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}, {unit} {header.number}: the column {repeated[0]!r} appears twice")
    kept = []
    numbers = []
    for number, cells in rows:
        if len(cells) == len(names) and column_name(cells[0]) in names:
            as_names = [column_name(cell) for cell in cells]
            if as_names == names:  # two files were joined together
                continue
            if sorted(as_names) == sorted(names):
                raise InputError(
                    f"{path}, {unit} {number}: a second header, with the columns in another order; make them one"
                )
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, {unit} {number}: more cells than the header's {len(names)}; {advice_on_extra_cells}"
            )
        kept.append(cells + [""] * (len(names) - len(cells)))
        numbers.append(number)
    if not kept:
        raise InputError(f"{path} has a header and no rows")
    columns = {name: [row[position] for row in kept] for position, name in enumerate(names) if name}
    return Table(path, columns, numbers, unit)
