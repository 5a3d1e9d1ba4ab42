"""Hashing, reading, and writes that a kill cannot leave half done."""

import hashlib
import io
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from unskew import storage
from unskew.errors import InputError


def digest(content: bytes | memoryview) -> str:
    """128 bits of SHA-256. Model folders and data splits depend on it, so it never changes."""
    return hashlib.sha256(content).hexdigest()[:32]


def digest_of(*values: Any) -> str:
    """The digest of JSON values, whatever the order of their keys."""
    return digest(json.dumps(values, sort_keys=True).encode())


def expand_home(path: str | Path) -> Path:
    """Unlike `Path.expanduser`, it leaves alone a name such as `~draft.csv`, which is no user's home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def signature(path: Path) -> str:
    """Stands for a file's content until the file is written again."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """A path at which to make a file or folder. It replaces `target` only if the block finishes."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield draft
        if draft.is_dir() and target.exists():
            old = target.rename(draft.with_suffix(".old"))
            draft.rename(target)
            shutil.rmtree(old)
        else:
            draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_json(target: Path, document: Any) -> None:
    with atomic(target) as draft:
        draft.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_text(path: str | Path, max_characters: int | None = None) -> str:
    with (
        storage.reading(path),
        storage.open_file(str(path)) if storage.is_remote(str(path)) else Path(path).open("rb") as file,
    ):
        try:
            text = io.TextIOWrapper(file, "utf-8-sig").read(max_characters and max_characters + 1)
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    if max_characters and len(text) > max_characters:
        raise InputError(f"{path} is larger than {max_characters:,} characters, which no such file is")
    return text


def parse_json(path: str | Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def read_json(path: str | Path) -> dict[str, Any]:
    if not isinstance(document := parse_json(path), dict):
        raise InputError(f"{path} should hold a JSON object")
    return document


def read_shard(shard: Path, columns: list[str] | None = None) -> pa.Table | None:
    """A Parquet file of the cache. A damaged one is deleted, so that its content is worked out again."""
    try:
        with pq.ParquetFile(shard, page_checksum_verification=True) as file:
            return file.read(columns, use_threads=False)
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
            raise  # the system failed, and the shard may be sound
        shard.unlink(missing_ok=True)
        return None


def require_format(found: Any, known: int, what: object) -> None:
    """Refuse something stored in a format that this release does not know, which it could only misread."""
    if found != known:
        raise InputError(f"{what} has format {found!r}, and this unskew reads format {known}; upgrade unskew")
