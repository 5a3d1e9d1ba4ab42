"""NumPy's .npy files, of vectors or of ids. The header is read first, so nothing is ever unpickled."""

import io
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from unskew.data.index.matrix import Matrix
from unskew.errors import InputError, first_line
from unskew.storage.paths import Entry, Place
from unskew.storage.reading import read_start

SUFFIX = ".npy"


class _Header(NamedTuple):
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]
    size: int

    @property
    def axes(self) -> tuple[int, ...]:
        """The shape without inner axes of length 1, which stacking a model's outputs leaves."""
        return self.shape[:1] + tuple(length for length in self.shape[1:] if length != 1)


def holds_vectors(path: Place) -> bool:
    """Tells a matrix from the ids or the labels that may lie beside it."""
    header = _read_header(path)
    return len(header.axes) > 1 and header.dtype.kind == "f"


def open_npy(entry: Entry) -> Matrix:
    header = _read_header(entry.place)
    _refuse_objects(entry.place, header, "save vectors of one width, as np.stack(vectors)")
    if len(header.axes) != 2 or not header.axes[1]:
        raise InputError(f"{entry.path} has the shape {header.shape}, and an index needs (images, dimensions)")
    if header.dtype.kind != "f":
        raise InputError(f"{entry.path} holds {header.dtype.name}; save the vectors as float16, float32 or float64")
    count, width = header.axes
    return Matrix(entry, count, width, header.dtype, header.size, header.by_column)


def read_npy_list(path: Place) -> NDArray[Any]:
    header = _read_header(path)
    _refuse_objects(path, header, "save the ids as np.array(ids, dtype=str), or as text with one on each line")
    if len(header.axes) != 1 or header.dtype.kind not in "USiuf":
        raise InputError(f"{path} should be a list of ids, and holds {header.dtype.name} in the shape {header.shape}")
    content = path.read_bytes()[header.size :]
    if len(content) < header.axes[0] * header.dtype.itemsize:
        raise InputError(f"{path} is truncated; copy it again")
    values = np.frombuffer(content, header.dtype, header.axes[0])
    return values.astype(header.dtype.newbyteorder("="), copy=False)


def _read_header(path: Place) -> _Header:
    start = io.BytesIO(read_start(path))
    try:
        is_first_version = npy_format.read_magic(start) == (1, 0)
        read_fields = npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
        shape, by_column, dtype = read_fields(start)
    except (ValueError, TokenError) as error:
        raise InputError(f"{path} is not a .npy file ({first_line(error)}); write it with numpy.save") from None
    return _Header(shape, by_column, dtype, start.tell())


def _refuse_objects(path: Place, header: _Header, advice: str) -> None:
    if header.dtype.hasobject:
        raise InputError(f"{path} holds pickled Python objects, which are never loaded, as they can run code; {advice}")
