"""Local copies of what lies on S3, for libraries that read only a disk."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from unskew.errors import JobError
from unskew.storage.hashing import digest_of
from unskew.storage.paths import Address, Entry, Place
from unskew.storage.writing import made_once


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
