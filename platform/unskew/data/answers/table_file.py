"""Reading a table of labels from a file of any kind, as far as its ids and its sample's seed."""

import re
import unicodedata
from dataclasses import replace

from unskew.data.formats import csv_tables, json_tables, parquet
from unskew.data.formats.file_column import FILE_COLUMNS
from unskew.data.formats.spreadsheet_text import unmarked
from unskew.data.formats.table_files import read_rows
from unskew.data.formats.tables import SAMPLE, Table
from unskew.data.http_download import is_url, public_name
from unskew.data.labels.spellings import is_outside_sample, label_key
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import parse_json

FILE = "file"
_ID_COLUMNS = (*FILE_COLUMNS, "id")
"""The first of these that a table has holds its ids, as in an index or a log."""
_HEADINGS = tuple(dict.fromkeys([FILE, "id", *FILE_COLUMNS]))
"""The same, in the order in which a message names them."""
_ROUNDED_NUMBER = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]{2}")
_PUBLIC_NAME = re.compile(r"[^/]+//[^/?#@]*(/[^?#]*)?#[0-9a-f]{8}")


def read_label_table(path: Place) -> Table:
    """Gives a table whose column `file` holds the ids, spelt as the readers of data spell them."""
    return _with_ids(_read_cells(path))


def read_whole_csv(path: Place) -> Table:
    """Also keeps the columns that have no heading, since the file is about to be written again."""
    return _with_ids(csv_tables.read_table(path, _HEADINGS, keep_unnamed=True))


def spelt_id(name: str) -> str:
    """A URL that has already lost its secrets keeps the hash that stands for them."""
    if "://" in name and is_url(name):
        return name if _PUBLIC_NAME.fullmatch(name) else public_name(name)
    return unicodedata.normalize("NFC", name.replace("\\", "/"))


def seed_of(cell: str) -> int | None:
    """Reads a cell of the column `sample`. A data frame may have turned `7` into `7.0`."""
    key = label_key(unmarked(cell))
    return int(key) if re.fullmatch("-?[0-9]{1,40}", key) else None


def sample_seed(table: Table) -> int | None:
    """Gives the one seed that the column `sample` holds, or None if no row is marked."""
    cells = table.columns.get(SAMPLE, [])
    marks = [cell for cell in dict.fromkeys(cells) if not is_outside_sample(cell)]
    for mark in marks:
        if seed_of(mark) is None or seed_of(mark) != seed_of(marks[0]):
            raise InputError(
                f"{table.where(cells.index(mark))}: {SAMPLE!r} says {mark!r}, but that column is for the one seed that "
                "`unskew label` writes; put the seed back, or rename the column if it is your own"
            )
    return seed_of(marks[0]) if marks else None


def _read_cells(path: Place) -> Table:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a table of labels, such as the one that `unskew label` writes")
    if path.suffix == parquet.SUFFIX:
        return parquet.read_plain_columns(path)
    if path.suffix in json_tables.LINES_SUFFIXES:
        return json_tables.read_json_lines(path)
    if path.suffix == ".json":
        document = parse_json(path)
        return json_tables.read_json_list(path, document if isinstance(document, list) else [document])
    if path.suffix == ".html":
        raise InputError(f"{path} is a page; name the table of labels that it saves")
    return read_rows(path, _HEADINGS)


def _with_ids(table: Table) -> Table:
    key = next((name for name in _ID_COLUMNS if name in table.columns), None)
    if key is None:
        raise InputError(f"{table.path} needs a column named file or id, and has {', '.join(table.columns)}")
    cells = table.columns[key]
    if "" in cells:
        raise InputError(f"{table.where(cells.index(''))}: {key!r} is empty; give the image's id, or delete the row")
    if rounded := next(filter(_ROUNDED_NUMBER.fullmatch, cells), None):
        raise InputError(
            f"{table.where(cells.index(rounded))}: a spreadsheet probably rounded a long id to {rounded}; "
            "get a fresh copy, and open that column as text"
        )
    others = {unmarked(name): column for name, column in table.columns.items() if name != key}
    ids = [spelt_id(unmarked(cell)) for cell in cells]
    return replace(table, columns={FILE: ids, **others})
