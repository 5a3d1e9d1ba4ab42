"""Reading text, JSON and Parquet files, with one-line errors."""

import errno
import io
import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.errors import InputError
from unskew.storage.paths import Address, Place, storage_errors

ChooseGroups = Callable[[pa.NativeFile], list[int] | None]
"""Takes an open Parquet file, and gives the row groups to read, or None for all."""


def read_text(path: Address, max_characters: int | None = None) -> str:
    """Reads UTF-8, with or without a byte order mark. A file of over `max_characters` is refused unread."""
    place = Place(path)
    limit = max_characters + 1 if max_characters else None
    with storage_errors(path):
        file = place.open() if place.is_remote else place.local.open("rb")
        with file:
            try:
                text = io.TextIOWrapper(file, "utf-8-sig").read(limit)
            except UnicodeDecodeError:
                raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    if max_characters and len(text) > max_characters:
        raise InputError(
            f"{path} is larger than {max_characters:,} characters, which is too large for this kind of file"
        )
    return text


def read_start(path: Place, size: int = 1 << 16) -> bytes:
    """Reads at most the first `size` bytes of a file."""
    with storage_errors(path), path.open() as file:
        return bytes(file.read(min(size, file.size())))


def parse_json(path: Address) -> Any:
    """Reads a file that holds any JSON value."""
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def read_json(path: Address) -> dict[str, Any]:
    """Reads a file that must hold a JSON object."""
    document = parse_json(path)
    if not isinstance(document, dict):
        raise InputError(f"{path} should hold a JSON object")
    return document


def read_groups(source: pa.NativeFile, columns: list[str] | None, choose_groups: ChooseGroups | None) -> pa.Table:
    """Reads an open Parquet file, or only the row groups that are chosen."""
    chosen = choose_groups(source) if choose_groups else None
    if chosen == []:
        return pa.table({})
    file = pq.ParquetFile(source, page_checksum_verification=True)
    groups = [group for group in chosen or range(file.num_row_groups) if group < file.num_row_groups]
    return file.read_row_groups(groups, columns, use_threads=False) if groups else pa.table({})


def read_shard(
    address: Address, columns: list[str] | None = None, choose_groups: ChooseGroups | None = None
) -> pa.Table | None:
    """Reads a Parquet file of the cache, or some of its row groups. It returns None if it is missing or damaged.

    A damaged file is deleted, so that its content is worked out again.
    """
    shard = Place(address)
    try:
        downloaded = pa.BufferReader(shard.read_bytes()) if shard.is_remote else None
    except InputError:
        return None
    try:
        with downloaded or shard.open() as source:
            return read_groups(source, columns, choose_groups)
    except (pa.ArrowInvalid, OSError) as error:
        number = getattr(error, "errno", None)
        if number in (errno.ENOENT, errno.ESTALE):  # another job has deleted it, in the second case over NFS
            return None
        if number:
            raise  # the system failed, and the shard may be sound
        shard.remove()
        return None


def require_format(found: Any, known: int, what: object) -> None:
    """Refuses something stored in a format that this release does not know, which it could only misread."""
    if found != known:
        raise InputError(f"{what} has format {found!r}, and this unskew reads format {known}; upgrade unskew")
