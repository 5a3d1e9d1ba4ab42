"""Where unskew keeps things."""

import os
from dataclasses import dataclass
from pathlib import Path

from unskew.errors import InputError
from unskew.files import expand_home

CACHE_FORMAT = 1


def local_path(text: str | Path, what: str) -> Path:
    if "://" in str(text):
        raise InputError(f"{what} must be a local path, not a URL")
    return expand_home(text).absolute()


@dataclass(frozen=True)
class Home:
    root: Path
    data: Path
    """Holds the user's copies of named data sets."""

    @classmethod
    def find(cls, home: str | Path | None = None, data_dir: str | Path | None = None) -> "Home":
        root = local_path(home or os.environ.get("UNSKEW_HOME") or "~/.unskew", "UNSKEW_HOME")
        if root.is_file():
            raise InputError(f"UNSKEW_HOME must be a folder, and {root} is a file")
        return cls(root, local_path(data_dir or os.environ.get("UNSKEW_DATA") or root / "data", "UNSKEW_DATA"))

    @property
    def cache(self) -> Path:
        """Everything below can be deleted at any time between jobs."""
        return self.root / "cache" / f"v{CACHE_FORMAT}"

    @property
    def downloads(self) -> Path:
        """Not in the cache, since a URL can die."""
        return self.root / "downloads"

    @property
    def runs(self) -> Path:
        return self.root / "runs"
