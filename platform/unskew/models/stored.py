"""`embeddings:` models, whose embeddings were made elsewhere."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from unskew.compute import Embeddings, Needs
from unskew.data.downloads import is_url, public_name
from unskew.data.tables import tidy
from unskew.errors import InputError, first_line
from unskew.files import signature
from unskew.models.model import Base
from unskew.models.patches import Patch, finished


class StoredEmbeddings:
    """Encodes by looking things up."""

    def __init__(self, base: Base, patches: Sequence[Patch] = ()) -> None:
        images, texts = base.weights.paths
        self._images, self._texts = _open(images, "id", signature(images)), _open(texts, "text", signature(texts))
        self._patches = patches
        if self._images.width != self._texts.width:
            raise InputError(f"{base.weights}: images have {self._images.width} dimensions, texts {self._texts.width}")

    def absent(self, needs: Needs) -> dict[str, str]:
        """By path, the pictures that have no embedding. A text without one is an error."""
        self._texts.find(needs.texts)
        paths = {image.id: image.path for image in needs.images}
        if twice := [image.id for image in needs.images if paths[image.id] != image.path]:
            raise InputError(f"two pictures have the id {twice[0]!r}, so {self._images.path} cannot tell them apart")
        self._images.find([name for name in paths if name in self._images])
        reason = f"no embedding in {self._images.path}"
        return {image.path: reason for image in needs.images if image.id not in self._images}

    def holds(self, texts: Sequence[str]) -> bool:
        return all(text in self._texts for text in texts)

    def encode_text(self, texts: str | Iterable[str]) -> Embeddings:
        items = [texts] if isinstance(texts, str) else list(texts)
        return finished(self._patches, self._texts.find(items), items)

    def encode_image(self, images: str | Iterable[str]) -> Embeddings:
        """By id."""
        return finished(self._patches, self._images.find([images] if isinstance(images, str) else list(images)))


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
        try:
            table = pq.ParquetFile(path).read()
            if missing := {key, "embedding"} - set(table.column_names):
                raise InputError(f"{path} has no column {min(missing)!r}; it needs {key!r} and 'embedding'")
            names = table[key].cast(pa.string()).fill_null("").to_pylist()
            column = table["embedding"].cast(pa.large_list(pa.float32())).combine_chunks()
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"cannot read {path}: {first_line(error)}") from None
        widths = column.value_lengths().unique().to_pylist()
        if len(widths) != 1 or not widths[0]:
            raise InputError(f"{path}: every row needs an embedding of one length, and the lengths are {widths[:5]}")
        self.width = widths[0]
        self._vectors = column.flatten().to_numpy(zero_copy_only=False).reshape(len(names), self.width)
        self._exact: dict[str, int] = {}
        for row, name in enumerate(names):
            first = self._exact.setdefault(name, row)
            if first != row and not np.allclose(self._vectors[first], self._vectors[row], rtol=1e-3, atol=1e-4):
                raise InputError(f"{path}: {name!r} has two different embeddings")
        self._tidied = {_plain(name): row for name, row in self._exact.items()}

    def __contains__(self, name: str) -> bool:
        return self._row(name) is not None

    def _row(self, name: str) -> int | None:
        return self._exact.get(name, self._tidied.get(name, self._tidied.get(_plain(name))))

    def find(self, names: Sequence[str]) -> Embeddings:
        if missing := [name for name in names if name not in self]:
            raise InputError(f"{self.path} lacks {len(missing)} of the {self._key}s needed, such as {missing[0]!r}")
        vectors = self._vectors[np.array([self._row(name) for name in names], np.intp)]
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        if len(broken := np.flatnonzero(~np.isfinite(norms) | (norms == 0))):
            raise InputError(f"{self.path}: the embedding of {names[broken[0]]!r} is zero or not a number")
        return np.asarray(vectors / norms, dtype=np.float32)
