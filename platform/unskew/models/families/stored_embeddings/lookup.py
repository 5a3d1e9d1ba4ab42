"""`embeddings:` models, whose embeddings were made elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from unskew.compute import Block, Embeddings, Needs, gathered
from unskew.data.spelling import tidy
from unskew.data.web import is_url, public_name
from unskew.errors import InputError, first_line
from unskew.models.model import Base
from unskew.models.patches.kinds import Patch, finished
from unskew.storage.files import signature

ROWS_AT_ONCE = 4096
MOST_HELD_BYTES = 1 << 28
"""A larger file's embeddings are read again for each use."""


class StoredEmbeddings:
    """Encodes by looking things up."""

    def __init__(self, base: Base, patches: Sequence[Patch] = ()) -> None:
        images, texts = base.weights.paths
        self._images, self._texts = _open(images, "id", signature(images)), _open(texts, "text", signature(texts))
        self._patches = patches
        if self._images.width != self._texts.width:
            raise InputError(f"{base.weights}: images have {self._images.width} dimensions, texts {self._texts.width}")

    def absent(self, needs: Needs) -> dict[str, str]:
        """By path, the images that have no embedding. A text without one is an error."""
        self._texts.rows(needs.texts)
        paths = {image.id: image.path for image in needs.images}
        if twice := [image.id for image in needs.images if paths[image.id] != image.path]:
            raise InputError(f"two images have the id {twice[0]!r}, so {self._images.path} cannot tell them apart")
        self._images.rows([name for name in paths if name in self._images])
        reason = f"no embedding in {self._images.path}"
        return {image.path: reason for image in needs.images if image.id not in self._images}

    @property
    def texts(self) -> set[str]:
        return self._texts.names

    def holds(self, texts: Sequence[str]) -> bool:
        return all(text in self._texts for text in texts)

    def encode_text(self, texts: str | Iterable[str]) -> Embeddings:
        items = [texts] if isinstance(texts, str) else list(texts)
        return finished(self._patches, self._texts.find(items), items)

    def encode_image(self, images: str | Iterable[str]) -> Embeddings:
        """By id."""
        return finished(self._patches, self._images.find([images] if isinstance(images, str) else list(images)))

    def image_blocks(self, ids: Sequence[str]) -> Iterator[Block]:
        return ((places, finished(self._patches, vectors)) for places, vectors in self._images.blocks(ids))


@lru_cache(maxsize=4)
def _open(path: Path, key: str, content: str) -> "_Lookup":
    """Keeps two models' files, a baseline's and the one being compared with it, until their `content` changes."""
    return _Lookup(path, key)


def _plain(name: str) -> str:
    """As the data's reader spells an id."""
    return public_name(name) if is_url(name) else tidy(name).replace("\\", "/")


class _Lookup:
    def __init__(self, path: Path, key: str) -> None:
        self.path, self._key = path, key
        self._held: list[tuple[int, Embeddings]] = []
        with self._opened() as file:
            if missing := {key, "embedding"} - set(file.schema_arrow.names):
                raise InputError(f"{path} has no column {min(missing)!r}; it needs {key!r} and 'embedding'")
            names = file.read([key])[key].cast(pa.string()).fill_null("").to_pylist()
        if not names:
            raise InputError(f"{path} has no rows")
        self._exact = {name: row for row, name in reversed(list(enumerate(names)))}
        self._tidied = {plain: row for name, row in self._exact.items() if (plain := _plain(name)) != name}
        firsts = np.array([self._exact[name] for name in names])
        repeated, met = np.bincount(firsts)[firsts] > 1, dict[int, Embeddings]()
        self.width, self._norms, held = 0, np.empty(len(names), np.float32), []
        for start, vectors in self._read():
            self._norms[start : start + len(vectors)] = np.linalg.norm(vectors, axis=1)
            for row in start + np.flatnonzero(repeated[start : start + len(vectors)]):
                own = vectors[row - start].copy()
                if (first := met.setdefault(firsts[row], own)) is not own and not np.allclose(first, own, 1e-3, 1e-4):
                    raise InputError(f"{path}: {names[row]!r} has two different embeddings")
            if 4 * self.width * len(names) <= MOST_HELD_BYTES:
                held.append((start, vectors))
        self._held = held

    @property
    def names(self) -> set[str]:
        return set(self._exact)

    def __contains__(self, name: str) -> bool:
        return self._row(name) is not None

    def rows(self, names: Sequence[str]) -> NDArray[np.intp]:
        """Of embeddings that are there, and can be used."""
        found = list(map(self._row, names))
        if missing := [name for name, row in zip(names, found, strict=True) if row is None]:
            raise InputError(f"{self.path} lacks {len(missing)} of the {self._key}s needed, such as {missing[0]!r}")
        norms = self._norms[rows := np.array(found, np.intp)]
        if len(broken := np.flatnonzero(~np.isfinite(norms) | (norms == 0))):
            raise InputError(f"{self.path}: the embedding of {names[broken[0]]!r} is zero or not a number")
        return rows

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        order = np.argsort(rows := self.rows(names))
        rows = rows[order]
        for start, vectors in self._held or self._read():
            if len(own := rows[part := slice(*np.searchsorted(rows, [start, start + len(vectors)]))]):
                yield order[part], vectors[own - start] / self._norms[own, None]

    def find(self, names: Sequence[str]) -> Embeddings:
        return gathered(self.blocks(names), len(names)).reshape(len(names), self.width)

    def _row(self, name: str) -> int | None:
        if name in self._exact or name in self._tidied:
            return self._exact.get(name, self._tidied.get(name))
        return self._exact.get(plain := _plain(name), self._tidied.get(plain))

    def _read(self) -> Iterator[tuple[int, Embeddings]]:
        """The embeddings as they are stored, a few at a time, each after the number of its first row."""
        start = 0
        with self._opened() as file:
            for batch in file.iter_batches(ROWS_AT_ONCE, columns=["embedding"], use_threads=False):
                column = batch[0].cast(pa.large_list(pa.float32()))
                widths = list(dict.fromkeys([self.width] * bool(start) + column.value_lengths().unique().to_pylist()))
                if len(widths) != 1 or not widths[0]:
                    raise InputError(
                        f"{self.path}: every row needs an embedding of one length, and the lengths are {widths[:5]}"
                    )
                self.width = widths[0]
                yield start, column.flatten().to_numpy(zero_copy_only=False).reshape(len(batch), self.width)
                start += len(batch)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"cannot read {self.path}: {first_line(error)}") from None
