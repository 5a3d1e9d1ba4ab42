"""From the rows of a user's tables to a listing, whatever kind of file they came in."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from unskew.data.formats.class_names import name_classes
from unskew.data.formats.shards import HASH, PATH, PROBLEM
from unskew.data.formats.tables import Table
from unskew.data.listing import NO_LABEL, Listing, make_listing
from unskew.data.spelling import fold, tidy
from unskew.data.splits import read_part
from unskew.data.web import is_url, public_name
from unskew.errors import InputError
from unskew.storage.paths import Place

FILE_COLUMNS = ("file", "image", "path", "url", "file_name", "filename")
_ID, _URL = "@id", "@url"
_YES_OR_NO = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0, "": 0}


def with_paths(table: Table, folder: str) -> Table:
    """With each row's id and its path or URL, in the place of its file column."""
    key = next((name for name in FILE_COLUMNS if name in table.columns), None)
    if key is None:
        raise InputError(
            f"{table.path} needs a column named {' or '.join(FILE_COLUMNS[:4])}, and has {', '.join(table.columns)}; "
            "name it as data: {ref: ..., columns: {file: ...}}"
        )
    columns, empty = dict(table.columns), [""] * len(table.lines)
    ids, paths, urls, on_disk = [], [], [], _as_on_disk()
    for row, (cell, known) in enumerate(zip(columns.pop(key), columns.get(PATH, empty), strict=True)):
        name = cell.replace("\\", "/")
        if not name or ("://" in name and not is_url(name) and not Place(name).is_remote):
            shown = public_name(name) if name else ""
            raise InputError(
                f"{table.where(row)}: {key!r} should be a path, or an http, https or s3 URL, not {shown!r}"
            )
        remote = is_url(name) and not known
        ids.append(public_name(cell) if is_url(name) else unicodedata.normalize("NFC", name))
        urls.append(cell if remote else "")
        paths.append(ids[-1] if remote else known or on_disk(str(Place(folder) / name)))
    return replace(table, columns=columns | {_ID: ids, PATH: paths, _URL: urls})


def _as_on_disk() -> Callable[[str], str]:
    """Finds a name that differs in letter case or in how its accents are stored, as Windows and macOS would."""

    @cache
    def names_in(folder: str) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in os.listdir(folder) if os.access(folder, os.R_OK) and os.path.isdir(folder) else ():  # noqa: PTH112, PTH208
            names.setdefault(fold(name), []).append(name)
        return names

    def find(path: str) -> str:
        if Place(path).is_remote or "\0" in path or os.path.lexists(path):
            return path
        folder = find(str(Place(path).parent))
        matches = names_in(folder).get(fold(path.rpartition("/")[2]), [])
        return str(Place(folder) / matches[0]) if len(matches) == 1 else path

    return find


def listing_of(tables: Sequence[Table], classes: str | None) -> Listing:
    names = dict.fromkeys(name for table in tables for name in table.columns)
    columns = {
        name: [cell for table in tables for cell in table.columns.get(name, [""] * len(table.lines))] for name in names
    }
    places = [(table, row) for table in tables for row in range(len(table.lines))]

    def where(row: int) -> str:
        return places[row][0].where(places[row][1])

    queries = "query" in columns
    texts = columns.pop("query" if queries else "caption", None) or columns.pop("captions", None)
    if texts and queries and "relevant" in columns:
        marks = enumerate(columns.pop("relevant"))
        texts = [text if _is_relevant(mark, where(row)) else "" for text, (row, mark) in zip(texts, marks, strict=True)]
    captions = None
    if texts:
        rows, captions = _gather(columns, texts, where, strict=not queries)
        columns = {name: [cells[row] for row in rows] for name, cells in columns.items()}
        places = [places[row] for row in rows]
    splits, clusters = columns.pop("split", None), columns.pop("cluster", None)
    labels = {
        name: [public_name(cell) if is_url(cell) else cell for cell in cells]
        for name, cells in columns.items()
        if not name.startswith("@")
    }
    listing = make_listing(
        columns[_ID],
        columns[PATH],
        parts=splits and [read_part(split, where(row)) for row, split in enumerate(splits)],
        clusters=clusters and ["" if name in NO_LABEL else name for name in map(fold, clusters)],
        captions=captions,
        labels=labels | ({"label": name_classes(labels["label"], classes)} if "label" in labels else {}),
        urls=columns[_URL],
        hashes=columns.get(HASH),
        problems=columns.get(PROBLEM),
    )
    return replace(listing, queries=queries)


def _is_relevant(mark: str, where: str) -> bool:
    try:
        return float(_YES_OR_NO.get(fold(mark), mark.replace(",", "."))) > 0
    except ValueError:
        raise InputError(f"{where}: 'relevant' should be a number, yes or no, not {mark!r}") from None


def _gather(
    columns: dict[str, list[str]], texts: list[str], where: Callable[[int], str], *, strict: bool
) -> tuple[list[int], list[list[str]]]:
    """An image with several texts takes several rows. Gives each image's first row, and its texts.

    Beside queries, a column may describe the query, and so differ between an image's rows. Such a column is dropped.
    """
    first: dict[str, int] = {}
    gathered: dict[str, list[str]] = {}
    # An image inside a Parquet file has another path in each of its rows.
    keys = zip(columns[PATH], columns[_ID], columns.get(HASH, [""] * len(texts)), strict=True)
    paths = [f"{name}:{content}" if content else path for path, name, content in keys]
    for row, (path, text) in enumerate(zip(paths, texts, strict=True)):
        if (earlier := first.setdefault(path, row)) != row:
            for name, cells in list(columns.items()):
                if not name.startswith("@") and fold(cells[row]) != fold(cells[earlier]):
                    if strict or name in ("split", "cluster"):
                        raise InputError(
                            f"{where(row)}: {columns[_ID][row]!r} has another {name!r} on "
                            f"{where(earlier).rpartition(', ')[2]}; an image's rows may differ in their text only"
                        )
                    del columns[name]
        gathered.setdefault(path, []).extend([tidy(text)] if text else [])
    return list(first.values()), list(gathered.values())
