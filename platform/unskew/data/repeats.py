"""An image that a user's data lists more than once, under one name or as a copy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from unskew.data.seen import name_key


class Distinct(NamedTuple):
    rows: pa.Table
    repeated: int
    """How many rows were dropped."""
    conflicts: int
    """How many labels were, since an image's rows disagree on them."""


def one_row_each(rows: pa.Table, labels: Sequence[str]) -> Distinct:
    """Keeps each image's first row, with the captions of all its rows and the `labels` on which they agree."""
    if len(rows["hash"].unique()) == len(rows):
        return Distinct(rows, 0, 0)
    copies: dict[str, list[int]] = {}
    identities = zip(*(rows[name].to_pylist() for name in ("hash", "id", "path")), strict=True)
    for row, (content, name, path) in enumerate(identities):
        # With no file at hand, two tables may use one name for two images.
        copies.setdefault(path if content == name_key(name) else content, []).append(row)

    merged: dict[str, list[Any]] = {}
    conflicts = 0
    for column in labels:
        cells = rows[column].to_pylist()
        given = [{cells[row] for row in same} - {None} for same in copies.values()]
        conflicts += sum(len(groups) > 1 for groups in given)
        merged[column] = [min(groups) if len(groups) == 1 else None for groups in given]
    captions = rows["captions"].to_pylist()
    merged["captions"] = [_all_captions([captions[row] for row in same]) for same in copies.values()]

    kept = rows.take([same[0] for same in copies.values()])
    for column, cells in merged.items():
        kept = kept.set_column(kept.column_names.index(column), column, pa.array(cells, kept[column].type))
    return Distinct(kept, len(rows) - len(kept), conflicts)


def _all_captions(lists: Sequence[list[str] | None]) -> list[str] | None:
    if len(lists) == 1:
        return lists[0]
    return list(dict.fromkeys(caption for captions in lists for caption in captions or ())) or None
