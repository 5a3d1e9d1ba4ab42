"""An image's bytes, by its path: a whole file, or `bytes=START+SIZE@FILE` for one that lies inside another.

Such a path is text and no `Place`, since it is a table's cell and may not name a whole file.
"""

import re

from unskew.data.images.decoder import MAX_BYTES, TOO_MANY_BYTES, BadImageError
from unskew.storage.paths import Address, Place, storage_errors

_BYTE_RANGE = re.compile(r"bytes=(?P<start>[0-9]+)\+(?P<size>[0-9]+)@(?P<file>.+)", re.DOTALL)


def path_inside(file: Address, start: int, size: int) -> str:
    """Gives the path of an image that is stored as a range of bytes in `file`."""
    return f"bytes={start}+{size}@{file}"


def file_of(path: str) -> str:
    """Gives the file that holds the image."""
    byte_range = _BYTE_RANGE.fullmatch(path)
    return byte_range["file"] if byte_range else path


def read_image(path: str) -> bytes:
    """An image past the byte limit raises BadImageError, unread. A file that cannot be read raises InputError."""
    with storage_errors(path), Place(file_of(path)).open() as file:
        if byte_range := _BYTE_RANGE.fullmatch(path):
            start, size = int(byte_range["start"]), int(byte_range["size"])
        else:
            start, size = 0, file.size()
        if size > MAX_BYTES:
            raise BadImageError(TOO_MANY_BYTES)
        return bytes(file.read_at(size, start)) if size else b""
