"""What an index needs of each kind of file that holds vectors."""

from collections.abc import Hashable, Iterator
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.storage.paths import Entry

NUMBERS_AT_ONCE = 1 << 21
MOST_ROWS_AT_ONCE = 8192

Rows = NDArray[np.intp]
RawVectors = NDArray[np.floating[Any]]
"""They are as the file has them: of any precision, and of any length."""


class VectorFile(Hashable, Protocol):
    """A file's header, as a value. Two are equal only while the file is unchanged."""

    @property
    def entry(self) -> Entry: ...

    @property
    def count(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def needs_id_list(self) -> bool:
        """Whether its ids must come from a list beside it."""

    @property
    def takes_id_list(self) -> bool:
        """Whether a list beside it gives its ids, if there is one."""

    def own_ids(self) -> pa.Array:
        """Reads the ids that go for its vectors when no list does, as text."""

    def read(self, rows: Rows) -> Iterator[RawVectors]:
        """Yields the vectors of ascending, distinct rows, in that order and a block at a time."""


class UnusableVectorError(Exception):
    """A file knows a vector only by its row. The index catches this, and names the id."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def rows_at_once(width: int) -> int:
    return min(MOST_ROWS_AT_ONCE, max(1, NUMBERS_AT_ONCE // width))


def rows_between(rows: Rows, start: int, stop: int) -> Rows:
    """Gives those of the ascending `rows` that lie in the range, counted from its start."""
    first, last = np.searchsorted(rows, [start, stop])
    return rows[first:last] - start
