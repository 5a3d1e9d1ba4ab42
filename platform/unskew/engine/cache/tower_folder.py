"""One tower's folder of shards. Jobs share it without a lock.

A shard appears atomically under a unique name, and never changes. A merge writes its new shard before it deletes the
old ones, so a reader that finds one gone lists the folder again. Embeddings on S3 are read from a local copy.
"""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.engine.cache.merging import to_merge
from unskew.engine.cache.shards import Wanted, with_time, write_shard
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place, storage_errors
from unskew.storage.reading import read_groups, read_shard
from unskew.storage.writing import atomic


@dataclass(frozen=True)
class TowerFolder:
    place: Place
    copies: Path | None
    """The local folder for the shards of a `place` on S3."""

    def tables(self, wanted: Wanted, columns: list[str]) -> Iterator[pa.Table]:
        """Gives, a shard at a time, rows among which are all that have the wanted keys.

        The oldest come first, so that an item which two jobs both encoded always reads the same.
        """
        tried: set[str] = set()
        while untried := [shard.name for shard in self._shards() if shard.name not in tried]:
            for name in untried:
                tried.add(name)
                table = self._read(name, columns, wanted)
                if table is None:  # it may have been merged into one that must come before the rest
                    break
                if len(table):
                    yield table

    def add(self, rows: pa.Table) -> None:
        nanoseconds = time.time_ns()
        self._write(f"{nanoseconds:x}", with_time(rows, nanoseconds / 1e9))

    def merge(self) -> None:
        """Two jobs may merge the same shards at once. Each deletes only what it has written again."""
        shards = self._shards()
        for series in to_merge(shards):
            self._merge([shard.name for shard in series])
        if self.copies:
            current = {shard.name for shard in shards}
            for copy in self.copies.glob("*.parquet"):
                if copy.name not in current:
                    copy.unlink(missing_ok=True)

    def forget(self, goes: Callable[[pa.Table], NDArray[np.bool_]]) -> int:
        """Deletes the rows for which `goes` is true, and gives their number."""
        count = 0
        for shard in self._shards():
            rows = self._whole(shard.name)
            if rows is None:
                continue
            going = goes(rows)
            if going.any():
                if not going.all():
                    self._write(_stamp_of(shard.name), rows.filter(~going))
                self._remove(shard.name)
                count += int(going.sum())
        return count

    def _shards(self) -> list[Entry]:
        entries = self.place.entries(missing_ok=True)
        return sorted(entry for entry in entries if entry.path.endswith(".parquet"))

    def _merge(self, names: Sequence[str]) -> None:
        tables = [self._whole(name) for name in names]
        if any(table is None for table in tables):  # another job is merging them
            return
        rows = pa.concat_tables(tables)
        _, first_of_each_key = np.unique(rows["key"].to_numpy(), return_index=True)
        self._write(_stamp_of(names[0]), rows.take(np.sort(first_of_each_key)))
        for name in names:
            self._remove(name)

    def _whole(self, name: str) -> pa.Table | None:
        rows = self._read(name, None, None)
        if rows is None:
            return None
        return with_time(rows.replace_schema_metadata(), int(_stamp_of(name), 16) / 1e9)

    def _write(self, stamp: str, rows: pa.Table) -> None:
        with atomic(self.place / f"{stamp}-{uuid.uuid4().hex[:8]}.parquet") as draft:
            write_shard(rows, draft)

    def _read(self, name: str, columns: list[str] | None, wanted: Wanted | None) -> pa.Table | None:
        """Gives None for a shard that is gone, or that was damaged and has now been deleted."""
        original = self.place / name
        choose_groups = wanted.groups_in if wanted else None
        if not self.copies:
            return read_shard(original, columns, choose_groups)
        copy = self.copies / name
        if copy.exists() and (table := read_shard(copy, columns, choose_groups)) is not None:
            return table
        if wanted and (table := _without_copying(original, columns, wanted)) is not None:
            return table
        with suppress(InputError), atomic(copy) as draft:  # another job has just deleted it
            original.copy_to(draft)
        table = read_shard(copy, columns, choose_groups)
        return read_shard(original, columns, choose_groups) if table is None else table

    def _remove(self, name: str) -> None:
        (self.place / name).remove()
        if self.copies:
            (self.copies / name).unlink(missing_ok=True)


def _stamp_of(name: str) -> str:
    """A shard's name starts with the time of its oldest rows, as nanoseconds in hexadecimal."""
    return name.partition("-")[0]


def _without_copying(shard: Place, columns: list[str] | None, wanted: Wanted) -> pa.Table | None:
    """Reads on S3 what takes few bytes, so that a node copies only the shards whose embeddings it uses.

    It gives None if the shard must be copied, which also finds out whether a failure here was damage.
    """
    with suppress(InputError), storage_errors(shard), shard.open() as file:
        if columns and "embedding" not in columns:
            return read_groups(file, columns, wanted.groups_in)
        if wanted.groups_in(file) == []:
            return pa.table({})
    return None
