"""An image's bytes, by its path: a whole file, or `bytes=START+SIZE@FILE` for one that lies inside another."""

import re

from unskew.data.images.decoder import MAX_BYTES, TOO_MANY_BYTES, BadImageError
from unskew.storage.paths import Place, storage_errors

_RANGE = re.compile(r"bytes=([0-9]+)\+([0-9]+)@(.+)", re.DOTALL)


def inside(file: str, start: int, size: int) -> str:
    return f"bytes={start}+{size}@{file}"


def file_of(path: str) -> str:
    return part[3] if (part := _RANGE.fullmatch(path)) else path


def read_picture(path: str) -> bytes:
    """Raises BadImageError, without reading, past the byte limit, and InputError if the file cannot be read."""
    part = _RANGE.fullmatch(path)
    with storage_errors(path), Place(file_of(path)).open() as file:
        start, size = (int(part[1]), int(part[2])) if part else (0, file.size())
        if size > MAX_BYTES:
            raise BadImageError(TOO_MANY_BYTES)
        return bytes(file.read_at(size, start)) if size else b""
