"""Content hashes of image files, remembered by path, size and modification time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.data.images.content import read_picture
from unskew.errors import InputError
from unskew.storage.files import atomic, digest, read_shard
from unskew.storage.paths import Entry, Place

NOT_FOUND = "file not found"
THREADS = 16


def fingerprint(paths: Sequence[str], memory: Place) -> tuple[dict[str, str], dict[str, str]]:
    """By path: the hash of each file that can be read, and what is wrong with each other one."""
    table = read_shard(memory)
    known = {row["path"]: (row["signature"], row["hash"]) for row in (table.to_pylist() if table else [])}
    hashes, problems, fresh = {}, {}, {}
    with ThreadPoolExecutor(THREADS) as pool:
        found = pool.map(_find, paths) if any(Place(path).is_remote for path in paths) else map(_find, paths)
        for path, entry in zip(paths, found, strict=True):
            if isinstance(entry, str):
                problems[path] = entry
            elif path in known and known[path][0] == entry.signature:
                hashes[path] = known[path][1]
            else:
                fresh[path] = entry.signature
        for path, (hashed, problem) in zip(fresh, pool.map(_hash, fresh), strict=True):
            if problem:
                problems[path] = problem
            else:
                hashes[path], known[path] = hashed, (fresh[path], hashed)
    if fresh.keys() - problems.keys():
        signatures, digests = zip(*known.values(), strict=True)
        with atomic(memory) as draft:
            table = pa.table({"path": list(known), "signature": signatures, "hash": digests})
            pq.write_table(table, draft, write_page_checksum=True)
    return hashes, problems


def _find(path: str) -> Entry | str:
    try:
        entry = Place(path).find()
    except InputError as error:
        return str(error)
    return NOT_FOUND if entry is None else "not a file" if entry.is_folder else entry


def _hash(path: str) -> tuple[str, str | None]:
    if not Place(path).is_remote and not Path(path).is_file():  # a pipe or a device would never end
        return "", "not a file"
    try:
        return digest(read_picture(path)), None
    except InputError as error:
        return "", str(error)
