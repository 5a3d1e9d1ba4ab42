"""One path type for local disks and S3.

It is a thin layer over Arrow's file systems. The path libraries on fsspec say that a file does not exist when its
store cannot be reached, and a job would then take an outage for an empty cache or for missing data.
"""

import errno
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache, total_ordering
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Union

import pyarrow as pa
from pyarrow import fs
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType

from unskew.errors import InputError, StorageError, first_line
from unskew.storage import s3
from unskew.storage.s3 import S3

MAX_MATCHES = 100_000
COPY_CHUNK_BYTES = 1 << 24

_BRACES = re.compile(r"\{(?P<low>[0-9]+)\.\.(?P<high>[0-9]+)\}|\{(?P<listed>[^{}]*,[^{}]*)\}")

Address = Union[str, Path, "Place"]
"""Anything that `Place` takes. Tables and job files hold paths as text."""


class Entry(NamedTuple):
    """A file or a folder as it was when it was listed. It is plain JSON, so that it can be hashed."""

    path: str
    is_folder: bool
    size: int
    signature: str
    """It stands for a file's content until the file is written again."""

    @property
    def place(self) -> "Place":
        return Place(self.path)

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def modified(self) -> float:
        """When it was last written, in seconds since the epoch by its store's clock."""
        return int(self.signature.partition(":")[2]) / 1e9


@total_ordering
class Place:
    """An absolute path on a disk, or an `s3://` URI.

    What is missing gives None, False or an InputError. A store that cannot be reached always raises a StorageError.
    """

    __slots__ = ("_address",)

    def __init__(self, address: Address) -> None:
        self._address = str(address)

    def __str__(self) -> str:
        return self._address

    def __repr__(self) -> str:
        return f"Place({self._address!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._address == other._address

    def __lt__(self, other: "Place") -> bool:
        return self._address < other._address

    def __hash__(self) -> int:
        return hash(self._address)

    def __fspath__(self) -> str:
        """Code that needs a disk fails on S3, and so never writes to a folder named `s3:`."""
        if self.is_remote:
            raise TypeError(f"{self} is not on a disk")
        return self._address

    def __truediv__(self, name: str) -> "Place":
        """`name` may hold `..`, and may itself be absolute or a URI."""
        whole = name if name.startswith(S3) else os.path.join(self._address, name)  # noqa: PTH118
        if whole.startswith(S3):
            return Place(S3 + os.path.normpath(whole.removeprefix(S3)))
        return Place(os.path.normpath(whole))

    @property
    def is_remote(self) -> bool:
        return self._address.startswith(S3)

    @property
    def is_absolute(self) -> bool:
        """Whether the text that it was made from is a whole path, and not a relative one or a name."""
        return self._address.startswith(("/", S3))

    @property
    def local(self) -> Path:
        """The same path for pathlib. It raises TypeError on S3."""
        return Path(self)

    @property
    def parent(self) -> "Place":
        return Place(self._address.rpartition("/")[0] or "/")

    @property
    def name(self) -> str:
        return self._address.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self._address).stem

    @property
    def suffix(self) -> str:
        """The name's ending, in lower case."""
        return os.path.splitext(self._address)[1].lower()  # noqa: PTH122

    def with_suffix(self, suffix: str) -> "Place":
        return self.parent / (self.stem + suffix)

    def as_uri(self) -> str:
        return self._address if self.is_remote else self.local.as_uri()

    def find(self) -> Entry | None:
        """Looks up the file or folder. It returns None only if the store says that there is none."""
        with storage_errors(self):
            system, path = self._located()
            info = system.get_file_info(path)
        if info.type == FileType.NotFound:
            return None
        return _entry(info, self._address)

    def exists(self) -> bool:
        return self.find() is not None

    def is_dir(self) -> bool:
        entry = self.find()
        return entry is not None and entry.is_folder

    def is_file(self) -> bool:
        entry = self.find()
        return entry is not None and not entry.is_folder

    def entries(self, *, deep: bool = False, missing_ok: bool = False) -> list[Entry]:
        """Lists a folder in natural order, so that `epoch_2` precedes `epoch_10`."""
        with storage_errors(self):
            system, path = self._located()
            scheme = self._address.removesuffix(path)
            found = system.get_file_info(FileSelector(path, allow_not_found=missing_ok, recursive=deep))
            listed = [_entry(info, scheme + info.path) for info in found]
        return sorted(listed, key=lambda entry: natural_key(entry.path))

    def glob(self, pattern: str, *, deep: bool = False) -> list["Place"]:
        """What a folder holds under a matching name. A folder that is missing holds nothing."""
        entries = self.entries(deep=deep, missing_ok=True)
        return [entry.place for entry in entries if fnmatchcase(entry.name, pattern)]

    def expand(self) -> list[Entry]:
        """What exists at this path, which may hold `*`, `?`, `[...]`, `{a,b}` and `{000..127}`."""
        if entry := self.find():
            return [entry]
        if braces := _BRACES.search(self._address):
            return self._expand_braces(braces)
        below_bucket = self._address.removeprefix(S3).partition("/")[2]
        if not re.search(r"[*?\[]", below_bucket):
            return []
        matches = []
        for folder in self.parent.expand():
            if folder.is_folder:
                matches += [entry for entry in folder.place.entries() if _matches(entry.name, self.name)]
        return matches

    def open(self) -> pa.NativeFile:
        """Opens a seekable file for reading. Its errors are the system's, so use it within `storage_errors`."""
        system, path = self._located()
        return system.open_input_file(path)

    def read_bytes(self) -> bytes:
        with storage_errors(self), self.open() as file:
            return bytes(file.read())

    def write_bytes(self, content: bytes) -> None:
        """On S3 a file appears whole or not at all. On a disk, `writing.atomic` does that, and makes its folder."""
        if self.is_remote:
            s3.upload(io.BytesIO(content), self._address)
            return
        with storage_errors(self, "write"):
            self.local.write_bytes(content)

    def copy_to(self, target: Address) -> None:
        """Copies one file."""
        copy = Place(target)
        with storage_errors(f"{self} to {copy}", "copy"), self.open() as source:
            if copy.is_remote:
                s3.upload(source, str(copy))
            else:
                with copy.local.open("wb") as file:
                    shutil.copyfileobj(source, file, COPY_CHUNK_BYTES)

    def remove(self) -> None:
        """Deletes a file or a whole folder, if it is there."""
        entry = self.find()
        if entry is None:
            return
        if entry.is_folder and self.is_remote:  # some servers, such as SeaweedFS, refuse a folder that holds another
            for inner in self.entries(missing_ok=True):
                if inner.is_folder:
                    inner.place.remove()
        if self.is_remote:
            s3.require_right_to_write()
        system, path = self._located()
        with storage_errors(self, "delete"), suppress(FileNotFoundError):
            if entry.is_folder:
                system.delete_dir(path)
            else:
                system.delete_file(path)

    def _expand_braces(self, braces: re.Match[str]) -> list[Entry]:
        """Each alternative must exist, since a missing shard would otherwise pass unnoticed."""
        if braces["listed"]:
            alternatives = braces["listed"].split(",")
        else:
            numbers = range(int(braces["low"]), int(braces["high"]) + 1)
            if numbers.stop - numbers.start > MAX_MATCHES:
                raise InputError(f"{self} names more than {MAX_MATCHES:,} files")
            alternatives = [str(number).zfill(len(braces["low"])) for number in numbers]
        matches = []
        for alternative in alternatives:
            place = Place(self._address[: braces.start()] + alternative + self._address[braces.end() :])
            found = place.expand()
            if not found:
                raise InputError(f"{place} does not exist")
            matches += found
        return matches

    def _located(self) -> tuple[FileSystem, str]:
        """Its file system, and its path within that."""
        if not self.is_remote:
            return _disk(), self._address
        bucket, _ = s3.bucket_and_key(self._address)
        return s3.file_system(bucket), self._address.removeprefix(S3)


def natural_key(name: str) -> list[str | int]:
    """A sort key that compares the numbers in a name by their values."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


@contextmanager
def storage_errors(path: object, action: str = "read") -> Iterator[None]:
    """Turns a failure into one line: a StorageError for an outage or a full disk, and an InputError otherwise."""
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        if is_outage(error):
            cause = first_line(error).rpartition("AWS Error ")[2]
            raise s3.outage(action, path, cause) from None
        number = getattr(error, "errno", None)
        kind = StorageError if number == errno.ENOSPC else InputError
        cause = os.strerror(number) if number else first_line(error)
        raise kind(f"cannot {action} {path}: {cause}") from None


def is_outage(error: BaseException) -> bool:
    """Arrow tells the store's errors apart only in words."""
    return bool(re.search(r"AWS Error (?!NO_SUCH_|RESOURCE_NOT_FOUND)", str(error)))


def _matches(name: str, pattern: str) -> bool:
    """As in a shell, a wildcard matches no hidden file."""
    return name == pattern or (fnmatchcase(name, pattern) and not name.startswith("."))


def _entry(info: FileInfo, path: str) -> Entry:
    modified = info.mtime_ns or 0
    if path.startswith(S3):  # a listing may give fractions of a second, which a look at one file never does
        modified -= modified % 10**9
    return Entry(path, info.type == FileType.Directory, info.size or 0, f"{info.size}:{modified}")


@cache
def _disk() -> FileSystem:
    return fs.LocalFileSystem()


def expand_home(path: str | Path) -> Path:
    """Unlike `Path.expanduser`, it leaves alone a name such as `~draft.csv`, which is no user's home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def place_of(typed: Address, what: str) -> Place:
    """Makes a path that the user typed absolute. `what` names it in an error."""
    text = str(typed)
    if text.startswith(S3) and text.strip("/") != "s3:":
        return Place(text) / "."  # joining tidies its slashes
    if "://" in text:
        raise InputError(f"{what} must be a local path or an s3:// URI")
    path = expand_home(text).absolute()
    if ".." in path.parts:  # after a link, it leads to the parent of the link's target
        after_last_dots = len(path.parts) - path.parts[::-1].index("..")
        resolved = Path(*path.parts[:after_last_dots]).resolve()
        path = resolved.joinpath(*path.parts[after_last_dots:])
    return Place(path)
