"""Hashing, reading, and writes that a kill cannot leave half done."""

import hashlib
import io
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.errors import InputError, JobError
from unskew.storage.paths import S3, Address, Entry, Place, storage_errors

UPLOADS_AT_ONCE = 8


def digest(content: bytes | memoryview) -> str:
    """128 bits of SHA-256. Model folders and data splits depend on it, so it never changes."""
    return hashlib.sha256(content).hexdigest()[:32]


def digest_of(*values: Any) -> str:
    """The digest of JSON values, whatever the order of their keys."""
    return digest(json.dumps(values, sort_keys=True).encode())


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


def signature(path: Path) -> str:
    """Stands for a file's content until the file is written again."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


@contextmanager
def atomic(address: Address) -> Iterator[Path]:
    """Yields a local path at which to make a file or folder. That replaces `address` only if the block finishes.

    S3 cannot replace a folder at once. There the JSON files at its top, which say what it holds, come last.
    """
    place = Place(address)
    if place.is_remote:
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, "draft")
            yield draft
            if draft.is_dir():
                place.remove()
            _upload(draft, place)
        return
    target = place.local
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


def _upload(draft: Path, target: Place) -> None:
    def upload(file: Path) -> None:
        Place(file).copy_to(target / str(file.relative_to(draft)))

    files = [file for file in (draft, *draft.rglob("*")) if file.is_file()]
    manifests = {file for file in files if file.parent == draft and file.suffix == ".json"}
    with ThreadPoolExecutor(UPLOADS_AT_ONCE) as pool:
        list(pool.map(upload, set(files) - manifests))
        list(pool.map(upload, manifests))


def is_made(folder: Place) -> bool:
    """Whether `made_once` has finished this folder."""
    return _marker_of(folder).exists() if folder.is_remote else folder.is_dir()


def made_once(folder: Place, make: Callable[[Path], object]) -> None:
    """Makes a folder whose name fixes its content, unless any job has done so. `make` fills an empty local folder."""
    from unskew.storage.locks import held

    if is_made(folder):
        return
    with held(folder.parent / f".{folder.name}.lock"):
        if is_made(folder):
            return
        with atomic(folder) as draft:
            draft.mkdir()
            make(draft)
        if folder.is_remote:
            _marker_of(folder).write_bytes(b"")


def _marker_of(folder: Place) -> Place:
    """A folder on S3 appears file by file, so an empty file beside it says that it is whole."""
    return Place(f"{folder}.whole")


def copied_down(files: Mapping[str, Entry], cache: Path) -> Path:
    """Returns a folder in `cache` with each of these files under its name, as it was when it was listed."""

    def copy(draft: Path) -> None:
        for name, file in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            file.place.copy_to(draft / name)
            if file.place.find() != file:
                raise JobError(f"{file.path} has changed since the job began; run the job again")

    folder = cache / digest_of(sorted(files.items()))
    made_once(Place(folder), copy)
    return folder


@contextmanager
def on_disk(address: Address) -> Iterator[Path]:
    """Yields a local path to a file or folder, for a library that reads no others. What lies on S3 is copied."""
    place = Place(address)
    if not place.is_remote:
        yield place.local
        return
    with tempfile.TemporaryDirectory() as scratch:
        local = Path(scratch, place.name)
        for file in _files_at(place):
            copy = Path(str(local) + file.path.removeprefix(str(place)))
            copy.parent.mkdir(parents=True, exist_ok=True)
            file.place.copy_to(copy)
        yield local


def _files_at(place: Place) -> list[Entry]:
    """The file itself, or all the files below a folder. There are none if it is missing."""
    entry = place.find()
    if entry is None:
        return []
    if not entry.is_folder:
        return [entry]
    return [inner for inner in place.entries(deep=True) if not inner.is_folder]


def write_json(target: Address, document: Any) -> None:
    with atomic(target) as draft:
        draft.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")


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
        raise InputError(f"{path} is larger than {max_characters:,} characters, which no such file is")
    return text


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


def read_shard(address: Address, columns: list[str] | None = None) -> pa.Table | None:
    """Reads a Parquet file of the cache. It returns None if the file is missing or damaged.

    A damaged file is deleted, so that its content is worked out again.
    """
    shard = Place(address)
    try:
        source = pa.BufferReader(shard.read_bytes()) if shard.is_remote else shard.local
    except InputError:
        return None
    try:
        with pq.ParquetFile(source, page_checksum_verification=True) as file:
            return file.read(columns, use_threads=False)
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
            raise  # the system failed, and the shard may be sound
        shard.remove()
        return None


def require_format(found: Any, known: int, what: object) -> None:
    """Refuses something stored in a format that this release does not know, which it could only misread."""
    if found != known:
        raise InputError(f"{what} has format {found!r}, and this unskew reads format {known}; upgrade unskew")
