"""Parquet files with a column of ids and a column of vectors."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from unskew.data.formats.tables import column_name
from unskew.data.index.ids import as_data_spells, as_text, id_column
from unskew.data.index.vector_file import RawVectors, Rows, UnusableVectorError, rows_at_once, rows_between
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place, storage_errors

SUFFIXES = (".parquet", ".pq")
BUFFER_BYTES = 1 << 22

_WORDS = ("embedding", "embeddings", "vector", "vectors", "emb", "features")
_IMAGE_COLUMNS = {f"{thing}_{word}" for thing in ("image", "img") for word in _WORDS}


@dataclass(frozen=True)
class ParquetVectors:
    entry: Entry
    count: int
    width: int
    column: str

    @property
    def needs_id_list(self) -> bool:
        return False

    @property
    def takes_id_list(self) -> bool:
        return False

    def own_ids(self) -> pa.Array:
        return read_parquet_ids(self.entry.place)

    def read(self, rows: Rows) -> Iterator[RawVectors]:
        with _opened(self.entry.place) as file:
            group_start = 0
            for group in range(file.num_row_groups):
                group_stop = group_start + file.metadata.row_group(group).num_rows
                wanted = rows_between(rows, group_start, group_stop)
                if len(wanted):
                    yield from self._read_group(file, group, group_start, wanted)
                group_start = group_stop

    def _read_group(self, file: pq.ParquetFile, group: int, group_start: int, rows: Rows) -> Iterator[RawVectors]:
        """A row group can only be read from its start, from which `rows` count."""
        start = 0
        for batch in file.iter_batches(rows_at_once(self.width), [group], [self.column], use_threads=False):
            wanted = rows_between(rows, start, start + len(batch))
            if len(wanted):
                lists = _plain_lists(batch[0])
                chosen = lists if len(wanted) == len(lists) else lists.take(wanted)
                yield self._as_matrix(chosen, group_start + start + wanted)
            start += len(batch)
            if start > rows[-1]:
                return

    def _as_matrix(self, lists: pa.Array, rows: Rows) -> RawVectors:
        widths = lists.value_lengths().fill_null(0).to_numpy()
        uneven = np.flatnonzero(widths != self.width)
        if len(uneven):
            width = widths[uneven[0]]
            problem = f"has {width} dimensions, and the first has {self.width}" if width else "is missing"
            raise UnusableVectorError(int(rows[uneven[0]]), problem)
        numbers: RawVectors = lists.flatten().to_numpy(zero_copy_only=False)
        return numbers.reshape(len(lists), self.width)


def holds_vectors(path: Place) -> bool:
    with _opened(path) as file:
        return bool(_lists_of_floats(file.schema_arrow))


def open_parquet(entry: Entry) -> ParquetVectors:
    with _opened(entry.place) as file:
        column = _vector_column(entry.place, file.schema_arrow)
        count = file.metadata.num_rows
        if not count:
            return ParquetVectors(entry, 0, 0, column)
        first_row = next(file.iter_batches(1, columns=[column], use_threads=False))
    width = _plain_lists(first_row[0]).value_lengths()[0].as_py()
    if not width:
        first_id = as_data_spells(read_parquet_ids(entry.place)[:1])[0].as_py()
        raise InputError(f"{entry.path}: the vector of {first_id!r} is missing; embed it again, or remove it")
    return ParquetVectors(entry, count, width, column)


def read_parquet_ids(path: Place) -> pa.Array:
    with _opened(path) as file:
        names = [field.name for field in file.schema_arrow if _may_hold_ids(field)]
        column = id_column(path, names)
        return as_text(path, file.read([column], use_threads=False)[column])


def _vector_column(path: Place, schema: pa.Schema) -> str:
    """Takes the column that is named for images' vectors, or else the one with a usual name, or else the only one."""
    names = _lists_of_floats(schema)
    of_images = [name for name in names if column_name(name) in _IMAGE_COLUMNS]
    usual = [name for name in names if column_name(name) in _WORDS]
    candidates = of_images or usual or names
    if not candidates:
        columns = ", ".join(f"{field.name} ({field.type})" for field in list(schema)[:10])
        raise InputError(f"{path} needs a column whose cells are lists of floats, such as embedding, and has {columns}")
    if len(candidates) > 1:
        raise InputError(
            f"{path} has vectors in both {candidates[0]!r} and {candidates[1]!r}; name the images' image_embedding"
        )
    return candidates[0]


def _lists_of_floats(schema: pa.Schema) -> list[str]:
    names = []
    for field in schema:
        kind = getattr(field.type, "storage_type", field.type)
        is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
        if is_list and pa.types.is_floating(kind.value_type):
            names.append(field.name)
    return names


def _may_hold_ids(field: pa.Field) -> bool:
    """A column named `image` may hold the images themselves."""
    holds_images = column_name(field.name) == "image" and field.type in (pa.binary(), pa.large_binary())
    return not holds_images and not pa.types.is_nested(field.type)


def _plain_lists(column: pa.Array) -> pa.Array:
    """A column of tensors wraps one of lists."""
    return column.storage if isinstance(column, pa.ExtensionArray) else column


@contextmanager
def _opened(path: Place) -> Iterator[pq.ParquetFile]:
    """Without a buffer, Arrow would read a row group whole, and one may hold a million vectors."""
    with storage_errors(path), path.open() as file:
        yield pq.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False)
