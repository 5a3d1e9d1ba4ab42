"""A user's own images: tables that list them, shards that hold them, or a folder per class."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from unskew.data.formats import shards, tables
from unskew.data.formats.coco import coco_folder, read_coco
from unskew.data.formats.folders import pictures_among, read_folders, visible_files
from unskew.data.formats.records import read_jsonl, table_of
from unskew.data.formats.rows import FILE_COLUMNS, listing_of, with_paths
from unskew.data.formats.tables import Table, read_table
from unskew.data.listing import Listing
from unskew.data.splits import TRAIN, is_part, read_part
from unskew.errors import InputError
from unskew.storage.files import parse_json
from unskew.storage.paths import Entry, Place

if TYPE_CHECKING:
    from unskew.data.source import Data


def read_own(data: "Data", cache: Place) -> Listing:
    found = Place(data.ref).expand()
    if len(found) == 1 and found[0].is_folder:
        files = visible_files(root := found[0].path)
        pictures, found = pictures_among(files), shards_among(files)
        if len(pictures) > len(found) or not found:
            if data.columns or data.images:
                raise InputError(f"{root} is a folder of images and no table, so it takes no `columns` or `images`")
            return read_folders(root, pictures, data.classes)
    return read_files(found, cache, data.columns, data.images, data.classes)


def shards_among(files: Sequence[Entry]) -> list[Entry]:
    """Beside tars, Parquet files only repeat their labels."""
    tars = [file for file in files if file.path.lower().endswith(shards.TARS)]
    return tars or [file for file in files if file.place.suffix == ".parquet"]


def read_files(
    files: Sequence[Entry],
    cache: Place,
    columns: dict[str, str] | None = None,
    images: str | None = None,
    classes: str | None = None,
) -> Listing:
    parts = [_part_in_name(file.path) for file in files]
    if None in parts and set(parts) - {None, TRAIN}:
        raise InputError(
            f"{files[parts.index(None)].path} names no split, and other files do; leave it out, or put train, val or "
            "test in its name"
        )
    named = None not in parts and set(parts) != {TRAIN}  # the hub calls any set that has no splits "train"
    found = []
    for file, part in zip(files, parts, strict=True):
        table, folder = _read_file(file, cache, columns or {})
        table = with_paths(table.renamed(columns or {}).with_optional(["cluster", "split"]), images or folder)
        if part and named and "split" not in table.columns:
            table = replace(table, columns=table.columns | {"split": [part] * len(table.lines)})
        found.append(table)
    return listing_of(found, classes)


def _read_file(file: Entry, cache: Place, columns: dict[str, str]) -> tuple[Table, str]:
    """The table, and the folder that its file names start at."""
    path, kind = file.path, file.place.suffix
    key = next((columns[name] for name in FILE_COLUMNS if name in columns), None)
    if path.lower().endswith(shards.SUFFIXES):
        table = shards.read_packed(file, cache, key)
    elif kind in (*tables.SUFFIXES, ".txt"):
        table = read_table(path, [key] if key else FILE_COLUMNS)
    elif kind in (".jsonl", ".ndjson"):
        table = read_jsonl(path)
    elif kind != ".json" or file.is_folder:
        raise InputError(
            f"{path} should be a CSV, TSV, JSONL or Parquet table, a WebDataset shard, COCO captions, or a folder"
            + ("; save the sheet as CSV" if kind in (".xlsx", ".xls", ".ods", ".numbers") else "")
        )
    elif isinstance(document := parse_json(path), list):
        table = table_of(path, enumerate(document, 1), "row")
    else:
        table = read_coco(path, document)
        return table, coco_folder(path, table.columns["file"][0])
    return table, str(Place(path).parent)


def _part_in_name(path: str) -> str | None:
    """As publishers name them: `train-00000-of-00002.parquet`, `test/0.tar`, `captions_val2017.json`."""
    folder, name = path.lower().split("/")[-2:]
    coco = re.fullmatch(r"captions_([a-z]+)[0-9]{4}\.json", name)
    words = [coco[1]] if coco else [*re.findall(r"[a-z]+", name), folder] if name.endswith(shards.SUFFIXES) else []
    return next((read_part(word, path) for word in words if is_part(word)), None)
