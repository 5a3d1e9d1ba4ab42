"""An open index, whose ids are in memory and whose vectors are read when they are asked for."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unskew.compute import Block, Embeddings, gathered
from unskew.data.index.ids import as_data_spells, without_leading_dot
from unskew.data.index.vector_file import RawVectors, Rows, UnusableVectorError, VectorFile, rows_between
from unskew.errors import InputError


class Index:
    """Image vectors and their ids. Rows are numbered through all its files, in order.

    `key` changes whenever one of the files does. `ids` are spelt as the readers of data spell an image's id.
    """

    def __init__(self, ref: str, key: str, ids: pa.Array, files: Sequence[VectorFile]) -> None:
        self.ref = ref
        self.key = key
        self.ids = ids
        self.width = files[0].width
        self._files = files
        self._names = without_leading_dot(ids)
        self._refuse_repeats()

    def __len__(self) -> int:
        return len(self.ids)

    def rows_of(self, ids: Sequence[str] | pa.Array) -> Rows:
        """Gives each id's row, or -1. An id is tried as it is given, and then as the data would spell it."""
        given = ids if isinstance(ids, pa.Array | pa.ChunkedArray) else pa.array(ids, pa.string())
        names = pa.chunked_array(given.cast(pa.string())).combine_chunks().fill_null("")
        rows = self._find(names)
        absent = np.flatnonzero(rows < 0)
        if len(absent):
            rows[absent] = self._find(as_data_spells(names.take(absent)))
        return rows

    def blocks(self, rows: Rows | None = None) -> Iterator[Block]:
        """Yields unit vectors in the files' order, with their positions among `rows`, or else with their rows."""
        if rows is None:
            yield from self._read(np.arange(len(self)))
            return
        rows = np.asarray(rows, np.intp)
        order = np.argsort(rows, kind="stable")
        ascending = rows[order]
        if len(rows) and (ascending[0] < 0 or ascending[-1] >= len(self)):
            raise IndexError(f"{self.ref} has rows 0 to {len(self) - 1}, and not {ascending[0]} to {ascending[-1]}")
        is_first = np.diff(ascending, prepend=-1) > 0
        for distinct, vectors in self._read(ascending[is_first]):
            start, stop = np.searchsorted(ascending, [distinct[0], distinct[-1] + 1])
            if stop - start == len(distinct):
                yield order[start:stop], vectors
            else:
                yield order[start:stop], vectors[np.searchsorted(distinct, ascending[start:stop])]

    def vectors(self, rows: Rows) -> Embeddings:
        return gathered(self.blocks(rows), len(rows)).reshape(len(rows), self.width)

    def _find(self, names: pa.Array) -> Rows:
        """The wanted names are hashed, and not the index's, since they are usually far fewer."""
        wanted = without_leading_dot(names).dictionary_encode()
        name_by_row = pc.index_in(self._names, wanted.dictionary).fill_null(-1).to_numpy()
        matched = np.flatnonzero(name_by_row >= 0)
        row_by_name = np.full(len(wanted.dictionary), -1, np.intp)
        row_by_name[name_by_row[matched]] = matched
        rows: Rows = row_by_name[wanted.indices.to_numpy()]
        return rows

    def _read(self, rows: Rows) -> Iterator[Block]:
        """Yields ascending, distinct rows with their unit vectors."""
        start = 0
        for file in self._files:
            rows_in_file = rows_between(rows, start, start + file.count)
            try:
                for block_rows, vectors in _read_file(file, rows_in_file):
                    yield start + block_rows, vectors
            except UnusableVectorError as error:
                name = self.ids[start + error.row].as_py()
                raise InputError(
                    f"{file.entry.path}: the vector of {name!r} {error}; embed it again, or remove it"
                ) from None
            start += file.count

    def _refuse_repeats(self) -> None:
        repeats = len(self) - len(self._names.unique())
        if not repeats:
            return
        counted = self._names.value_counts()
        repeated = counted.filter(pc.greater(counted.field("counts"), 1))
        first = repeated[0].as_py()
        others = f", and {len(repeated) - 1:,} more are repeated" if len(repeated) > 1 else ""
        raise InputError(
            f"the index {self.ref} has the id {first['values']!r} {first['counts']} times{others}; "
            "keep one vector for each image"
        )


def _read_file(file: VectorFile, rows: Rows) -> Iterator[Block]:
    """A file that was written again since it was opened may no longer match the ids, and is refused."""
    if not len(rows):
        return
    _require_unchanged(file)
    done = 0
    for raw in file.read(rows):
        block_rows = rows[done : done + len(raw)]
        yield block_rows, _unit_vectors(raw, block_rows)
        done += len(raw)
    _require_unchanged(file)


def _require_unchanged(file: VectorFile) -> None:
    if file.entry.place.find() != file.entry:
        raise InputError(f"{file.entry.path} changed while it was in use; run the job again")


def _unit_vectors(raw: RawVectors, rows: Rows) -> Embeddings:
    """Each row's length is summed in one order wherever the row stands, so equal vectors stay equal."""
    with np.errstate(over="ignore", invalid="ignore"):
        vectors = np.require(raw, np.float32, ["C_CONTIGUOUS", "ALIGNED"])
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    unusable = np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))
    if len(unusable):
        problem = "is zero" if lengths[unusable[0]] == 0 else "holds NaN or infinity"
        raise UnusableVectorError(int(rows[unusable[0]]), problem)
    unit: Embeddings = vectors / lengths[:, None]
    return unit
