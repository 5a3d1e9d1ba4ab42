"""A user's own pictures: a table that lists them, or a folder per class."""

import os
import unicodedata
from pathlib import Path

from unskew.data import decoder, tables
from unskew.data.listing import Listing, make_listing
from unskew.data.splits import is_part, read_part
from unskew.data.tables import Table, fold, read_table, tidy
from unskew.errors import InputError

FILE_COLUMNS = ("file", "image", "path")


def read_own(path: Path) -> Listing:
    if path.is_dir():
        return read_folders(path)
    if path.suffix.lower() not in (*tables.SUFFIXES, ".txt"):
        raise InputError(f"{path} should be a CSV or TSV table, or a folder that holds a folder per class")
    return _read_rows(read_table(path, FILE_COLUMNS))


def _read_rows(table: Table) -> Listing:
    key = next(name for name in FILE_COLUMNS if name in table.columns)
    ids = [cell.replace("\\", "/") for cell in table.columns[key]]
    for row, name in enumerate(ids):
        if not name or "://" in name:
            raise InputError(f"{table.where(row)}: {key!r} should be the path of a local file, and is {name!r}")
    others = {name: cells for name, cells in table.columns.items() if name not in (key, "caption")}
    rows, captions = list(range(len(ids))), None
    if "caption" in table.columns:
        rows, captions = _gather_captions(table, ids, others)
    labels = {name: [cells[row] for row in rows] for name, cells in others.items()}
    splits, clusters = labels.pop("split", None), labels.pop("cluster", None)
    return make_listing(
        [unicodedata.normalize("NFC", ids[row]) for row in rows],
        [os.path.normpath(table.path.parent / ids[row]) for row in rows],
        parts=splits and [read_part(split, table.where(row)) for split, row in zip(splits, rows, strict=True)],
        clusters=clusters and [fold(cluster) or None for cluster in clusters],
        captions=captions,
        labels=labels,
    )


def _gather_captions(table: Table, ids: list[str], others: dict[str, list[str]]) -> tuple[list[int], list[list[str]]]:
    """A picture with several captions takes several rows. Gives each picture's first row, and its captions."""
    first: dict[str, int] = {}
    captions: dict[str, list[str]] = {}
    for row, (name, caption) in enumerate(zip(ids, table.columns["caption"], strict=True)):
        earlier = first.setdefault(name, row)
        for column, cells in others.items():
            if fold(cells[row]) != fold(cells[earlier]):
                raise InputError(
                    f"{table.where(row)}: {name!r} has another {column!r} on line {table.lines[earlier]}; "
                    "the rows of one picture may differ in their caption only"
                )
        captions.setdefault(name, []).extend([tidy(caption)] if caption else [])
    return list(first.values()), list(captions.values())


def read_folders(root: Path, skip: tuple[str, ...] = ()) -> Listing:
    """`CLASS/picture`, or `SPLIT/CLASS/picture`."""
    found = sorted(
        path.relative_to(root)
        for folder, _, names in os.walk(root, followlinks=True)
        for name in names
        if (path := Path(folder, name)).suffix.lower() in decoder.SUFFIXES
    )
    files = [
        file
        for file in found
        if len(file.parts) > 1 and not any(part.startswith(".") or part in (*skip, "__MACOSX") for part in file.parts)
    ]
    if not files:
        raise InputError(f"{root} holds no folders of pictures; expected a folder per class, such as cat/1.jpg")
    strays = [file for file in files if len(file.parts) < 3 or not is_part(file.parts[0])]
    has_splits = len(strays) < len(files)
    if has_splits and strays:
        raise InputError(f"{root} is laid out as SPLIT/CLASS/picture, but for {strays[0]}; move it into such a folder")
    return make_listing(
        [unicodedata.normalize("NFC", file.as_posix()) for file in files],
        [str(root / file) for file in files],
        parts=[read_part(file.parts[0], str(root)) for file in files] if has_splits else None,
        labels={"label": [file.parts[has_splits] for file in files]},
    )
