"""Choosing the reader for a user's images: tables that list them, shards that hold them, or folders of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from unskew.data.formats import img2dataset, parquet, webdataset
from unskew.data.formats.folders import (
    images_among,
    list_images,
    visible_files,
    with_labels_from_names,
    with_split_folders,
)
from unskew.data.formats.image_rows import listing_of
from unskew.data.formats.patterns import Pattern, with_pattern
from unskew.data.formats.split_names import common_folder, splits_of_shards, with_named_splits
from unskew.data.formats.table_files import read_image_table
from unskew.data.formats.tables import Table
from unskew.data.formats.tables_in_folder import TablesInFolder, is_metadata
from unskew.data.labels.regrouping import Regrouping
from unskew.data.listing import Listing
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place


def shards_among(files: Sequence[Entry]) -> list[Entry]:
    """Gives the tar files, or else the Parquet files. Beside tars, Parquet files only repeat their labels."""
    tars = [file for file in files if file.path.lower().endswith(webdataset.SUFFIXES)]
    return tars or [file for file in files if file.place.suffix == parquet.SUFFIX]


def read_folder(root: Place, skip: tuple[str, ...] = ()) -> Listing:
    """Reads a named set that has its labels in the names of its folders or files. `skip` is as for `visible_files`."""
    images = images_among(visible_files(root, skip))
    return listing_of([with_labels_from_names(list_images(root, images))], classes=None, groups={})


@dataclass(frozen=True)
class Reader:
    """Reads a user's images. But for the cache, its fields are as `Data` describes them."""

    cache: Place
    columns: dict[str, str] = field(default_factory=dict)
    images: Place | None = None
    classes: Place | None = None
    pattern: Pattern | None = None
    groups: dict[str, Regrouping] = field(default_factory=dict)

    def read(self, ref: Place) -> Listing:
        """Reads a file, a folder or a glob."""
        matches = ref.expand()
        if len(matches) == 1 and matches[0].is_folder:
            root = matches[0].place
            return self._read_folder(root, visible_files(root))

        fetched = [shard for match in matches if (shard := img2dataset.shard_beside(match.place))]
        if not fetched:
            return self.read_files(matches)
        if all(shard.is_folder for shard in fetched):
            files = [file for shard in fetched for file in visible_files(shard.path)]
            listing = self._read_images(common_folder([match.place for match in matches]), [*files, *matches])
        else:
            listing = replace(self.read_files(fetched), other_files=[shard.path for shard in fetched])
        if absent := len(matches) - len(fetched):
            return listing.noting([f"{ref}: left out {absent} files that have no shard of images beside them."])
        return listing

    def read_files(self, files: Sequence[Entry]) -> Listing:
        """Reads tables or shards as one data set."""
        tables = []
        for file, split in zip(files, splits_of_shards([file.place for file in files]), strict=True):
            table = self._table(file)
            if self.pattern:
                table = with_pattern(table, self.pattern)
            tables.append(table.with_split([split] * len(table)) if split else table)
        return self._listing(with_named_splits(tables))

    def _read_folder(self, root: Place, files: Sequence[Entry]) -> Listing:
        """Subfolders are classes only if nothing else in the folder says what its images are."""
        images = images_among(files)
        shards = shards_among(files)
        if shards and len(images) <= len(shards) and not (images and any(map(is_metadata, shards))):
            return self.read_files(shards)
        if self.pattern:
            return self._read_images(root, files)
        search = TablesInFolder(root, files, images, self._table)
        if tables := search.find():
            return self._listing(with_named_splits(tables, root))
        return self._read_images(root, files).noting(search.notes)

    def _read_images(self, root: Place, files: Sequence[Entry]) -> Listing:
        if self.images:
            raise InputError(f"{root} is a folder of images, not a table; leave out `images`")
        table = list_images(root, files)
        if self.pattern is None:
            table = with_labels_from_names(table)
        else:
            table = replace(with_pattern(table, self.pattern), layout="labels in the names of folders and files")
            if not self.pattern.names_top_folder:
                table, _ = with_split_folders(table, has_classes=False)
        return self._listing([table.renamed(self.columns).with_optional(["cluster", "split"])])

    def _table(self, file: Entry) -> Table:
        return read_image_table(file, self.cache, self.columns, self.images)

    def _listing(self, tables: Sequence[Table]) -> Listing:
        return listing_of(tables, self.classes, self.groups)
