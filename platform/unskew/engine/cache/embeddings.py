"""The embedding cache: immutable Parquet shards, in one folder for each tower.

A row has the `key` of an item's content, and one of three things: its `embedding`, the `problem` of an image that
cannot be decoded, or as JSON the `reply` to a prompt.
"""

import json
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.compute import Block, Embeddings, Reply
from unskew.engine.cache.shards import WRITTEN, Wanted
from unskew.engine.cache.tower_folder import TowerFolder
from unskew.errors import InputError, JobError, StorageError
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.reading import read_json
from unskew.storage.writing import write_json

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
        return self._values(tower, keys, "problem")

    def blocks(self, tower: str, keys: Sequence[str]) -> Iterator[Block]:
        """Gives the embeddings a shard at a time. Keys that are absent are in no block."""
        waiting = {key: position for position, key in enumerate(keys)}
        repeats = _earlier_positions(keys, waiting)
        if not waiting:
            return
        for whole_table in self._folder(tower).tables(Wanted(keys), ["key", "embedding"]):
            table = whole_table.drop_null()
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
            if not waiting:
                return

    def replies(self, tower: str, keys: Sequence[str]) -> list[Reply] | None:
        """Gives None unless the cache holds them all."""
        found = self._values(tower, keys, "reply")
        if not found.keys() >= set(keys):
            return None
        return [Reply(*json.loads(found[key])) for key in keys]

    @contextmanager
    def writer(self) -> Iterator[Callable[[str, pa.Table], None]]:
        """Yields a function that takes a tower and rows. They reach the disk within seconds, and on any exit.

        If the block finishes, those towers' small shards are merged.
        """
        pending: dict[str, list[pa.Table]] = {}
        written: set[str] = set()
        last_flush = -math.inf  # the first rows go at once, and so prove that the cache takes them

        def flush() -> None:
            nonlocal last_flush
            while pending:
                tower, tables = pending.popitem()
                self._folder(tower).add(pa.concat_tables(tables))
                written.add(tower)
            last_flush = time.monotonic()

        def add(tower: str, rows: pa.Table) -> None:
            pending.setdefault(tower, []).append(rows.select(SCHEMA.names).cast(SCHEMA))
            if time.monotonic() - last_flush > FLUSH_SECONDS or sum(map(len, pending[tower])) >= FLUSH_ROWS:
                flush()

        try:
            yield add
        finally:
            flush()
        with suppress(StorageError, InputError, OSError):  # it only saves time, and the next job will try again
            for tower in written:
                self._folder(tower).merge()

    def forget(self, tower: str, keys: Collection[str] | None, latest: float) -> int:
        """Deletes the rows of these items, or of all, that were made by the time `latest`. It gives their number."""

        def goes(rows: pa.Table) -> NDArray[np.bool_]:
            is_named = [keys is None or key.partition(":")[0] in keys for key in rows["key"].to_pylist()]
            going: NDArray[np.bool_] = np.logical_and(is_named, rows[WRITTEN].to_numpy() <= latest)
            return going

        return self._folder(tower).forget(goes)

    def _values(self, tower: str, keys: Sequence[str], column: str) -> dict[str, Any]:
        """Gives, for those of `keys` that it holds, the column's value in the oldest row."""
        waiting = set(keys)
        found: dict[str, Any] = {}
        if not waiting:
            return found
        for table in self._folder(tower).tables(Wanted(keys), ["key", column]):
            for key, value in zip(table["key"].to_pylist(), table[column].to_pylist(), strict=True):
                if key in waiting:
                    waiting.remove(key)
                    found[key] = value
            if not waiting:
                break
        return found

    def _folder(self, tower: str) -> TowerFolder:
        return TowerFolder(Place(self._root / tower), self._copies / tower if self._copies else None)


def _earlier_positions(keys: Sequence[str], last_positions: Mapping[str, int]) -> dict[str, list[int]]:
    """For each key that is asked for more than once, all its positions but the last."""
    earlier: dict[str, list[int]] = {}
    if len(last_positions) < len(keys):
        for position, key in enumerate(keys):
            if last_positions[key] != position:
                earlier.setdefault(key, []).append(position)
    return earlier
