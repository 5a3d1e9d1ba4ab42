"""Where unskew keeps things."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unskew.errors import InputError, StorageError, cause_of
from unskew.storage.moving import former_roots, relocated, settle, sqlite_uri
from unskew.storage.paths import Address, Place, expand_home, place_of

CACHE_FORMAT = 1


def local_path(text: str | Path, what: str) -> Path:
    """Makes a typed path absolute, and refuses one that is not on a disk. `what` names it in an error."""
    if "://" in str(text):
        raise InputError(f"{what} must be a local path, not a URL")
    return expand_home(text).absolute()


def node_cache() -> Path:
    """The folder for this machine's copies of what lies on S3."""
    return expand_home(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "unskew" / f"v{CACHE_FORMAT}"


@dataclass(frozen=True)
class Home:
    """The folder, on a disk or on S3, that holds the cache, the runs and by default the databases."""

    root: Place
    data: Place
    """Holds the user's copies of named data sets."""

    @classmethod
    def find(cls, home: Address | None = None, data_dir: Address | None = None) -> "Home":
        """Opens a home. What is left out comes from UNSKEW_HOME and UNSKEW_DATA, or else is in `~/.unskew`."""
        root = place_of(home or os.environ.get("UNSKEW_HOME") or "~/.unskew", "UNSKEW_HOME")
        if not root.is_remote and root.is_file():
            raise InputError(f"UNSKEW_HOME must be a folder, and {root} is a file")
        data = place_of(data_dir or os.environ.get("UNSKEW_DATA") or root / "data", "UNSKEW_DATA")
        found = cls(root, data)
        with suppress(StorageError):  # a command that needs the databases reports it, and the others still work
            found.settle()
        return found

    def settle(self) -> None:
        """Makes the databases of a home that was moved or copied point into it."""
        if not self.root.is_remote:
            with self._reading_databases():
                settle(self.root.local)

    def relocated(self, stored: Any) -> Any:
        """A stored JSON value, with its paths into the home's former folders leading into this one."""
        if self.root.is_remote:
            return stored
        with self._reading_databases():
            formers = former_roots(self.root.local)
        return relocated(stored, formers, self.root.local)

    @contextmanager
    def _reading_databases(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"cannot open MLflow's database in {self.root} ({cause_of(error)})") from None

    @property
    def cache(self) -> Place:
        """Everything below can be deleted at any time between jobs."""
        return self.root / "cache" / f"v{CACHE_FORMAT}"

    @property
    def scratch(self) -> Path:
        """The part of the cache that must be on a disk."""
        return node_cache() if self.cache.is_remote else self.cache.local

    @property
    def downloads(self) -> Place:
        """Downloaded files lie outside the cache, since a URL can die."""
        return self.root / "downloads"

    @property
    def runs(self) -> Place:
        return self.root / "runs"

    def database(self, variable: str, file: str) -> str:
        """The URI in an environment variable, or else that of an SQLite file in a local home."""
        if uri := os.environ.get(variable):
            return uri
        if self.root.is_remote:
            raise InputError(f"the home {self.root} is on S3, which cannot hold {file}; set {variable}")
        return sqlite_uri(self.root.local / file)
