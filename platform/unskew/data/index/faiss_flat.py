"""Flat FAISS indexes, which hold every vector whole after a short header.

The header is read here because FAISS can only load a whole index or map a local file, and so would neither read one in
place on S3 nor keep memory flat. The tests read files that FAISS wrote.
"""

import io
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.data.index.matrix import Matrix
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place, storage_errors
from unskew.storage.reading import read_start

SUFFIXES = (".faiss", ".index")

_FLAT = (b"IxFI", b"IxF2", b"IxFl")
_ID_MAPS = (b"IxMp", b"IxM2")
_SCALAR_QUANTIZER = b"IxSQ"
_FLOAT16_QUANTIZER = 4
_LAST_USUAL_METRIC = 1
"""The inner product is 0 and L2 is 1. On unit vectors, both rank as the cosine does."""
_OTHER_KINDS = {
    b"Iw": "an IVF index, which keeps its vectors in clusters",
    b"Iv": "an IVF index, which keeps its vectors in clusters",
    b"IH": "an HNSW index, which is a graph",
    b"IN": "an NSG index, which is a graph",
    b"IB": "a binary index, which keeps only bits",
    b"IxPq": "a PQ index, which keeps only approximations",
    b"IPf": "a PQ index, which keeps only approximations",
    b"IxPT": "an index that transforms its vectors first",
    b"Ix": "an index of a kind that is not flat",
}
"""By the start of the four letters that open a file. The first match counts."""
_ADVICE = "give a flat index, or the vectors that it was built from as .npy or Parquet"


class _Header(NamedTuple):
    kind: bytes
    width: int
    vectors: int


@dataclass(frozen=True)
class IdMap(Matrix):
    """An index that stores a number for each vector, after the last of them."""

    @property
    def needs_id_list(self) -> bool:
        return False

    @property
    def takes_id_list(self) -> bool:
        """Numbers that merely count the rows leave the naming to a list."""
        return np.array_equal(self._stored_numbers(), np.arange(self.count))

    def own_ids(self) -> pa.Array:
        return pa.array(self._stored_numbers()).cast(pa.string())

    def _stored_numbers(self) -> NDArray[np.int64]:
        """The list of numbers starts with its own length."""
        size = 8 * (1 + self.count)
        with storage_errors(self.entry.path), self.entry.place.open() as file:
            content = file.read_at(size, self.end)
        if len(content) < size or int.from_bytes(content[:8], "little") != self.count:
            raise InputError(f"{self.entry.path} is truncated or damaged where its ids should be; copy it again")
        return np.frombuffer(content, "<i8")[1:]


def is_faiss(path: Place) -> bool:
    return read_start(path, 4).startswith(tuple(_OTHER_KINDS))


def open_faiss(entry: Entry) -> Matrix:
    start = io.BytesIO(read_start(entry.place))
    header = _read_header(entry, start)
    has_ids = header.kind in _ID_MAPS
    if has_ids:
        header = _read_header(entry, start)

    dtype: np.dtype[Any] = np.dtype("<f4")
    bytes_in_unit = 4
    if header.kind == _SCALAR_QUANTIZER:
        _require_float16(entry, start)
        dtype = np.dtype("<f2")
        bytes_in_unit = 1
    (units,) = _unpack(entry, start, "<Q")
    if header.width < 1 or units * bytes_in_unit != header.vectors * header.width * dtype.itemsize:
        raise InputError(f"{entry.path} is damaged: its header does not match its vectors; copy it again")
    kind = IdMap if has_ids else Matrix
    return kind(entry, header.vectors, header.width, dtype, start.tell())


def _read_header(entry: Entry, start: io.BytesIO) -> _Header:
    kind = start.read(4)
    if kind not in (*_FLAT, *_ID_MAPS, _SCALAR_QUANTIZER):
        what = next((words for letters, words in _OTHER_KINDS.items() if kind.startswith(letters)), None)
        raise InputError(f"{entry.path} is {what or 'not a flat FAISS index'}; {_ADVICE}")
    width, count, metric = _unpack(entry, start, "<iq17xi")  # it skips two unused fields and `is_trained`
    if metric > _LAST_USUAL_METRIC:
        raise InputError(f"{entry.path} ranks by neither the inner product nor L2, so cosines would not match it")
    return _Header(kind, width, count)


def _require_float16(entry: Entry, start: io.BytesIO) -> None:
    """Reads past a scalar quantizer's settings. In float16 it learns nothing, so they have a fixed size."""
    quantizer, learnt_values = _unpack(entry, start, "<i24xQ")
    if quantizer != _FLOAT16_QUANTIZER or learnt_values:
        raise InputError(
            f"{entry.path} has a scalar quantizer other than fp16, which keeps only approximations; {_ADVICE}"
        )


def _unpack(entry: Entry, start: io.BytesIO, layout: str) -> tuple[int, ...]:
    try:
        return struct.unpack(layout, start.read(struct.calcsize(layout)))
    except struct.error:
        raise InputError(f"{entry.path} is truncated in its header; copy it again") from None
