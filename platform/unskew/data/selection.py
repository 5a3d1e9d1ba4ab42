"""The steps by which a listing's rows become those of one split."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.data.images.repeats import one_row_each
from unskew.data.splits import in_later_split, split_of
from unskew.storage.hashing import digest


class Selection(NamedTuple):
    """The rows that are still in, and how many have been left out for each reason."""

    rows: pa.Table
    left_out: dict[str, int]


def with_splits(rows: pa.Table, *, divided: bool) -> pa.Table:
    """Adds `split` and `repeat`, and sorts by hash. An item in no cluster is a cluster by itself."""
    ids, hashes, parts, clusters = (rows[name].to_pylist() for name in ("id", "hash", "part", "cluster"))
    clusters = [cluster or content_hash for cluster, content_hash in zip(clusters, hashes, strict=True)]
    splits = [split_of(part, cluster, divided=divided) for part, cluster in zip(parts, clusters, strict=True)]
    is_repeat = in_later_split(hashes, splits) | in_later_split(clusters, splits)
    rows = with_text_columns(rows, cluster=clusters, split=splits).append_column("repeat", pa.array(is_repeat))
    keys = [digest(f"{content_hash}:{item_id}".encode()) for content_hash, item_id in zip(hashes, ids, strict=True)]
    return rows.take(np.argsort(keys))


def without_repeats(selection: Selection, attributes: Sequence[str]) -> Selection:
    distinct = one_row_each(selection.rows, [f"@{attribute}" for attribute in attributes])
    dropped = {"repeated": distinct.repeated, "conflicting_labels": distinct.conflicts}
    return Selection(distinct.rows, selection.left_out | dropped)


def offered(rows: pa.Table) -> pa.Table:
    return rows.drop_columns(["row", "split", "repeat", "part"])


def is_in(column: pa.ChunkedArray, values: Container[str | None]) -> NDArray[np.bool_]:
    return np.array([cell in values for cell in column.to_pylist()], dtype=bool)


def with_text_columns(rows: pa.Table, **columns: Sequence[str | None]) -> pa.Table:
    """Replaces or adds these columns."""
    existing = dict(zip(rows.column_names, rows.columns, strict=True))
    return pa.table(existing | {name: pa.array(cells, pa.string()) for name, cells in columns.items()})
