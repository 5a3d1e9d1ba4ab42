"""Excel's and OpenDocument's workbooks. The table is the one visible sheet that has the header."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from unskew.data.formats.grids import (
    HEADER_WITHIN_ROWS,
    MissingHeaderError,
    Row,
    header_among,
    is_key_like,
    key_position,
    table_below,
)
from unskew.data.formats.tables import Table, cell_text, column_name
from unskew.errors import InputError, first_line
from unskew.storage.paths import Place

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_CELLS = 20_000_000


def read_workbook(path: Place, keys: Sequence[str]) -> Table:
    """The header is the first row that names one of `keys`."""
    sheets = _visible_sheets(path)
    headers = {name: header for name, rows in sheets.items() if (header := _header_in(rows, keys))}
    if not headers:
        first_row = next((rows[0].cells for rows in sheets.values() if rows), [])
        raise MissingHeaderError(path, keys, ", ".join(filter(None, first_row)))
    headers = {name: header for name, header in headers.items() if _lists_images(sheets[name], header, keys)} or headers
    if len(headers) > 1:
        listed = " and ".join(map(repr, headers))
        raise InputError(f"{path} has a table on each of the sheets {listed}; make them one, or hide all but one")
    [(name, header)] = headers.items()
    rows = [row for row in sheets[name] if row.number > header.number]
    return table_below(path, header, rows, "row", "give each column a name")


def _visible_sheets(path: Place) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        return {
            sheet.name: _filled_rows(path, workbook.get_sheet_by_name(sheet.name))
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {first_line(error)}") from None


def _filled_rows(path: Place, sheet: "CalamineSheet") -> list[Row]:
    """A cell that is merged down a column holds its value in each of those rows, and not only in the first."""
    last_row, last_column = sheet.end or (0, 0)
    if (last_row + 1) * (last_column + 1) > MOST_CELLS:
        raise InputError(f"{path}: the sheet {sheet.name!r} spans more than {MOST_CELLS:,} cells; save it as CSV")
    grid = [[cell_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in range(top + 1, min(bottom + 1, len(grid))):
            if left < len(grid[row]):
                grid[row][left] = grid[top][left]
    return [Row(number, cells) for number, cells in enumerate(grid, 1) if any(cells)]


def _header_in(rows: Sequence[Row], keys: Sequence[str]) -> Row | None:
    return header_among(
        [Row(number, list(map(column_name, cells))) for number, cells in rows[:HEADER_WITHIN_ROWS]], keys
    )


def _lists_images(rows: Sequence[Row], header: Row, keys: Sequence[str]) -> bool:
    """A sheet that explains the columns has a row that starts with `file` too."""
    place = key_position(header, keys)
    return any(is_key_like(row.cells[place]) for row in rows if row.number > header.number)
