"""Choosing the reader for a user's images: tables that list them, shards that hold them, or a folder per class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from unskew.data.formats import csv_tables, json_tables, parquet, webdataset
from unskew.data.formats.coco import coco_folder, read_coco
from unskew.data.formats.file_column import FILE_COLUMNS, with_paths
from unskew.data.formats.folders import images_among, read_folders, visible_files
from unskew.data.formats.image_rows import listing_of
from unskew.data.formats.tables import Table
from unskew.data.listing import Listing
from unskew.data.splits import TRAIN, is_part, read_part
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place
from unskew.storage.reading import parse_json

if TYPE_CHECKING:
    from unskew.data.source import Data

_SHARD_SUFFIXES = (parquet.SUFFIX, *webdataset.SUFFIXES)
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")


class _TableFile(NamedTuple):
    table: Table
    folder: Place
    """The folder that its file names start at."""


def read_user_data(data: "Data", cache: Place) -> Listing:
    """Reads a user's file, folder or glob. A folder is read as shards unless it holds more images than shards."""
    classes = Place(data.classes) if data.classes else None
    files = Place(data.ref).expand()
    if len(files) == 1 and files[0].is_folder:
        root = files[0].place
        contents = visible_files(root)
        images = images_among(contents)
        files = shards_among(contents)
        if not files or len(images) > len(files):
            if data.columns or data.images:
                raise InputError(f"{root} is a folder of images and no table, so it takes no `columns` or `images`")
            return read_folders(root, images, classes)
    image_folder = Place(data.images) if data.images else None
    return read_files(files, cache, data.columns, image_folder, classes)


def shards_among(files: Sequence[Entry]) -> list[Entry]:
    """Gives the tar files, or else the Parquet files. Beside tars, Parquet files only repeat their labels."""
    tars = [file for file in files if file.path.lower().endswith(webdataset.SUFFIXES)]
    return tars or [file for file in files if file.place.suffix == parquet.SUFFIX]


def read_files(
    files: Sequence[Entry],
    cache: Place,
    columns: Mapping[str, str] | None = None,
    image_folder: Place | None = None,
    classes: Place | None = None,
) -> Listing:
    """Reads tables or shards as one data set. The last three arguments are as `Data` describes them."""
    columns = columns or {}
    image_column = next((columns[name] for name in FILE_COLUMNS if name in columns), None)
    tables = []
    for file, part in zip(files, _parts_in_names(files), strict=True):
        table, folder = _read_file(file, cache, image_column)
        table = table.renamed(columns).with_optional(["cluster", "split"])
        table = with_paths(table, image_folder or folder)
        if part and "split" not in table.columns:
            table = replace(table, columns=table.columns | {"split": [part] * len(table)})
        tables.append(table)
    return listing_of(tables, classes)


def _read_file(file: Entry, cache: Place, image_column: str | None) -> _TableFile:
    path = file.place
    name = path.name.lower()
    if name.endswith(webdataset.SUFFIXES):
        table = webdataset.read_webdataset(file, cache, image_column)
    elif name.endswith(parquet.SUFFIX):
        table = parquet.read_parquet(file, cache, image_column)
    elif path.suffix in (*csv_tables.SUFFIXES, ".txt"):
        table = csv_tables.read_table(path, [image_column] if image_column else FILE_COLUMNS)
    elif path.suffix in json_tables.LINES_SUFFIXES:
        table = json_tables.read_json_lines(path)
    elif path.suffix == ".json" and not file.is_folder:
        return _read_json(path)
    else:
        advice = "; save the sheet as CSV" if path.suffix in _WORKBOOK_SUFFIXES else ""
        raise InputError(
            f"{path} should be a CSV, TSV, JSONL or Parquet table, a WebDataset shard, COCO captions, or a folder"
            + advice
        )
    return _TableFile(table, path.parent)


def _read_json(path: Place) -> _TableFile:
    document = parse_json(path)
    if isinstance(document, list):
        return _TableFile(json_tables.read_json_list(path, document), path.parent)
    table = read_coco(path, document)
    return _TableFile(table, coco_folder(path, table.columns["file"][0]))


def _parts_in_names(files: Sequence[Entry]) -> list[str | None]:
    """Gives each file's part. The hub calls any set that has no splits "train", so that alone is no part."""
    parts = [_part_in_name(file.place) for file in files]
    if set(parts) <= {None, TRAIN}:
        return [None] * len(files)
    if None in parts:
        raise InputError(
            f"{files[parts.index(None)].path} names no split, and other files do; leave it out, or put train, val or "
            "test in its name"
        )
    return parts


def _part_in_name(path: Place) -> str | None:
    """Publishers name their files as `train-00000-of-00002.parquet`, `test/0.tar` or `captions_val2017.json`."""
    name = path.name.lower()
    if coco := re.fullmatch(r"captions_([a-z]+)[0-9]{4}\.json", name):
        words = [coco[1]]
    elif name.endswith(_SHARD_SUFFIXES):
        words = [*re.findall(r"[a-z]+", name), path.parent.name.lower()]
    else:
        return None
    return next((read_part(word, path) for word in words if is_part(word)), None)
