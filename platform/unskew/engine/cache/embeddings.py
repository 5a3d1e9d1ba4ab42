"""The embedding cache: immutable Parquet shards, in one folder for each tower.

A row has the `key` of an item's content, and one of three things: its `embedding`, the `problem` of an image that
cannot be decoded, or as JSON the `reply` to a prompt.

Shards appear atomically under unique names, so jobs can share a cache without locks. Those on S3 are read from a copy
on this machine.
"""

import json
import math
import time
import uuid
from collections.abc import Callable, Collection, Iterator, KeysView, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from unskew.compute import Block, Embeddings, Reply
from unskew.errors import InputError, JobError
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.reading import read_json, read_shard
from unskew.storage.writing import atomic, write_json

SCHEMA = pa.schema(
    {"key": pa.string(), "embedding": pa.list_(pa.float32()), "problem": pa.string(), "reply": pa.string()}
)
ABOUT = "about.json"
FLUSH_SECONDS = 10
FLUSH_ROWS = 8192


def vector_rows(keys: Sequence[str], vectors: Embeddings) -> pa.Table:
    if len(vectors) != len(keys):
        raise JobError(f"the model gave {len(vectors)} rows for {len(keys)} items")
    offsets = np.arange(len(keys) + 1, dtype=np.int32) * vectors.shape[1]
    embeddings = pa.ListArray.from_arrays(offsets, np.asarray(vectors, np.float32).ravel())
    nothing = pa.nulls(len(keys), pa.string())
    return pa.table([list(keys), embeddings, nothing, nothing], schema=SCHEMA)


def problem_rows(problems: Mapping[str, str]) -> pa.Table:
    return pa.Table.from_pylist([{"key": key, "problem": problem} for key, problem in problems.items()], SCHEMA)


def reply_rows(keys: Sequence[str], replies: Sequence[Reply]) -> pa.Table:
    rows = [{"key": key, "reply": json.dumps(reply)} for key, reply in zip(keys, replies, strict=True)]
    return pa.Table.from_pylist(rows, SCHEMA)


class EmbeddingCache:
    def __init__(self, root: Place, copies: Path | None = None) -> None:
        """`copies` is the local folder for the shards of a `root` on S3."""
        self._root = root
        self._copies = copies

    @classmethod
    def of(cls, home: Home) -> "EmbeddingCache":
        copies = home.scratch / "embeddings" if home.cache.is_remote else None
        return cls(home.cache / "embeddings", copies)

    def describe(self, tower: str, about: dict[str, str]) -> None:
        write_json(self._root / tower / ABOUT, about)

    def about(self, tower: str) -> dict[str, str]:
        """The `model` and `kind` that a folder was last written for, and the hash of its base's tower, `origin`."""
        with suppress(InputError):
            return read_json(self._root / tower / ABOUT)
        return {}

    def known(self, tower: str, keys: Sequence[str]) -> dict[str, str | None]:
        """Those of `keys` that have been encoded, each with its problem or None."""
        if not keys:
            return {}
        wanted = set(keys)
        found: dict[str, str | None] = {}
        for shard in self._shards(tower):
            if table := self._read(tower, shard, ["key", "problem"]):
                rows = zip(table["key"].to_pylist(), table["problem"].to_pylist(), strict=True)
                found.update((key, problem) for key, problem in rows if key in wanted)
        return found

    def blocks(self, tower: str, keys: Sequence[str]) -> Iterator[Block]:
        """Gives the embeddings a shard at a time. Keys that are absent are in no block."""
        waiting = {key: position for position, key in enumerate(keys)}
        repeats = _earlier_positions(keys, waiting)
        for shard in self._shards(tower):
            if not waiting:
                return
            table = self._embeddings(tower, shard, waiting.keys())
            if not table:
                continue
            positions = []
            rows = []
            for row, key in enumerate(table["key"].to_pylist()):
                if key in waiting:
                    asked_at = [waiting.pop(key), *repeats.get(key, ())]
                    positions += asked_at
                    rows += [row] * len(asked_at)
            if rows:
                vectors = table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
                yield np.array(positions), vectors[rows]

    def replies(self, tower: str, keys: Sequence[str]) -> list[Reply] | None:
        """Gives None unless the cache holds them all."""
        found: dict[str, str] = {}
        for shard in reversed(self._shards(tower)):
            if table := self._read(tower, shard, ["key", "reply"]):
                found.update(zip(table["key"].to_pylist(), table["reply"].to_pylist(), strict=True))
        if not found.keys() >= set(keys):
            return None
        return [Reply(*json.loads(found[key])) for key in keys]

    @contextmanager
    def writer(self) -> Iterator[Callable[[str, pa.Table], None]]:
        """Yields a function that takes a tower and rows. They reach the disk within seconds, and on any exit."""
        pending: dict[str, list[pa.Table]] = {}
        last_flush = -math.inf  # the first rows go at once, and so prove that the cache takes them

        def flush() -> None:
            nonlocal last_flush
            while pending:
                tower, tables = pending.popitem()
                self._write(tower, f"{time.time_ns():x}", pa.concat_tables(tables))
            last_flush = time.monotonic()

        def add(tower: str, rows: pa.Table) -> None:
            pending.setdefault(tower, []).append(rows.select(SCHEMA.names).cast(SCHEMA))
            if time.monotonic() - last_flush > FLUSH_SECONDS or sum(map(len, pending[tower])) >= FLUSH_ROWS:
                flush()

        try:
            yield add
        finally:
            flush()

    def forget(self, tower: str, shard: str, keys: Collection[str] | None) -> int:
        """Deletes a shard's rows for these items, or all its rows. It gives their number."""
        columns = ["key"] if keys is None else SCHEMA.names
        table = self._read(tower, shard, columns) or SCHEMA.empty_table()
        kept = [keys is not None and key.partition(":")[0] not in keys for key in table["key"].to_pylist()]
        if not all(kept):
            if any(kept):  # under a name that keeps its place in the order
                self._write(tower, shard.partition("-")[0], table.filter(kept))
            self._remove(tower, shard)
        return kept.count(False)

    def _shards(self, tower: str) -> list[str]:
        """The oldest comes first, so that an item which two jobs both encoded always reads the same."""
        return sorted(shard.name for shard in (self._root / tower).glob("*.parquet"))

    def _embeddings(self, tower: str, shard: str, wanted: KeysView[str]) -> pa.Table | None:
        """A shard's rows that have an embedding. They are not read if it holds none of the wanted keys."""
        index = self._read(tower, shard, ["key"])
        if not index or wanted.isdisjoint(index["key"].to_pylist()):
            return None
        table = self._read(tower, shard, ["key", "embedding"])
        return table.drop_null() if table else None

    def _write(self, tower: str, stamp: str, rows: pa.Table) -> None:
        with atomic(self._root / tower / f"{stamp}-{uuid.uuid4().hex[:8]}.parquet") as draft:
            pq.write_table(rows, draft, use_dictionary=False, write_page_checksum=True)

    def _read(self, tower: str, shard: str, columns: list[str]) -> pa.Table | None:
        """Gives None for a shard that is gone, or that was damaged and has now been deleted."""
        original = self._root / tower / shard
        if not self._copies:
            return read_shard(original, columns)
        copy = self._copies / tower / shard
        if copy.exists() and (table := read_shard(copy, columns)):
            return table
        content = b""
        with suppress(InputError):  # another job has just deleted it
            content = original.read_bytes()
        with atomic(copy) as draft:
            draft.write_bytes(content)
        table = read_shard(copy, columns)
        if table is None:
            self._remove(tower, shard)
        return table

    def _remove(self, tower: str, shard: str) -> None:
        (self._root / tower / shard).remove()
        if self._copies:
            Place(self._copies / tower / shard).remove()


def _earlier_positions(keys: Sequence[str], last_positions: Mapping[str, int]) -> dict[str, list[int]]:
    """For each key that is asked for more than once, all its positions but the last."""
    earlier: dict[str, list[int]] = {}
    if len(last_positions) < len(keys):
        for position, key in enumerate(keys):
            if last_positions[key] != position:
                earlier.setdefault(key, []).append(position)
    return earlier
