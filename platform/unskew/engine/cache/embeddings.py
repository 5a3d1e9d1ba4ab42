"""The embedding cache: immutable Parquet shards, in one folder for each tower.

A row has the `key` of an item's content and either its `embedding` or, for an image that cannot be decoded, its
`problem`, or for a prompt its `reply`, as JSON.

Shards appear atomically under unique names, so jobs can share a cache without locks. Those on
S3 are read from a copy on this machine.
"""

import json
import math
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from unskew.compute import Block, Reply
from unskew.errors import InputError
from unskew.storage.files import atomic, read_json, read_shard, write_json
from unskew.storage.home import Home
from unskew.storage.paths import Place

SCHEMA = pa.schema(
    {"key": pa.string(), "embedding": pa.list_(pa.float32()), "problem": pa.string(), "reply": pa.string()}
)
ABOUT = "about.json"
FLUSH_SECONDS = 10
FLUSH_ROWS = 8192


class EmbeddingCache:
    def __init__(self, root: Place, copies: Path | None = None) -> None:
        self._root, self._copies = root, copies

    @classmethod
    def of(cls, home: Home) -> "EmbeddingCache":
        return cls(home.cache / "embeddings", home.scratch / "embeddings" if home.cache.is_remote else None)

    def describe(self, tower: str, about: dict[str, str]) -> None:
        write_json(self._root / tower / ABOUT, about)

    def about(self, tower: str) -> dict[str, str]:
        """The `model` and `kind` that it was last written for, and the hash of its base's tower, `origin`."""
        with suppress(InputError):
            return read_json(self._root / tower / ABOUT)
        return {}

    def forget(self, tower: str, shard: str, keys: Collection[str] | None) -> int:
        """Deletes a shard's rows for these items, or all its rows. Gives their number."""
        table = self._read(tower, shard, SCHEMA.names if keys is not None else ["key"]) or SCHEMA.empty_table()
        kept = [keys is not None and key.partition(":")[0] not in keys for key in table["key"].to_pylist()]
        if not all(kept):
            if any(kept):  # under a name that keeps its place in the order
                self._write(tower, shard.partition("-")[0], table.filter(kept))
            self._remove(tower, shard)
        return kept.count(False)

    def known(self, tower: str, keys: Sequence[str]) -> dict[str, str | None]:
        """Those of `keys` that have been encoded, each with its problem or None."""
        wanted, found = set(keys), dict[str, str | None]()
        for shard in self._shards(tower):
            if table := self._read(tower, shard, ["key", "problem"]):
                rows = zip(table["key"].to_pylist(), table["problem"].to_pylist(), strict=True)
                found.update((key, problem) for key, problem in rows if key in wanted)
        return found

    def blocks(self, tower: str, keys: Sequence[str]) -> Iterator[Block]:
        """A shard at a time. Keys that are absent are in no block."""
        waiting = {key: place for place, key in enumerate(keys)}
        repeats: dict[str, list[int]] = {}
        for place, key in enumerate(keys) if len(waiting) < len(keys) else ():
            if waiting[key] != place:
                repeats.setdefault(key, []).append(place)
        for shard in self._shards(tower):
            index = waiting and self._read(tower, shard, ["key"])
            if not index or waiting.keys().isdisjoint(index["key"].to_pylist()):
                continue
            table = self._read(tower, shard, ["key", "embedding"])
            if not table or not (table := table.drop_null()):
                continue
            found = [
                (place, row)
                for row, key in enumerate(table["key"].to_pylist())
                if key in waiting
                for place in (waiting.pop(key), *repeats.get(key, ()))
            ]
            if found:
                places, rows = np.array(found).T
                yield places, table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)[rows]

    def replies(self, tower: str, keys: Sequence[str]) -> list[Reply] | None:
        found: dict[str, str] = {}
        for shard in reversed(self._shards(tower)):
            if table := self._read(tower, shard, ["key", "reply"]):
                found.update(zip(table["key"].to_pylist(), table["reply"].to_pylist(), strict=True))
        return [Reply(*json.loads(found[key])) for key in keys] if found.keys() >= set(keys) else None

    @contextmanager
    def writer(self) -> Iterator[Callable[[str, pa.Table], None]]:
        """Yields a function that takes a tower and rows. They reach the disk within seconds, and on any exit."""
        pending: dict[str, list[pa.Table]] = {}
        flushed = -math.inf  # the first rows go at once, and so prove that the cache takes them

        def flush() -> None:
            nonlocal flushed
            while pending:
                tower, tables = pending.popitem()
                self._write(tower, f"{time.time_ns():x}", pa.concat_tables(tables))
            flushed = time.monotonic()

        def add(tower: str, rows: pa.Table) -> None:
            pending.setdefault(tower, []).append(rows.select(SCHEMA.names).cast(SCHEMA))
            if time.monotonic() - flushed > FLUSH_SECONDS or sum(map(len, pending[tower])) >= FLUSH_ROWS:
                flush()

        try:
            yield add
        finally:
            flush()

    def _shards(self, tower: str) -> list[str]:
        """Oldest first, so that an item that two jobs both encoded always reads the same."""
        return sorted(shard.name for shard in (self._root / tower).glob("*.parquet"))

    def _write(self, tower: str, stamp: str, rows: pa.Table) -> None:
        with atomic(self._root / tower / f"{stamp}-{uuid.uuid4().hex[:8]}.parquet") as draft:
            pq.write_table(rows, draft, use_dictionary=False, write_page_checksum=True)

    def _read(self, tower: str, shard: str, columns: list[str]) -> pa.Table | None:
        if not self._copies:
            return read_shard(self._root / tower / shard, columns)
        if (copy := self._copies / tower / shard).exists() and (table := read_shard(copy, columns)):
            return table
        content = b""
        with suppress(InputError):  # another job has just deleted it
            content = (self._root / tower / shard).read_bytes()
        with atomic(copy) as draft:
            draft.write_bytes(content)
        if (table := read_shard(copy, columns)) is None:
            self._remove(tower, shard)
        return table

    def _remove(self, tower: str, shard: str) -> None:
        (self._root / tower / shard).remove()
        if self._copies:
            Place(self._copies / tower / shard).remove()
