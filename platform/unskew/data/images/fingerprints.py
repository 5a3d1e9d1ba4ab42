"""Content hashes of image files, remembered by path, size and modification time."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.data.images.content import read_image
from unskew.errors import InputError
from unskew.storage.hashing import digest
from unskew.storage.paths import Entry, Place
from unskew.storage.reading import read_shard
from unskew.storage.s3 import S3
from unskew.storage.writing import atomic

NOT_FOUND = "file not found"
NOT_A_FILE = "not a file"
THREADS = 16


class Fingerprints(NamedTuple):
    hashes: dict[str, str]
    """By path, the hash of each file that can be read."""
    problems: dict[str, str]
    """By path, what is wrong with each other file."""


class _Remembered(NamedTuple):
    signature: str
    hash: str


def fingerprint(paths: Sequence[str], memory: Place) -> Fingerprints:
    """Reads only the files that are new, or have changed, since their hashes were written to the file `memory`."""
    remembered = _read_memory(memory)
    hashes = {}
    problems = {}
    changed = {}
    with ThreadPoolExecutor(THREADS) as pool:
        is_remote = any(path.startswith(S3) for path in paths)
        entries = pool.map(_find, paths) if is_remote else map(_find, paths)  # on a disk, threads only slow this down
        for path, entry in zip(paths, entries, strict=True):
            if isinstance(entry, InputError):
                problems[path] = str(entry)
            elif path in remembered and remembered[path].signature == entry.signature:
                hashes[path] = remembered[path].hash
            else:
                changed[path] = entry

        for path, content_hash in zip(changed, pool.map(_hash, changed.values()), strict=True):
            if isinstance(content_hash, InputError):
                problems[path] = str(content_hash)
            else:
                hashes[path] = content_hash
                remembered[path] = _Remembered(changed[path].signature, content_hash)
    if changed.keys() - problems.keys():
        _write_memory(memory, remembered)
    return Fingerprints(hashes, problems)


def _find(path: str) -> Entry | InputError:
    """The error is returned, and not raised, since one bad file must not stop the others."""
    try:
        entry = Place(path).find()
    except InputError as error:
        return error
    if entry is None:
        return InputError(NOT_FOUND)
    return InputError(NOT_A_FILE) if entry.is_folder else entry


def _hash(entry: Entry) -> str | InputError:
    file = entry.place
    if not file.is_remote and not file.local.is_file():  # a pipe or a device would never end
        return InputError(NOT_A_FILE)
    try:
        return digest(read_image(entry.path))
    except InputError as error:
        return error


def _read_memory(memory: Place) -> dict[str, _Remembered]:
    table = read_shard(memory)
    if table is None:
        return {}
    return {row["path"]: _Remembered(row["signature"], row["hash"]) for row in table.to_pylist()}


def _write_memory(memory: Place, remembered: Mapping[str, _Remembered]) -> None:
    signatures, hashes = zip(*remembered.values(), strict=True)
    table = pa.table({"path": list(remembered), "signature": signatures, "hash": hashes})
    with atomic(memory) as draft:
        pq.write_table(table, draft, write_page_checksum=True)
