"""img2dataset's output: numbered shards, each a folder or a tar file, beside a Parquet file of what was asked for."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow.parquet as pq

from unskew.data.formats.parquet import SUFFIX, parquet_columns
from unskew.storage.paths import Entry, Place, storage_errors

LAYOUT = "img2dataset's folders"
_MARKS = {"url", "key", "status"}
_BOOKKEEPING = {
    *_MARKS,
    "error_message",
    "width",
    "height",
    "original_width",
    "original_height",
    "exif",
    "sha256",
    "md5",
}


def is_record(cells: Mapping[str, Any]) -> bool:
    return cells.keys() >= _MARKS


def without_bookkeeping(cells: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in cells.items() if name not in _BOOKKEEPING}


def has_shard_files(images: Sequence[Entry], files: Sequence[Entry]) -> bool:
    """Whether a numbered folder of images has its Parquet file or its statistics beside it."""
    folders = {image.path.rpartition("/")[0] for image in images}
    numbered = {folder for folder in folders if folder.rpartition("/")[2].isdecimal()}
    beside = {folder + ending for folder in numbered for ending in (SUFFIX, "_stats.json")}
    return any(file.path in beside for file in files)


def shard_beside(table: Place) -> Entry | None:
    """Gives the folder or the tar file that holds the images of one of its Parquet files. Other files have none."""
    if table.suffix != SUFFIX:
        return None
    shard = table.with_suffix("").find() or table.with_suffix(".tar").find()
    if shard is None:
        return None
    with storage_errors(table), table.open() as file:
        return shard if set(pq.read_schema(file).names) >= _MARKS else None


def records_in_tables(images: Sequence[Entry], files: Sequence[Entry]) -> list[dict[str, Any]]:
    """Gives each image's row in its shard's Parquet file, for a copy that has lost its .json files."""
    folders = {image.path.rpartition("/")[0] for image in images}
    records = {}
    for file in files:
        folder = file.path.removesuffix(SUFFIX)
        if folder in folders and shard_beside(file.place):
            columns = parquet_columns(file.place)
            for row, key in enumerate(columns["key"]):
                records[f"{folder}/{key}"] = {name: cells[row] for name, cells in columns.items()}
    return [records.get(image.path.rpartition(".")[0], {}) for image in images]
