"""`embeddings:` models, whose embeddings were made elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from unskew.compute import Block, Embeddings, Needs, gathered
from unskew.data.http_download import is_url, public_name
from unskew.data.spelling import tidy
from unskew.errors import InputError, first_line
from unskew.models.model import Base
from unskew.models.patches.kinds import Patch, apply_output_patches
from unskew.models.search_model import SearchModel
from unskew.storage.hashing import signature

IMAGES_FILE = "images.parquet"
TEXTS_FILE = "texts.parquet"
ROWS_AT_ONCE = 4096
MOST_HELD_BYTES = 1 << 28
"""A larger file's embeddings are read again for each use."""


class StoredEmbeddings(SearchModel):
    """Encodes a text by looking it up, and an image by looking up its id."""

    def __init__(self, base: Base, patches: Sequence[Patch] = ()) -> None:
        super().__init__(patches)
        images = base.weights.root / IMAGES_FILE
        texts = base.weights.root / TEXTS_FILE
        self._images = _open_table(images, "id", signature(images) if IMAGES_FILE in base.weights.names else None)
        self._texts = _open_table(texts, "text", signature(texts) if TEXTS_FILE in base.weights.names else None)
        if IMAGES_FILE in base.weights.names and not self._images.width:
            raise InputError(f"{images} has no rows")
        if self._images.width and self._texts.width not in (0, self._images.width):
            raise InputError(f"{base.weights}: images have {self._images.width} dimensions, texts {self._texts.width}")

    def absent(self, needs: Needs) -> dict[str, str]:
        """Says, by path, which images have no embedding. A text without one is an error, as is an unusable one."""
        self._texts.usable_rows(needs.texts)
        paths = {image.id: image.path for image in needs.images}
        if ambiguous := [image.id for image in needs.images if paths[image.id] != image.path]:
            raise InputError(f"two images have the id {ambiguous[0]!r}, so {self._images.path} cannot tell them apart")
        self._images.usable_rows([name for name in paths if name in self._images])
        reason = f"no embedding in {self._images.path}"
        return {image.path: reason for image in needs.images if image.id not in self._images}

    @property
    def texts(self) -> set[str]:
        return self._texts.names

    def holds(self, texts: Sequence[str]) -> bool:
        return all(text in self._texts for text in texts)

    def embed_queries(self, texts: list[str]) -> Embeddings:
        return apply_output_patches(self.patches, self._texts.find(texts), texts)

    def encode_image(self, images: str | Iterable[str]) -> Embeddings:
        """`images` are ids."""
        ids = [images] if isinstance(images, str) else list(images)
        return apply_output_patches(self.patches, self._images.find(ids))

    def image_blocks(self, ids: Sequence[str]) -> Iterator[Block]:
        for positions, vectors in self._images.blocks(ids):
            yield positions, apply_output_patches(self.patches, vectors)


@lru_cache(maxsize=4)
def _open_table(path: Path, key: str, content: str | None) -> "_Table":
    """Keeps two models' files, a baseline's and the one being compared with it, until their `content` changes.

    A file that is missing has no content, and no rows.
    """
    return _Table(path, key, exists=content is not None)


def _as_data_spells(name: str) -> str:
    """Spells an id as the reader of the data does."""
    return public_name(name) if is_url(name) else tidy(name).replace("\\", "/")


class _Batch(NamedTuple):
    first_row: int
    vectors: Embeddings
    """They are as the file has them, and so need not be of unit length."""


class _Table:
    """One Parquet file of embeddings, whose rows are named by the column `key`."""

    def __init__(self, path: Path, key: str, *, exists: bool) -> None:
        self.path = path
        self.width = 0
        self._key = key
        names = self._read_names() if exists else []
        self._row_by_name: dict[str, int] = {}
        for row in reversed(range(len(names))):  # a name that is repeated keeps its first row
            self._row_by_name[names[row]] = row
        self._row_by_spelling: dict[str, int] = {}
        for name, row in self._row_by_name.items():
            if (spelling := _as_data_spells(name)) != name:
                self._row_by_spelling[spelling] = row
        self._norms = np.empty(len(names), np.float32)
        self._held: list[_Batch] = []
        if names:
            self._scan(names)

    @property
    def names(self) -> set[str]:
        return set(self._row_by_name)

    def __contains__(self, name: str) -> bool:
        return self._row(name) is not None

    def usable_rows(self, names: Sequence[str]) -> NDArray[np.intp]:
        """Gives each name's row. It refuses a name that has none, or whose embedding has no direction."""
        found = list(map(self._row, names))
        if missing := [name for name, row in zip(names, found, strict=True) if row is None]:
            raise InputError(f"{self.path} lacks {len(missing)} of the {self._key}s needed, such as {missing[0]!r}")
        rows = np.array(found, np.intp)
        norms = self._norms[rows]
        broken = np.flatnonzero(~np.isfinite(norms) | (norms == 0))
        if len(broken):
            raise InputError(f"{self.path}: the embedding of {names[broken[0]]!r} is zero or not a number")
        return rows

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        """Gives the unit embeddings in the file's order, so that it is read at most once."""
        if not names:
            return
        rows = self.usable_rows(names)
        order = np.argsort(rows)
        sorted_rows = rows[order]
        for first_row, vectors in self._held or self._read_batches():
            start, stop = np.searchsorted(sorted_rows, [first_row, first_row + len(vectors)])
            if start < stop:
                wanted = sorted_rows[start:stop]
                yield order[start:stop], vectors[wanted - first_row] / self._norms[wanted, None]

    def find(self, names: Sequence[str]) -> Embeddings:
        return gathered(self.blocks(names), len(names)).reshape(len(names), self.width)

    def _row(self, name: str) -> int | None:
        """A name is tried as it is given, and then as the data would spell it."""
        row = self._row_by_name.get(name, self._row_by_spelling.get(name))
        if row is not None:
            return row
        spelling = _as_data_spells(name)
        return self._row_by_name.get(spelling, self._row_by_spelling.get(spelling))

    def _read_names(self) -> list[str]:
        with self._opened() as file:
            if missing := {self._key, "embedding"} - set(file.schema_arrow.names):
                raise InputError(f"{self.path} has no column {min(missing)!r}; it needs {self._key!r} and 'embedding'")
            names: list[str] = file.read([self._key])[self._key].cast(pa.string()).fill_null("").to_pylist()
        return names

    def _scan(self, names: Sequence[str]) -> None:
        """Reads the file once, to take the norms, to check that repeated names agree, and to hold it if it is small."""
        first_rows = np.array([self._row_by_name[name] for name in names])
        is_repeated = np.bincount(first_rows)[first_rows] > 1
        first_vectors: dict[str, Embeddings] = {}
        for batch in self._read_batches():
            rows = slice(batch.first_row, batch.first_row + len(batch.vectors))
            self._norms[rows] = np.linalg.norm(batch.vectors, axis=1)
            for offset in np.flatnonzero(is_repeated[rows]):
                name = names[batch.first_row + int(offset)]
                if name not in first_vectors:
                    first_vectors[name] = batch.vectors[offset].copy()
                elif not np.allclose(first_vectors[name], batch.vectors[offset], rtol=1e-3, atol=1e-4):
                    raise InputError(f"{self.path}: {name!r} has two different embeddings")
            if batch.vectors.itemsize * self.width * len(names) <= MOST_HELD_BYTES:
                self._held.append(batch)

    def _read_batches(self) -> Iterator[_Batch]:
        first_row = 0
        with self._opened() as file:
            for batch in file.iter_batches(ROWS_AT_ONCE, columns=["embedding"], use_threads=False):
                column = batch[0].cast(pa.large_list(pa.float32()))
                self._require_one_width(column.value_lengths().unique().to_pylist())
                vectors = column.flatten().to_numpy(zero_copy_only=False).reshape(len(batch), self.width)
                yield _Batch(first_row, vectors)
                first_row += len(batch)

    def _require_one_width(self, lengths: list[int]) -> None:
        """The first batch sets the width."""
        widths = list(dict.fromkeys([self.width, *lengths])) if self.width else lengths
        if len(widths) != 1 or not widths[0]:
            raise InputError(
                f"{self.path}: every row needs an embedding of one length, and the lengths are {widths[:5]}"
            )
        self.width = widths[0]

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"cannot read {self.path}: {first_line(error)}") from None
