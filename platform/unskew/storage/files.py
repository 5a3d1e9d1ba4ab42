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


def digest(content: bytes | memoryview) -> str:
    """128 bits of SHA-256. Model folders and data splits depend on it, so it never changes."""
    return hashlib.sha256(content).hexdigest()[:32]


def digest_of(*values: Any) -> str:
    """The digest of JSON values, whatever the order of their keys."""
    return digest(json.dumps(values, sort_keys=True).encode())


def expand_home(path: str | Path) -> Path:
    """Unlike `Path.expanduser`, it leaves alone a name such as `~draft.csv`, which is no user's home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def place_of(given: Address, what: str) -> Place:
    """A path that the user typed, made absolute. `what` names it in an error."""
    text = str(given)
    if text.startswith(S3) and text.strip("/") != "s3:":
        return Place(text) / "."
    if "://" in text:
        raise InputError(f"{what} must be a local path or an s3:// URI")
    path = expand_home(text).absolute()
    if ".." in path.parts:  # after a link, it leads to the parent of the link's target
        last = len(path.parts) - path.parts[::-1].index("..")
        path = Path(*path.parts[:last]).resolve().joinpath(*path.parts[last:])
    return Place(path)


def signature(path: Path) -> str:
    """Stands for a file's content until the file is written again."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


@contextmanager
def atomic(address: Address) -> Iterator[Path]:
    """A path at which to make a file or folder. It replaces `target` only if the block finishes.

    S3 cannot replace a folder at once. There the JSON files at its top, which say what it holds, come last.
    """
    place = Place(address)
    if place.is_remote:
        with tempfile.TemporaryDirectory() as scratch:
            yield (draft := Path(scratch, "draft"))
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
    files = [file for file in (draft, *draft.rglob("*")) if file.is_file()]
    last = [file for file in files if file.parent == draft and file.suffix == ".json"]
    with ThreadPoolExecutor(8) as pool:
        for wave in (set(files) - set(last), last):
            list(pool.map(lambda file: Place(file).copy_to(target / str(file.relative_to(draft))), wave))


def is_made(folder: Place) -> bool:
    return Place(f"{folder}.whole").exists() if folder.is_remote else folder.is_dir()


def made_once(folder: Place, make: Callable[[Path], object]) -> None:
    """For a folder whose name fixes its content. `make` fills an empty one."""
    from unskew.storage.locks import held

    if not is_made(folder):
        with held(folder.parent / f".{folder.name}.lock"):
            if not is_made(folder):
                with atomic(folder) as draft:
                    draft.mkdir()
                    make(draft)
                if folder.is_remote:
                    Place(f"{folder}.whole").write_bytes(b"")


def copied_down(files: Mapping[str, Entry], cache: Path) -> Path:
    """A folder in `cache` with each of these files under its name, as it was when it was listed."""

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
    """A file or folder, for a library that reads only local ones."""
    place = Place(address)
    if not place.is_remote:
        yield place.local
        return
    with tempfile.TemporaryDirectory() as scratch:
        local, found = Path(scratch, place.name), place.find()
        for entry in place.entries(deep=True) if found and found.is_folder else [found]:
            if entry and not entry.is_folder:
                (copy := Path(f"{local}{entry.path.removeprefix(str(place))}")).parent.mkdir(
                    parents=True, exist_ok=True
                )
                entry.place.copy_to(copy)
        yield local


def write_json(target: Address, document: Any) -> None:
    with atomic(target) as draft:
        draft.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_text(path: Address, max_characters: int | None = None) -> str:
    with (
        storage_errors(path),
        Place(path).open() if Place(path).is_remote else Path(str(path)).open("rb") as file,
    ):
        try:
            text = io.TextIOWrapper(file, "utf-8-sig").read(max_characters and max_characters + 1)
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    if max_characters and len(text) > max_characters:
        raise InputError(f"{path} is larger than {max_characters:,} characters, which no such file is")
    return text


def parse_json(path: Address) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def read_json(path: Address) -> dict[str, Any]:
    if not isinstance(document := parse_json(path), dict):
        raise InputError(f"{path} should hold a JSON object")
    return document


def read_shard(address: Address, columns: list[str] | None = None) -> pa.Table | None:
    """A Parquet file of the cache. A damaged one is deleted, so that its content is worked out again."""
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
    """Refuse something stored in a format that this release does not know, which it could only misread."""
    if found != known:
        raise InputError(f"{what} has format {found!r}, and this unskew reads format {known}; upgrade unskew")
