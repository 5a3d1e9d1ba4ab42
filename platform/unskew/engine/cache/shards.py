"""One Parquet file of the embedding cache.

Its footer has an index from each key's fingerprint to its row group, so that a lookup reads only the groups that
hold its keys. A shard without an index is read whole.
"""

import hashlib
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
_INDEX = b"unskew.index"
"""The sorted fingerprints, and then the row group of each."""
_FINGERPRINT = np.dtype("<u8")
_GROUP = np.dtype("<u4")


class Wanted:
    """The keys of one lookup."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys

    @cached_property
    def _fingerprints(self) -> NDArray[np.uint64]:
        return np.sort(_fingerprints(self._keys))

    def groups_in(self, metadata: pq.FileMetaData) -> list[int]:
        """Gives the row groups of a shard that may hold any of them."""
        every_group = range(metadata.num_row_groups)
        index = (metadata.metadata or {}).get(_INDEX)
        if index is None:
            return list(every_group)
        held = np.frombuffer(index, _FINGERPRINT, metadata.num_rows)
        groups = np.frombuffer(index, _GROUP, offset=held.nbytes)
        found = set(groups[_places_of_shared(held, self._fingerprints)].tolist())
        return [group for group in every_group if group in found]


def write_shard(rows: pa.Table, file: Path) -> None:
    fingerprints = _fingerprints(rows["key"].to_pylist())
    order = np.argsort(fingerprints, kind="stable")
    index = fingerprints[order].tobytes() + (order // GROUP_ROWS).astype(_GROUP).tobytes()
    with pq.ParquetWriter(
        file, rows.schema, use_dictionary=False, write_statistics=False, write_page_checksum=True
    ) as writer:
        writer.write_table(rows, GROUP_ROWS)
        writer.add_key_value_metadata({_INDEX: index})


def with_time(rows: pa.Table, seconds: float) -> pa.Table:
    """Adds the column WRITTEN to rows that lack it."""
    if WRITTEN in rows.column_names:
        return rows
    return rows.append_column(WRITTEN, pa.array(np.full(len(rows), seconds)))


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
