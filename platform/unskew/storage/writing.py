"""Writes that a kill cannot leave half done."""

import json
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unskew.storage.locks import held
from unskew.storage.paths import Address, Place
from unskew.storage.permissions import follow_umask

UPLOADS_AT_ONCE = 8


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
        if draft.is_dir():
            follow_umask(draft)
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
    if is_made(folder):
        return
    with held(_lock_of(folder)):
        if is_made(folder):
            return
        with atomic(folder) as draft:
            draft.mkdir()
            make(draft)
        if folder.is_remote:
            _marker_of(folder).write_bytes(b"")


def unmake(folder: Place) -> None:
    """Deletes what `made_once` made, while nobody makes it. A folder that is half deleted does not pass for whole."""
    if folder.is_remote:
        _marker_of(folder).remove()
        folder.remove()
    elif folder.is_dir():
        shutil.rmtree(folder.local.rename(folder.local.with_name(f".{uuid.uuid4().hex}.old")))
    _lock_of(folder).remove()


def _lock_of(folder: Place) -> Place:
    return folder.parent / f".{folder.name}.lock"


def _marker_of(folder: Place) -> Place:
    """A folder on S3 appears file by file, so an empty file beside it says that it is whole."""
    return Place(f"{folder}.whole")


def write_json(target: Address, document: Any) -> None:
    with atomic(target) as draft:
        draft.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")
