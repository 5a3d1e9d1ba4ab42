"""Reading from local disks and from S3. A path here is text: absolute, or an `s3://` URI."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType, LocalFileSystem

from unskew.errors import InputError, first_line

S3 = "s3://"
MAX_MATCHES = 100_000


class Entry(NamedTuple):
    path: str
    is_folder: bool
    size: int
    signature: str
    """Stands for a file's content until the file is written again."""

    @property
    def name(self) -> str:
        return os.path.basename(self.path)  # noqa: PTH119


def is_remote(path: str) -> bool:
    return path.startswith(S3)


def join(folder: str, name: str) -> str:
    """`name` may itself be absolute, or a URI."""
    whole = name if is_remote(name) else os.path.join(folder, name)  # noqa: PTH118
    return S3 + os.path.normpath(whole.removeprefix(S3)) if is_remote(whole) else os.path.normpath(whole)


def parent(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122


def find(path: str) -> Entry | None:
    with reading(path):
        system, inner = _locate(path)
        info = system.get_file_info(inner)
    return None if info.type == FileType.NotFound else _entry(info, path)


def entries(folder: str, *, deep: bool = False) -> list[Entry]:
    """In natural order, so that `epoch_2` precedes `epoch_10`."""
    with reading(folder):
        system, inner = _locate(folder)
        found = system.get_file_info(FileSelector(inner, recursive=deep))
        listed = [_entry(info, folder.removesuffix(inner) + info.path) for info in found]
    return sorted(listed, key=lambda entry: natural(entry.path))


def natural(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]


def open_file(path: str) -> pa.NativeFile:
    """Seekable. Raises OSError."""
    system, inner = _locate(path)
    return system.open_input_file(inner)


def expand(pattern: str) -> list[Entry]:
    """What exists at `pattern`, which may hold `*`, `?`, `[...]`, `{a,b}` and `{000..127}`."""
    if entry := find(pattern):
        return [entry]
    if braces := re.search(r"\{([0-9]+)\.\.([0-9]+)\}|\{([^{}]*,[^{}]*)\}", pattern):
        low, high, listed = braces.groups()
        if not listed and int(high) - int(low) >= MAX_MATCHES:
            raise InputError(f"{pattern} names more than {MAX_MATCHES:,} files")
        parts = listed.split(",") if listed else [str(n).zfill(len(low)) for n in range(int(low), int(high) + 1)]
        matches = []
        for part in parts:
            one = pattern[: braces.start()] + part + pattern[braces.end() :]
            if not (found := expand(one)):
                raise InputError(f"{one} does not exist")
            matches += found
        return matches
    if not re.search(r"[*?\[]", pattern.removeprefix(S3).partition("/")[2]):
        return []
    folders = [entry.path for entry in expand(parent(pattern)) if entry.is_folder]
    last = pattern.rpartition("/")[2]
    return [
        entry
        for folder in folders
        for entry in entries(folder)
        if entry.name == last or (fnmatchcase(entry.name, last) and not entry.name.startswith("."))
    ]


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turns a failure to read `path` into one line."""
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        number = getattr(error, "errno", None)
        raise InputError(f"cannot read {path}: {os.strerror(number) if number else first_line(error)}") from None


def _entry(info: FileInfo, path: str) -> Entry:
    return Entry(path, info.type == FileType.Directory, info.size or 0, f"{info.size}:{info.mtime_ns}")


def _locate(path: str) -> tuple[FileSystem, str]:
    inner = path.removeprefix(S3)
    return _file_system(inner.partition("/")[0] if is_remote(path) else None, os.environ.get("AWS_ENDPOINT_URL")), inner


@cache
def _file_system(bucket: str | None, endpoint: str | None) -> FileSystem:
    """Arrow takes credentials, and the endpoint of another S3-compatible store, from the usual AWS variables."""
    return LocalFileSystem() if bucket is None else FileSystem.from_uri(S3 + bucket)[0]
