"""One Parquet file of the embedding cache.

Just before its footer, where Parquet's readers pass over it, is an index from each key's fingerprint to its row group.
So a lookup parses a footer only if the shard holds some of its keys, and reads only their groups. A shard without an
index is read whole.
"""

import hashlib
import struct
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

GROUP_ROWS = 512
WRITTEN = "written"
"""This column has the time at which a row was made, in seconds since the epoch. Rewriting its shard keeps it."""
_MARK = b"unskew.index"
_INDEX_END = struct.Struct(f"<Q{len(_MARK)}s")
"""An index has the sorted fingerprints, then the row group of each, and then this: their number, and the mark."""
_FILE_END = struct.Struct("<I4s")
"""A Parquet file ends with the length of its footer, and its own mark."""
_FINGERPRINT = np.dtype("<u8")
_GROUP = np.dtype("<u4")
_ENTRY_BYTES = _FINGERPRINT.itemsize + _GROUP.itemsize


class Wanted:
    """The keys of one lookup."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys

    @cached_property
    def _fingerprints(self) -> NDArray[np.uint64]:
        return np.sort(_fingerprints(self._keys))

    def groups_in(self, shard: pa.NativeFile) -> list[int] | None:
        """Gives the row groups that may hold any of them, or None if the shard has no index."""
        index = _read_index(shard)
        if index is None:
            return None
        rows = len(index) // _ENTRY_BYTES
        held = np.frombuffer(index, _FINGERPRINT, rows)
        groups = np.frombuffer(index, _GROUP, offset=held.nbytes)
        return sorted(set(groups[_places_of_shared(held, self._fingerprints)].tolist()))


def write_shard(rows: pa.Table, file: Path) -> None:
    fingerprints = _fingerprints(rows["key"].to_pylist())
    order = np.argsort(fingerprints, kind="stable")
    groups = (order // GROUP_ROWS).astype(_GROUP)
    pq.write_table(rows, file, GROUP_ROWS, use_dictionary=False, write_statistics=False, write_page_checksum=True)
    with pa.OSFile(str(file)) as written:
        start = _footer_start(written)
        footer = written.read_at(written.size() - start, start)
    with file.open("r+b") as shard:
        shard.seek(start)
        shard.write(fingerprints[order].tobytes() + groups.tobytes() + _INDEX_END.pack(len(rows), _MARK) + footer)


def with_time(rows: pa.Table, seconds: float) -> pa.Table:
    """Adds the column WRITTEN to rows that lack it."""
    if WRITTEN in rows.column_names:
        return rows
    return rows.append_column(WRITTEN, pa.array(np.full(len(rows), seconds)))


def _footer_start(shard: pa.NativeFile) -> int:
    """It is negative for some damaged files."""
    end = int(shard.size()) - _FILE_END.size
    if end < 0:
        return end
    length, _ = _FILE_END.unpack(shard.read_at(_FILE_END.size, end))
    return end - int(length)


def _read_index(shard: pa.NativeFile) -> bytes | None:
    end = _footer_start(shard) - _INDEX_END.size
    if end < 0:
        return None
    rows, mark = _INDEX_END.unpack(shard.read_at(_INDEX_END.size, end))
    size = rows * _ENTRY_BYTES
    if mark != _MARK or size > end:
        return None
    return bytes(shard.read_at(size, end - size))


def _places_of_shared(held: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Both are sorted. The shorter is looked up in the longer, so that the time hardly depends on the longer."""
    if len(wanted) < len(held):
        places = np.searchsorted(held, wanted).clip(max=len(held) - 1)
        return np.extract(held[places] == wanted, places)
    places = np.searchsorted(wanted, held).clip(max=len(wanted) - 1)
    return np.flatnonzero(wanted[places] == held)


def _fingerprints(keys: Iterable[str]) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(key.encode(), digest_size=_FINGERPRINT.itemsize).digest() for key in keys)
    return np.frombuffer(b"".join(digests), _FINGERPRINT)
