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
from unskew.storage import paths as storage
from unskew.storage.places import Place, S3Path


def digest(content: bytes | memoryview) -> str:
    """128 bits of SHA-256. Model folders and data splits depend on it, so it never changes."""
    return hashlib.sha256(content).hexdigest()[:32]


def digest_of(*values: Any) -> str:
    """The digest of JSON values, whatever the order of their keys."""
    return digest(json.dumps(values, sort_keys=True).encode())


def expand_home(path: str | Path) -> Path:
    """Unlike `Path.expanduser`, it leaves alone a name such as `~draft.csv`, which is no user's home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def place_of(given: str | Place, what: str) -> Place:
    if storage.is_remote(text := str(given)) and text.strip("/") != "s3:":
        return S3Path(storage.join(text, "."))
    if "://" in text:
        raise InputError(f"{what} must be a local path or an s3:// URI")
    return expand_home(text).absolute()


def signature(path: Path) -> str:
    """Stands for a file's content until the file is written again."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


@contextmanager
def atomic(target: Place) -> Iterator[Path]:
    """A path at which to make a file or folder. It replaces `target` only if the block finishes.

    S3 cannot replace a folder at once. There the JSON files at its top, which say what it holds, come last.
    """
    if isinstance(target, S3Path):
        with tempfile.TemporaryDirectory() as scratch:
            yield (draft := Path(scratch, "draft"))
            if draft.is_dir():
                storage.remove(str(target))
            _upload(draft, target)
        return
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


def _upload(draft: Path, target: S3Path) -> None:
    files = [file for file in (draft, *draft.rglob("*")) if file.is_file()]
    last = [file for file in files if file.parent == draft and file.suffix == ".json"]
    with ThreadPoolExecutor(8) as pool:
        for wave in (set(files) - set(last), last):
            list(pool.map(lambda file: storage.copy(str(file), str(target / str(file.relative_to(draft)))), wave))


def is_made(folder: Place) -> bool:
    return folder.is_dir() if isinstance(folder, Path) else (folder.parent / f"{folder.name}.whole").exists()


def made_once(folder: Place, make: Callable[[Path], object]) -> None:
    """For a folder whose name fixes its content. `make` fills an empty one."""
    from unskew.storage.locks import held

    if not is_made(folder):
        with held(folder.parent / f".{folder.name}.lock"):
            if not is_made(folder):
                with atomic(folder) as draft:
                    draft.mkdir()
                    make(draft)
                if isinstance(folder, S3Path):
                    storage.write(f"{folder}.whole", b"")


def copied_down(files: Mapping[str, storage.Entry], cache: Path) -> Path:
    """A folder in `cache` with each of these files under its name, as it was when it was listed."""

    def copy(draft: Path) -> None:
        for name, file in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            storage.copy(file.path, str(draft / name))
            if storage.find(file.path) != file:
                raise JobError(f"{file.path} has changed since the job began; run the job again")

    made_once(folder := cache / digest_of(sorted(files.items())), copy)
    return folder


@contextmanager
def on_disk(place: Place) -> Iterator[Path]:
    """A file or folder, for a library that reads only local ones."""
    if isinstance(place, Path):
        yield place
        return
    with tempfile.TemporaryDirectory() as scratch:
        local, found = Path(scratch, place.name), storage.find(str(place))
        for entry in storage.entries(str(place), deep=True) if found and found.is_folder else [found]:
            if entry and not entry.is_folder:
                (copy := Path(f"{local}{entry.path.removeprefix(str(place))}")).parent.mkdir(
                    parents=True, exist_ok=True
                )
                storage.copy(entry.path, str(copy))
        yield local


def write_json(target: Place, document: Any) -> None:
    with atomic(target) as draft:
        draft.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_text(path: str | Place, max_characters: int | None = None) -> str:
    with (
        storage.reading(path),
        storage.open_file(str(path)) if storage.is_remote(str(path)) else Path(str(path)).open("rb") as file,
    ):
        try:
            text = io.TextIOWrapper(file, "utf-8-sig").read(max_characters and max_characters + 1)
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    if max_characters and len(text) > max_characters:
        raise InputError(f"{path} is larger than {max_characters:,} characters, which no such file is")
    return text


def parse_json(path: str | Place) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def read_json(path: str | Place) -> dict[str, Any]:
    if not isinstance(document := parse_json(path), dict):
        raise InputError(f"{path} should hold a JSON object")
    return document


def read_shard(shard: Place, columns: list[str] | None = None) -> pa.Table | None:
    """A Parquet file of the cache. A damaged one is deleted, so that its content is worked out again."""
    try:
        source = shard if isinstance(shard, Path) else pa.BufferReader(storage.read(str(shard)))
    except InputError:
        return None
    try:
        with pq.ParquetFile(source, page_checksum_verification=True) as file:
            return file.read(columns, use_threads=False)
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
            raise  # the system failed, and the shard may be sound
        storage.remove(str(shard))
        return None


def require_format(found: Any, known: int, what: object) -> None:
    """Refuse something stored in a format that this release does not know, which it could only misread."""
    if found != known:
        raise InputError(f"{what} has format {found!r}, and this unskew reads format {known}; upgrade unskew")
