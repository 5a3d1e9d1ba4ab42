"""Permissions that follow the user's umask, whichever library wrote a file."""

import stat
import uuid
from pathlib import Path


def follow_umask(folder: Path) -> None:
    """Gives a folder, and all in it, the permissions of anything newly made beside it.

    safetensors writes through a temporary file, which only its owner may read, and a copy may keep its source's mode.
    """
    folder_mode, file_mode = _usual_modes(folder.parent)
    for path in (folder, *folder.rglob("*")):
        mode = path.lstat().st_mode
        wanted = folder_mode if stat.S_ISDIR(mode) else file_mode
        if not stat.S_ISLNK(mode) and stat.S_IMODE(mode) != wanted:
            path.chmod(wanted)


def _usual_modes(parent: Path) -> tuple[int, int]:
    """It makes a folder and a file to find out, since reading the umask means setting it for every thread."""
    folder = parent / f".{uuid.uuid4().hex}.partial"
    file = folder / "file"
    folder.mkdir()
    try:
        file.touch()
        return stat.S_IMODE(folder.stat().st_mode), stat.S_IMODE(file.stat().st_mode)
    finally:
        file.unlink(missing_ok=True)
        folder.rmdir()
