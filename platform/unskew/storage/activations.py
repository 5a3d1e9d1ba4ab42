"""The files that hold what a tower's frozen first blocks gave, so that later steps, fits and jobs need not run them."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from unskew.storage.hashing import digest_of
from unskew.storage.home import Home
from unskew.storage.writing import atomic

PART = "activations"
"""Their folder at the top of the cache."""
MOST_BYTES = 8 << 30
TRIMS_PER_FILL = 32
"""A process looks for files to drop each time that it has written this fraction of the limit."""

_written_since_trim: dict[Path, int] = {}


@dataclass(frozen=True)
class ActivationFiles:
    """One tower's files: in the home's cache, or on each machine if that is on S3.

    The least recently used are dropped first. They only save time, so one that cannot be read or written is no error.
    """

    home: Home
    owner: str
    """The hash of the base's tower, with the precision and the code that run it."""

    def read(self, key: str) -> bytes | None:
        file = self._file(key)
        try:
            content = file.read_bytes()
            os.utime(file)
        except OSError:
            return None
        return content

    def write(self, key: str, content: bytes) -> None:
        file = self._file(key)
        folder = file.parent
        with suppress(OSError):
            with atomic(file) as draft:
                draft.write_bytes(content)
            written = _written_since_trim.get(folder, MOST_BYTES) + len(content)
            if written >= MOST_BYTES // TRIMS_PER_FILL:
                _trim(folder)
                written = 0
            _written_since_trim[folder] = written

    def _file(self, key: str) -> Path:
        return self.home.scratch / PART / f"{digest_of(self.owner, key)}.safetensors"


def _trim(folder: Path) -> None:
    """Keeps the files within MOST_BYTES, and within half of the room that the disk would have without them."""
    statuses = {}
    for file in folder.iterdir():
        with suppress(FileNotFoundError):  # another process has dropped it
            statuses[file] = file.stat()
    held = sum(status.st_size for status in statuses.values())
    limit = min(MOST_BYTES, (held + shutil.disk_usage(folder).free) // 2)
    for file in sorted(statuses, key=lambda file: statuses[file].st_mtime):
        if held <= limit:
            break
        file.unlink(missing_ok=True)
        held -= statuses[file].st_size
