"""Parquet tables. Their rows may name the images, or hold them as bytes, as those of the Hugging Face hub do."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.data.formats.shards import ImageCopies, Record, read_indexed
from unskew.data.formats.tables import PROBLEM, Table, cell_text, column_name
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place, storage_errors

SUFFIX = ".parquet"
_BATCH_ROWS = 4096
_BATCH_ROWS_WITH_IMAGES = 16


def read_parquet(shard: Entry, cache: Place, image_column: str | None) -> Table:
    """Reads a table of images. `image_column` is the folded name of their column, if the user gave one."""
    return read_indexed(shard, cache, image_column, partial(_records, shard.place, image_column))


def parquet_columns(path: Place) -> dict[str, list[Any]]:
    """Reads a whole file of text data, with no index, and gives its columns by their folded names."""
    with storage_errors(path), path.open() as file:
        return {fold(name): cells for name, cells in pq.ParquetFile(file).read().to_pydict().items()}


def read_plain_columns(path: Place) -> Table:
    """Reads a table a column at a time, with no index. Vectors, images and other nested values are left unread."""
    with storage_errors(path), path.open() as file:
        parquet = pq.ParquetFile(file)
        schema = parquet.schema_arrow
        plain = [field.name for field in schema if not pa.types.is_nested(field.type) and not _holds_bytes(field.type)]
        values = parquet.read(plain).to_pydict()
        rows = parquet.metadata.num_rows
    if not rows:
        raise InputError(f"{path} has no rows")
    for column, names in _class_names(schema).items():
        values[column] = list(map(dict(enumerate(names)).get, values[column]))
    columns = {column_name(name): list(map(cell_text, cells)) for name, cells in values.items()}
    return Table(path, columns, range(1, rows + 1), "row")


def _records(path: Place, image_column: str | None, file: pa.NativeFile, copies: ImageCopies) -> Iterator[Record]:
    parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    schema = parquet.schema_arrow
    class_names = _class_names(schema)
    byte_columns = [field.name for field in schema if _holds_bytes(field.type)]
    embedded = _embedded_column(path, byte_columns, image_column)
    columns = [name for name in schema.names if name not in byte_columns or name == embedded]

    batches = parquet.iter_batches(_BATCH_ROWS if embedded is None else _BATCH_ROWS_WITH_IMAGES, columns=columns)
    rows = (row for batch in batches for row in batch.to_pylist())
    for number, row in enumerate(rows):
        for column, names in class_names.items():
            row[column] = names[row[column]] if row[column] in range(len(names)) else None  # -1 is no label
        if embedded is None:
            yield row
            continue
        name, location = _embedded_image(row.pop(embedded), copies)
        yield {image_column or "file": name or f"{path.name}#{number}"} | row | location


def _embedded_column(path: Place, byte_columns: list[str], image_column: str | None) -> str | None:
    """The column that holds the images' bytes, if one does."""
    candidates = [name for name in byte_columns if image_column in (None, fold(name))]
    if len(candidates) > 1:
        candidates = [name for name in candidates if fold(name) == "image"]
        if not candidates:
            raise InputError(
                f"{path} has several columns of bytes; name the images', as columns: {{file: {byte_columns[0]}}}"
            )
    return candidates[0] if candidates else None


def _embedded_image(cell: Any, copies: ImageCopies) -> tuple[str | None, Record]:
    """Gives the image's name, and the cells that say where it now lies. The hub stores `{bytes, path}` in a cell."""
    if isinstance(cell, dict):
        content, name = cell.get("bytes"), cell.get("path")
    else:
        content, name = cell, None
    if content is not None:
        return name, copies.add(content)
    if name:  # the image is a file by that name
        return name, {}
    return None, {PROBLEM: "the row holds no image"}


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return any(field.name == "bytes" for field in kind)
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """The hub stores labels as integers, and each such column's names in the file's metadata."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            name: feature["names"]
            for name, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name in schema.names
        }
    except (KeyError, TypeError, ValueError, AttributeError):
        return {}
