"""All the images that a search ranks: a whole index, or the rows of a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unskew.compute import Collection, ImageFile
from unskew.data.index.ids import without_leading_dot
from unskew.data.index.opening import open_index
from unskew.data.index.order import shuffled_keys
from unskew.data.items import ImageSet
from unskew.data.seen import Exposure, name_key
from unskew.errors import InputError
from unskew.storage.hashing import digest, digest_of
from unskew.storage.paths import Place

Rows = NDArray[np.intp]


def rows_among(known: pa.Array, ids: Sequence[str | None]) -> Rows:
    """Gives each id's place among the `known` ones, or -1. A leading `./` makes no difference."""
    wanted = without_leading_dot(pa.array(ids, pa.string()))
    return np.asarray(pc.index_in(wanted, value_set=without_leading_dot(known)).fill_null(-1), np.intp)


@dataclass(frozen=True)
class SearchPool:
    """An index may hold millions of images, so nothing here is worked out for each of them in Python."""

    name: str
    collection: Collection
    images: ImageSet | None = None
    """The rows of the data, unless the pool is a whole index."""
    folder: str | None = None
    """Where the ids of an index start, if the user has said."""

    @classmethod
    def of_index(cls, ref: str, folder: str | None, *, is_shared: bool = False) -> "SearchPool":
        """If it `is_shared`, every model reads its vectors from there, whatever index that model has."""
        index = open_index(ref)
        tie_order = shuffled_keys(index.ids, 0)
        return cls(ref, Collection(index.ids, index.key, tie_order, index=ref if is_shared else None), folder=folder)

    @classmethod
    def of_images(cls, images: ImageSet) -> "SearchPool":
        """Ties fall in the order of the set, as they do in any ranking of it."""
        ids = images.rows["id"].combine_chunks()
        if len(ids.unique()) < len(ids):
            repeated = next(count["values"] for count in ids.value_counts().to_pylist() if count["counts"] > 1)
            raise InputError(f"{images.data}: two images have the id {repeated!r}, so labels cannot tell them apart")
        key = digest_of(images.column("id"), images.column("hash"))
        collection = Collection(ids, key, tie_order=np.arange(len(ids), dtype=np.uint64), files=images.files)
        return cls(images.data, collection, images)

    def part(self, name: str, rows: Rows) -> "SearchPool":
        """Gives these distinct, rising rows of a whole index as a pool."""
        whole = self.collection
        if len(rows) == len(self):
            return replace(self, name=name)
        key = digest_of(whole.key, digest(rows.tobytes()))
        return replace(self, name=name, collection=Collection(whole.ids.take(rows), key, whole.tie_order[rows]))

    def __len__(self) -> int:
        return len(self.collection.ids)

    def __str__(self) -> str:
        return self.name

    @property
    def split(self) -> str:
        return "confirm" if self.images is None else self.images.split

    def ids(self, rows: Rows) -> list[str]:
        return list(self.collection.ids.take(rows).to_pylist())

    def rows_of(self, ids: Sequence[str]) -> Rows:
        """Gives each id's row, or -1."""
        return rows_among(self.collection.ids, ids)

    def in_random_order(self, seed: int) -> Rows:
        """An image's place depends on its id and the seed alone. So a sample stays one as the pool grows."""
        keys = (
            self.collection.tie_order if seed == 0 and self.images is None else shuffled_keys(self.collection.ids, seed)
        )
        return np.argsort(keys)

    def files(self, rows: Rows) -> list[ImageFile]:
        """The images of an index have no hash, and have a path only if their folder is known or their id is one."""
        if self.images is not None:
            return [self.images.files[row] for row in rows]
        return [ImageFile(name, self._path_of(name), name_key(name)) for name in self.ids(rows)]

    def image_set(self, rows: Rows, split: str, groups: Mapping[str, Sequence[str | None]]) -> ImageSet:
        """Gives some rows as a set that a result can count. `groups` has their labels, by attribute."""
        files = self.files(rows)
        ids = pa.array([file.id for file in files], pa.string())
        hashes = pa.array([file.hash for file in files], pa.string())
        nulls = pa.nulls(len(rows), pa.string())
        columns = {"id": ids, "hash": hashes, "cluster": hashes, "path": nulls, "captions": nulls, "problem": nulls}
        columns |= {f"@{attribute}": pa.array(cells, pa.string()) for attribute, cells in groups.items()}
        left_out = self.images.left_out if self.images is not None else {}
        return ImageSet(self.name, split, pa.table(columns), tuple(groups), left_out, optional=tuple(groups))

    def clusters(self, rows: Rows) -> Rows:
        """Gives each image the first row of its cluster, as the data states it."""
        return rows if self.images is None else self._first_rows[self.images.given_clusters[rows]]

    def seen_by(self, exposure: Exposure, rows: Rows) -> NDArray[np.bool_]:
        """Marks the images that a model was fitted on. The rows of a data set come without those already."""
        if self.images is not None or not exposure.images:
            return np.zeros(len(rows), bool)
        return np.array([exposure.holds(name_key(name), name) for name in self.ids(rows)], bool)

    @cached_property
    def _first_rows(self) -> Rows:
        assert self.images is not None
        return np.unique(self.images.given_clusters, return_index=True)[1]

    def _path_of(self, name: str) -> str:
        if Place(name).is_absolute:
            return name
        return str(Place(self.folder) / name) if self.folder and "://" not in name else ""
