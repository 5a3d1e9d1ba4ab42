"""The embedding cache: immutable Parquet shards, in one folder for each tower.

A row has the `key` of an item's content and either its `embedding` or, for a picture that cannot be decoded, its
`problem`. Shards appear atomically under unique names, so jobs can share a cache without locks.
"""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from unskew.compute import Embeddings
from unskew.files import atomic, read_shard

SCHEMA = pa.schema({"key": pa.string(), "embedding": pa.list_(pa.float32()), "problem": pa.string()})
FLUSH_SECONDS = 10
FLUSH_ROWS = 8192


class EmbeddingCache:
    def __init__(self, root: Path) -> None:
        self._root = root

    def known(self, tower: str, keys: Sequence[str]) -> dict[str, str | None]:
        """Those of `keys` that have been encoded, each with its problem or None."""
        wanted, found = set(keys), dict[str, str | None]()
        for shard in self._shards(tower):
            if table := read_shard(shard, ["key", "problem"]):
                rows = zip(table["key"].to_pylist(), table["problem"].to_pylist(), strict=True)
                found.update((key, problem) for key, problem in rows if key in wanted)
        return found

    def read(self, tower: str, keys: Sequence[str]) -> Embeddings | None:
        """In the order of `keys`, or None if any is absent."""
        waiting: dict[str, list[int]] = {}
        for position, key in enumerate(keys):
            waiting.setdefault(key, []).append(position)
        result = None
        for shard in self._shards(tower):
            index = read_shard(shard, ["key"])
            if not index or waiting.keys().isdisjoint(index["key"].to_pylist()):
                continue
            table = read_shard(shard, ["key", "embedding"])
            if not table or not (table := table.drop_null()):
                continue
            vectors = table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
            if result is None:
                result = np.empty((len(keys), vectors.shape[1]), np.float32)
            for key, vector in zip(table["key"].to_pylist(), vectors, strict=True):
                for position in waiting.pop(key, ()):
                    result[position] = vector
            if not waiting:
                return result
        return None

    @contextmanager
    def writer(self) -> Iterator[Callable[[str, pa.Table], None]]:
        """Yields a function that takes a tower and rows. They reach the disk within seconds, and on any exit."""
        pending: dict[str, list[pa.Table]] = {}
        flushed = time.monotonic()

        def flush() -> None:
            nonlocal flushed
            while pending:
                tower, tables = pending.popitem()
                with atomic(self._root / tower / f"{time.time_ns():x}-{uuid.uuid4().hex[:8]}.parquet") as draft:
                    pq.write_table(pa.concat_tables(tables), draft, use_dictionary=False, write_page_checksum=True)
            flushed = time.monotonic()

        def add(tower: str, rows: pa.Table) -> None:
            pending.setdefault(tower, []).append(rows.select(SCHEMA.names).cast(SCHEMA))
            if time.monotonic() - flushed > FLUSH_SECONDS or sum(map(len, pending[tower])) >= FLUSH_ROWS:
                flush()

        try:
            yield add
        finally:
            flush()

    def _shards(self, tower: str) -> list[Path]:
        """Oldest first, so that an item that two jobs both encoded always reads the same."""
        return sorted((self._root / tower).glob("*.parquet"))
