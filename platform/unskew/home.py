"""Where unskew keeps things."""

import os
from dataclasses import dataclass
from pathlib import Path

from unskew.errors import InputError
from unskew.files import expand_home, place_of
from unskew.places import Place

CACHE_FORMAT = 1


def local_path(text: str | Path, what: str) -> Path:
    if "://" in str(text):
        raise InputError(f"{what} must be a local path, not a URL")
    return expand_home(text).absolute()


def node_cache() -> Path:
    """This machine's copies of what lies on S3."""
    return expand_home(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "unskew" / f"v{CACHE_FORMAT}"


@dataclass(frozen=True)
class Home:
    root: Place
    data: Place
    """Holds the user's copies of named data sets."""

    @classmethod
    def find(cls, home: str | Place | None = None, data_dir: str | Place | None = None) -> "Home":
        root = place_of(home or os.environ.get("UNSKEW_HOME") or "~/.unskew", "UNSKEW_HOME")
        if isinstance(root, Path) and root.is_file():
            raise InputError(f"UNSKEW_HOME must be a folder, and {root} is a file")
        return cls(root, place_of(data_dir or os.environ.get("UNSKEW_DATA") or root / "data", "UNSKEW_DATA"))

    @property
    def cache(self) -> Place:
        """Everything below can be deleted at any time between jobs."""
        return self.root / "cache" / f"v{CACHE_FORMAT}"

    @property
    def scratch(self) -> Path:
        """The part of the cache that must be on a disk."""
        return self.cache if isinstance(self.cache, Path) else node_cache()

    @property
    def downloads(self) -> Place:
        """Not in the cache, since a URL can die."""
        return self.root / "downloads"

    @property
    def runs(self) -> Place:
        return self.root / "runs"

    def database(self, variable: str, file: str) -> str:
        """The URI in an environment variable, or else that of an SQLite file in a local home."""
        if not (uri := os.environ.get(variable)) and not isinstance(self.root, Path):
            raise InputError(f"the home {self.root} is on S3, which cannot hold {file}; set {variable}")
        return uri or f"sqlite:///{self.root / file}"
