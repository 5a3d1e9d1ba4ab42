"""Places that unskew writes to: a local path, or an S3 path with the few methods of one that are needed."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from unskew.storage import paths as storage


@dataclass(frozen=True, order=True)
class S3Path:
    """It is no `os.PathLike`, so that code which needs a disk fails and does not write to a folder named `s3:`."""

    uri: str

    def __truediv__(self, name: str) -> "S3Path":
        return S3Path(storage.join(self.uri, name))

    def __str__(self) -> str:
        return self.uri

    @property
    def parent(self) -> "S3Path":
        return S3Path(storage.parent(self.uri))

    @property
    def name(self) -> str:
        return PurePosixPath(self.uri).name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.uri).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.uri).suffix

    def with_suffix(self, suffix: str) -> "S3Path":
        return self.parent / (self.stem + suffix)

    def exists(self) -> bool:
        return storage.find(self.uri) is not None

    def is_dir(self) -> bool:
        return bool((entry := storage.find(self.uri)) and entry.is_folder)

    def is_file(self) -> bool:
        return bool((entry := storage.find(self.uri)) and not entry.is_folder)

    def glob(self, name: str) -> list["S3Path"]:
        return [S3Path(own.path) for own in storage.entries(self.uri, missing_ok=True) if fnmatchcase(own.name, name)]

    def rglob(self, name: str) -> list["S3Path"]:
        found = storage.entries(self.uri, deep=True, missing_ok=True)
        return [S3Path(own.path) for own in found if fnmatchcase(own.name, name)]


Place = Path | S3Path
