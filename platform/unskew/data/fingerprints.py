"""Content hashes of image files, remembered by path, size and modification time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.data.decoder import MAX_BYTES
from unskew.files import atomic, digest, signature

NOT_FOUND = "file not found"


def fingerprint(paths: Sequence[str], memory: Path) -> tuple[dict[str, str], dict[str, str]]:
    """By path: the hash of each file that can be read, and what is wrong with each other one."""
    known = _recall(memory)
    hashes, problems, fresh = {}, {}, {}
    for path in paths:
        try:
            current = signature(Path(path))
        except (OSError, ValueError):
            problems[path] = NOT_FOUND
            continue
        if path in known and known[path][0] == current:
            hashes[path] = known[path][1]
        else:
            fresh[path] = current
    with ThreadPoolExecutor() as pool:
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


def _recall(memory: Path) -> dict[str, tuple[str, str]]:
    try:
        columns = pq.ParquetFile(memory, page_checksum_verification=True).read().to_pydict()
    except (OSError, pa.ArrowInvalid):
        return {}
    return dict(zip(columns["path"], zip(columns["signature"], columns["hash"], strict=True), strict=True))


def _hash(path: str) -> tuple[str, str | None]:
    file = Path(path)
    try:
        if not file.is_file():
            return "", "not a file"
        if file.stat().st_size > MAX_BYTES:
            return "", f"larger than {MAX_BYTES:,} bytes"
        return digest(file.read_bytes()), None
    except OSError as error:
        return "", f"cannot be read: {error.strerror}"
