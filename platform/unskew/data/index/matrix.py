"""Vectors that lie end to end after a header, as in .npy files and flat FAISS indexes.

The file is read and not mapped, since mapped pages count against a container's memory, and S3 has none.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.data.index.vector_file import RawVectors, Rows, rows_at_once
from unskew.errors import InputError
from unskew.storage.paths import Entry, storage_errors

GAP_BYTES_ON_DISK = 1 << 15
GAP_BYTES_ON_S3 = 1 << 18
"""Reading through a smaller gap between two wanted rows is quicker than asking twice."""
REQUESTS_AT_ONCE = 16


@dataclass(frozen=True)
class Matrix:
    entry: Entry
    count: int
    width: int
    dtype: np.dtype[Any]
    offset: int
    """The byte at which the numbers start."""
    by_column: bool = False
    """Whether it is in Fortran's order, as the values of a data frame often are."""

    def __post_init__(self) -> None:
        if self.entry.size < self.end:
            raise InputError(
                f"{self.entry.path} is truncated: {self.count:,} vectors need {self.end:,} bytes, and it has "
                f"{self.entry.size:,}; copy it again"
            )

    @property
    def end(self) -> int:
        """The byte after the last number."""
        return self.offset + self.count * self.width * self.dtype.itemsize

    @property
    def needs_id_list(self) -> bool:
        return True

    @property
    def takes_id_list(self) -> bool:
        return True

    def own_ids(self) -> pa.Array:
        return pa.array(np.arange(self.count)).cast(pa.string())

    def read(self, rows: Rows) -> Iterator[RawVectors]:
        place = self.entry.place
        block_starts = np.flatnonzero(np.diff(rows // rows_at_once(self.width))) + 1
        with storage_errors(place), place.open() as file, ThreadPoolExecutor(REQUESTS_AT_ONCE) as requests:
            read_each = requests.map if place.is_remote else map
            for block in np.split(rows, block_starts):
                runs = list(read_each(partial(self._read_run, file), self._runs(block)))
                yield runs[0] if len(runs) == 1 else np.concatenate(runs)

    def _runs(self, rows: Rows) -> list[Rows]:
        """Splits the rows into runs, each of which is read in one go."""
        if self.by_column:
            return [rows]
        widest_gap = GAP_BYTES_ON_S3 if self.entry.place.is_remote else GAP_BYTES_ON_DISK
        gaps = (np.diff(rows) - 1) * self.width * self.dtype.itemsize
        return np.split(rows, np.flatnonzero(gaps > widest_gap) + 1)

    def _read_run(self, file: pa.NativeFile, rows: Rows) -> RawVectors:
        first = int(rows[0])
        length = int(rows[-1]) + 1 - first
        if self.by_column:
            columns = [self._numbers(file, column * self.count + first, length) for column in range(self.width)]
            vectors = np.stack(columns).T
        else:
            vectors = self._numbers(file, first * self.width, length * self.width).reshape(length, self.width)
        return vectors if length == len(rows) else vectors[rows - first]

    def _numbers(self, file: pa.NativeFile, start: int, count: int) -> RawVectors:
        size = count * self.dtype.itemsize
        content = file.read_at(size, self.offset + start * self.dtype.itemsize)
        if len(content) < size:
            raise InputError(f"{self.entry.path} changed while it was in use; run the job again")
        return np.frombuffer(content, self.dtype)
