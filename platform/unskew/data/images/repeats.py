"""Counting an image once when a user's data lists it several times, under one name or as copies."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from unskew.data.seen import name_key


class Distinct(NamedTuple):
    rows: pa.Table
    repeated: int
    """How many rows were dropped."""
    conflicts: int
    """How many labels were dropped, because an image's rows disagree on them."""


def one_row_each(rows: pa.Table, label_columns: Sequence[str]) -> Distinct:
    """Keeps each image's first row, with the captions of all its rows and the labels on which they agree."""
    if len(rows["hash"].unique()) == len(rows):
        return Distinct(rows, repeated=0, conflicts=0)
    images = _rows_of_each_image(rows)
    kept = rows.take([copies[0] for copies in images])

    conflicts = 0
    for column in label_columns:
        cells = rows[column].to_pylist()
        labels = [{cells[row] for row in copies} - {None} for copies in images]
        conflicts += sum(len(groups) > 1 for groups in labels)
        kept = _with_cells(kept, column, [groups.pop() if len(groups) == 1 else None for groups in labels])

    captions = rows["captions"].to_pylist()
    kept = _with_cells(kept, "captions", [_all_captions(captions, copies) for copies in images])
    return Distinct(kept, repeated=len(rows) - len(kept), conflicts=conflicts)


def _rows_of_each_image(rows: pa.Table) -> list[list[int]]:
    hashes, ids, paths = (rows[name].to_pylist() for name in ("hash", "id", "path"))
    copies: dict[str, list[int]] = {}
    for row, content_hash in enumerate(hashes):
        # With no file at hand, two tables may use one name for two images. Their paths then tell them apart.
        has_file = content_hash != name_key(ids[row])
        copies.setdefault(content_hash if has_file else paths[row], []).append(row)
    return list(copies.values())


def _all_captions(captions: Sequence[list[str] | None], copies: Sequence[int]) -> list[str] | None:
    if len(copies) == 1:
        return captions[copies[0]]
    distinct = dict.fromkeys(caption for row in copies for caption in captions[row] or ())
    return list(distinct) or None


def _with_cells(rows: pa.Table, column: str, cells: Sequence[Any]) -> pa.Table:
    return rows.set_column(rows.column_names.index(column), column, pa.array(cells, rows[column].type))
