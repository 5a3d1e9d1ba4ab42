"""The index of a shard, which is a Parquet or tar file that may hold the images themselves.

A shard is read through once, into an index of where every image lies and what its hash is. A plain tar is then read in
place. Parquet and compressed tars allow no seeking to one image, so their images are copied to one file in the cache.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.data.formats.tables import HASH, PATH, PROBLEM, Table, table_of_records
from unskew.data.images import decoder
from unskew.data.images.content import path_inside
from unskew.storage.hashing import digest, digest_of
from unskew.storage.paths import Entry, Place, storage_errors
from unskew.storage.reading import read_shard
from unskew.storage.writing import atomic

INDEX_VERSION = 2

Record = dict[str, Any]


@dataclass(frozen=True)
class ImageCopies:
    """The open file in the cache to which one shard's images are copied."""

    file: BinaryIO

    def add(self, content: bytes) -> Record:
        """Copies an image, and gives its PATH and HASH, or its PROBLEM.

        The path lacks the name of this file, which is added when the index is read, so that the home can be moved.
        """
        if len(content) > decoder.MAX_BYTES:
            return {PROBLEM: decoder.TOO_MANY_BYTES}
        start = self.file.tell()
        self.file.write(content)
        return {PATH: path_inside("", start, len(content)), HASH: digest(content)}


ReadRecords = Callable[[pa.NativeFile, ImageCopies], Iterator[Record]]
"""It reads an open shard, and yields a record for each image."""


def read_indexed(shard: Entry, cache: Place, image_column: str | None, read_records: ReadRecords) -> Table:
    """Gives a shard's table from its index in the cache. The index is made first if it is missing or incomplete."""
    key = digest_of(INDEX_VERSION, shard.path, shard.signature, image_column)
    index_file = cache / "shards" / f"{key}.parquet"
    copies_file = index_file.with_suffix(".pictures")
    index = read_shard(index_file)
    if index is None or not _has_its_copies(index, copies_file):
        index = _make_index(shard.place, copies_file, read_records)
        with atomic(index_file) as draft:
            pq.write_table(index, draft, write_page_checksum=True)

    columns = index.to_pydict()
    lines = columns.pop("@row")
    if PATH in columns:
        columns[PATH] = [f"{path}{copies_file}" if path.endswith("@") else path for path in columns[PATH]]
    return Table(shard.place, columns, lines, "row")


def _has_its_copies(index: pa.Table, copies_file: Place) -> bool:
    copies = copies_file.find()
    metadata = index.schema.metadata or {}
    return copies is not None and metadata.get(b"size") == str(copies.size).encode()


def _make_index(shard: Place, copies_file: Place, read_records: ReadRecords) -> pa.Table:
    with atomic(copies_file) as draft, draft.open("wb") as copies:
        with storage_errors(shard), shard.open() as file:
            table = table_of_records(shard, enumerate(read_records(file, ImageCopies(copies)), 1), "row")
        size = copies.tell()
    return pa.table({**table.columns, "@row": table.lines}, metadata={"size": str(size)})
