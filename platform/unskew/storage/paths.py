"""Local disks and S3. A path here is text: absolute, or an `s3://` URI."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

import pyarrow as pa
from pyarrow import fs
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType

from unskew.errors import InputError, StorageError, first_line

S3 = "s3://"
MAX_MATCHES = 100_000
REQUEST_SECONDS = 20
ATTEMPTS = 10
"""At one request. The pauses between them double, and come to about 25 seconds."""


class Entry(NamedTuple):
    path: str
    is_folder: bool
    size: int
    signature: str
    """Stands for a file's content until the file is written again."""

    @property
    def name(self) -> str:
        return os.path.basename(self.path)  # noqa: PTH119

    @property
    def modified(self) -> float:
        return int(self.signature.partition(":")[2]) / 1e9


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


def entries(folder: str, *, deep: bool = False, missing_ok: bool = False) -> list[Entry]:
    """In natural order, so that `epoch_2` precedes `epoch_10`."""
    with reading(folder):
        system, inner = _locate(folder)
        found = system.get_file_info(FileSelector(inner, missing_ok, deep))
        listed = [_entry(info, folder.removesuffix(inner) + info.path) for info in found]
    return sorted(listed, key=lambda entry: natural(entry.path))


def natural(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]


def open_file(path: str) -> pa.NativeFile:
    """Seekable. Raises OSError."""
    system, inner = _locate(path)
    return system.open_input_file(inner)


def read(path: str) -> bytes:
    with reading(path), open_file(path) as file:
        return bytes(file.read())


def write(path: str, content: bytes) -> None:
    """On S3 a file appears whole or not at all. On a disk, that takes `files.atomic`."""
    with reading(path, "write"):
        system, inner = _locate(path)
        with system.open_output_stream(inner, compression=None) as file:
            file.write(content)


def copy(source: str, target: str) -> None:
    """Of one file."""
    with reading(source, "copy"):
        (one, old), (other, new) = _locate(source), _locate(target)
        fs.copy_files(old, new, source_filesystem=one, destination_filesystem=other, chunk_size=1 << 24)


def remove(path: str) -> None:
    """A file or a whole folder, if it is there."""
    if entry := find(path):
        system, inner = _locate(path)
        if entry.is_folder and is_remote(path):  # some servers, such as SeaweedFS, refuse one that holds another
            for folder in (own for own in entries(path, missing_ok=True) if own.is_folder):
                remove(folder.path)
        with reading(path, "delete"), suppress(FileNotFoundError):
            system.delete_dir(inner) if entry.is_folder else system.delete_file(inner)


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
def reading(path: object, doing: str = "read") -> Iterator[None]:
    """Turns a failure into one line."""
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        if is_outage(error):
            cause = first_line(error).rpartition("AWS Error ")[2]
            raise StorageError(f"cannot {doing} {path} ({cause}); once S3 allows it, run the job again") from None
        number = getattr(error, "errno", None)
        kind = StorageError if number == errno.ENOSPC else InputError
        raise kind(f"cannot {doing} {path}: {os.strerror(number) if number else first_line(error)}") from None


def is_outage(error: BaseException) -> bool:
    """Arrow tells the store's errors apart only in words."""
    return bool(re.search(r"AWS Error (?!NO_SUCH_|RESOURCE_NOT_FOUND)", str(error)))


def _entry(info: FileInfo, path: str) -> Entry:
    modified = info.mtime_ns or 0
    if is_remote(path):  # a listing may give fractions of a second, which a look at one file never does
        modified -= modified % 10**9
    return Entry(path, info.type == FileType.Directory, info.size or 0, f"{info.size}:{modified}")


def _locate(path: str) -> tuple[FileSystem, str]:
    inner, endpoint = path.removeprefix(S3), os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    return _file_system(inner.partition("/")[0] if is_remote(path) else None, endpoint), inner


@cache
def _file_system(bucket: str | None, endpoint: str | None) -> FileSystem:
    """Arrow takes the credentials from the usual AWS variables and files."""
    if bucket is None:
        return fs.LocalFileSystem()
    return fs.S3FileSystem(
        region=None if endpoint else fs.resolve_s3_region(bucket),
        endpoint_override=endpoint,
        allow_delayed_open=True,  # a small file is then one request, and not three
        connect_timeout=5,
        request_timeout=REQUEST_SECONDS,
        retry_strategy=fs.AwsDefaultS3RetryStrategy(ATTEMPTS),
    )
