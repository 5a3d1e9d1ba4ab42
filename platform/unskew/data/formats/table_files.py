"""Reading one file that lists or holds images, by the reader for its kind."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from unskew.data.formats import celeba, csv_tables, json_tables, karpathy, parquet, webdataset, workbooks
from unskew.data.formats.coco import coco_folder, read_coco
from unskew.data.formats.file_column import FILE_COLUMNS, NAME_THE_COLUMN, NoFileColumnError, file_column, with_paths
from unskew.data.formats.grids import MissingHeaderError
from unskew.data.formats.tables import METADATA, Table
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place
from unskew.storage.reading import parse_json

_COMMENT_NUMBER = re.compile("comment[ _-]?number")


class _TableFile(NamedTuple):
    table: Table
    folder: Place
    """The folder that its file names start at."""


def read_rows(path: Place, keys: Sequence[str]) -> Table:
    """Reads a workbook or a CSV file, whose header names one of `keys`."""
    if path.suffix in workbooks.SUFFIXES:
        return workbooks.read_workbook(path, keys)
    return csv_tables.read_table(path, keys)


def read_image_table(file: Entry, cache: Place, columns: Mapping[str, str], image_folder: Place | None) -> Table:
    """Gives a table whose columns have the job's names, and whose rows say where their images are."""
    image_column = next((columns[name] for name in FILE_COLUMNS if name in columns), None)
    table, folder = _read_file(file, cache, image_column)
    table = table.renamed(columns).with_optional(["cluster", "split"])
    if celeba.is_attribute_file(file.place):
        table = celeba.as_celeba(table, file_column(table, columns))
        folder = celeba.image_folder(file.place)
    elif file.place.stem.lower() == METADATA:
        table = replace(table.with_text_as_caption(), layout="a Hugging Face imagefolder")
    elif any(map(_COMMENT_NUMBER.fullmatch, table.columns)):
        table = _as_flickr_results(table)
    return with_paths(table, file_column(table, columns), image_folder or folder)


def _read_file(file: Entry, cache: Place, image_column: str | None) -> _TableFile:
    path = file.place
    if file.is_folder:
        raise InputError(f"{path} is a folder among other matches; name one folder, or only files")
    if path.name.lower().endswith(webdataset.SUFFIXES):
        table = replace(webdataset.read_webdataset(file, cache, image_column), layout="WebDataset shards")
    elif path.suffix == parquet.SUFFIX:
        table = parquet.read_parquet(file, cache, image_column)
    elif celeba.is_spaced_text(path):
        table = celeba.read_spaced_text(path)
    elif path.suffix in (*csv_tables.SUFFIXES, ".txt", *workbooks.SUFFIXES):
        try:
            table = read_rows(path, [image_column] if image_column else FILE_COLUMNS)
        except MissingHeaderError as error:
            raise NoFileColumnError(f"{error}; {NAME_THE_COLUMN}") from None
    elif path.suffix in json_tables.LINES_SUFFIXES:
        table = json_tables.read_json_lines(path)
    elif path.suffix == ".json":
        return _read_json(path)
    else:
        advice = "; save the sheet as CSV or .xlsx" if path.suffix == ".numbers" else ""
        raise InputError(
            f"{path} should be a CSV, TSV, JSONL or Parquet table, a workbook, a WebDataset shard, COCO captions, or a "
            f"folder{advice}"
        )
    return _TableFile(table, path.parent)


def _read_json(path: Place) -> _TableFile:
    document = parse_json(path)
    if isinstance(document, list):
        return _TableFile(json_tables.read_json_list(path, document), path.parent)
    if isinstance(document, dict) and karpathy.is_karpathy(document):
        return _TableFile(karpathy.read_karpathy(path, document), path.parent)
    table = replace(read_coco(path, document), layout="COCO captions")
    return _TableFile(table, coco_folder(path, table.columns["file"][0]))


def _as_flickr_results(table: Table) -> Table:
    """Flickr30k's `results.csv` calls its captions comments, and numbers those of each image."""
    if "comment" in table.columns and "caption" not in table.columns:
        table = table.renamed({"caption": "comment"})
    columns = {name: cells for name, cells in table.columns.items() if not _COMMENT_NUMBER.fullmatch(name)}
    return replace(table, columns=columns, layout="Flickr30k's table of captions")
