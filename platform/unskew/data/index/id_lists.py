"""Reading a list of ids, in the forms in which people save one beside their vectors."""

import csv
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from unskew.data.formats import csv_tables, json_tables
from unskew.data.formats.grids import MissingHeaderError
from unskew.data.formats.tables import Table, cell_text
from unskew.data.index import npy, parquet_vectors
from unskew.data.index.ids import ID_COLUMNS, as_text, id_column
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import parse_json, read_text

_LINES_SUFFIXES = (".txt", ".ids", ".lst", ".list")
SUFFIXES = (
    *_LINES_SUFFIXES,
    *csv_tables.SUFFIXES,
    ".json",
    *json_tables.LINES_SUFFIXES,
    *parquet_vectors.SUFFIXES,
    npy.SUFFIX,
)


def read_id_list(path: Place) -> pa.Array:
    """Gives the ids as text, in the order of the vectors."""
    if path.suffix in parquet_vectors.SUFFIXES:
        return parquet_vectors.read_parquet_ids(path)
    if path.suffix == npy.SUFFIX:
        return as_text(path, pa.array(npy.read_npy_list(path)))
    if path.suffix == ".json":
        return _ids_in_json(path, parse_json(path))
    if path.suffix in json_tables.LINES_SUFFIXES:
        return _ids_in_table(json_tables.read_json_lines(path))
    if path.suffix in csv_tables.SUFFIXES:
        return _read_csv(path)
    return _read_lines(path)


def _read_lines(path: Place) -> pa.Array:
    """Blank lines are skipped. The list is later counted against the vectors, so that cannot shift an id."""
    lines = pc.split_pattern(pa.array([read_text(path)]), "\n").flatten()
    lines = pc.utf8_trim_whitespace(lines)
    ids = lines.filter(pc.not_equal(lines, ""))
    if len(ids) and _is_header(ids[0].as_py()):
        return _read_csv(path)
    return ids


def _is_header(line: str) -> bool:
    names = (name for separator in csv_tables.SEPARATORS for name in csv_tables.column_names(line, separator))
    return any(name in ID_COLUMNS for name in names)


def _read_csv(path: Place) -> pa.Array:
    """A table with one column needs no header."""
    try:
        return _ids_in_table(csv_tables.read_table(path, ID_COLUMNS))
    except MissingHeaderError:
        separator = "\t" if path.suffix == ".tsv" else ","
        rows = [cells for cells in csv.reader(read_text(path).split("\n"), delimiter=separator) if any(cells)]
    if any(len(cells) > 1 for cells in rows):
        raise InputError(f"{path} has several columns, so it needs a header row that names one id, file, path or url")
    return pa.array([cells[0] for cells in rows], pa.string())


def _ids_in_table(table: Table) -> pa.Array:
    return pa.array(table.columns[id_column(table.path, table.columns)], pa.string())


def _ids_in_json(path: Place, document: Any) -> pa.Array:
    if isinstance(document, Mapping):
        if any(isinstance(value, list) for value in document.values()):
            columns = [name for name, value in document.items() if isinstance(value, list)]
            return _ids_in_json(path, document[id_column(path, columns)])
        return _ids_in_json(path, _in_row_order(path, document))
    if not isinstance(document, list) or any(isinstance(value, list) for value in document):
        raise InputError(f'{path} should hold a list of ids, such as ["1.jpg", "2.jpg"]')
    if any(isinstance(value, dict) for value in document):
        return _ids_in_table(json_tables.read_json_list(path, document))
    return pa.array(map(cell_text, document), pa.string())


def _in_row_order(path: Place, mapping: Mapping[str, Any]) -> Sequence[Any]:
    """Reads a mapping from rows to ids, or from ids to rows."""
    rows = [str(row) for row in range(len(mapping))]
    id_by_row = {str(row): name for name, row in mapping.items()}
    readings = [[reading[row] for row in rows] for reading in (mapping, id_by_row) if reading.keys() == set(rows)]
    if not readings:
        raise InputError(f"{path} should hold a list of ids, or map each row from 0 to {len(rows) - 1} to its id")
    if list(map(str, readings[0])) != list(map(str, readings[-1])):
        raise InputError(f"{path} may map rows to ids, or ids to rows; save the ids as a list, in the vectors' order")
    return readings[0]
