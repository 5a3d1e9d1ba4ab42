"""The column of a table that names each row's image, by a path or a URL."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from unskew.data.formats.tables import ID, PATH, URL, Table
from unskew.data.http_download import is_url, public_name
from unskew.data.spelling import fold, visible
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.s3 import S3

_OTHER_NAMES = [
    f"{thing}{gap}{kind}"
    for kind in ("path", "filename", "file", "name", "url", "id")
    for thing in ("file", "image", "img")
    for gap in ("_", " ", "-", "")
    if not (thing == "file" and kind.startswith("file"))
]
FILE_COLUMNS = tuple(dict.fromkeys(["file", "image", "path", "url", "file_name", "filename", *_OTHER_NAMES]))
"""The first of these that a table has names its images."""
NAME_THE_COLUMN = "name the images' column with --column file=NAME, or as data: {ref: ..., columns: {file: NAME}}"


class NoFileColumnError(InputError):
    """No column of a table is known to name its images."""


def id_of(cell: str) -> str:
    """Spells an image's id. A table and an index are joined on this, so both must spell it alike."""
    name = cell.replace("\\", "/")
    return public_name(cell) if is_url(name) else unicodedata.normalize("NFC", name)


def file_column(table: Table, chosen: Collection[str]) -> str:
    """`chosen` has the names that the user gave to columns, which come first."""
    for name in sorted(FILE_COLUMNS, key=lambda name: name not in chosen):
        if name in table.columns:
            return name
    raise NoFileColumnError(
        f"{table.path} needs a column named {' or '.join(FILE_COLUMNS[:4])}, and has {', '.join(table.columns)}; "
        + NAME_THE_COLUMN
    )


def image_ids(table: Table, key: str) -> list[str]:
    """Gives the id of each row's image, from the file column `key`. A URL's id holds none of its secrets."""
    ids = []
    for row, cell in enumerate(table.columns[key]):
        name = cell.replace("\\", "/")
        if not _is_path_or_url(name):
            shown = public_name(name) if name else ""
            raise InputError(
                f"{table.where(row)}: {key!r} should be a path, or an http, https or s3 URL, not {shown!r}"
            )
        ids.append(id_of(cell))
    return ids


def with_paths(table: Table, key: str, folder: Place) -> Table:
    """Replaces the file column `key` by the columns ID, PATH and URL. Relative names start at `folder`."""
    columns = dict(table.columns)
    cells = columns.pop(key)
    paths_in_shard = table.column_or_empty(PATH)
    copies = _names_of_copies(cells, columns)
    disk = _Disk()
    ids = image_ids(table, key)
    paths = []
    urls = []
    for cell, image_id, path_in_shard in zip(cells, ids, paths_in_shard, strict=True):
        name = cell.replace("\\", "/")
        if is_url(name) and not path_in_shard:
            paths.append(str(disk.find(folder / copies[cell])) if cell in copies else image_id)
            urls.append(cell)
        else:
            paths.append(path_in_shard or str(disk.find(folder / name)))
            urls.append("")
    return replace(table, columns=columns | {ID: ids, PATH: paths, URL: urls})


def _names_of_copies(cells: Sequence[str], columns: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """A table of URLs may also say under what name each was saved. It counts only if no two URLs share that name."""
    names = next((columns[name] for name in FILE_COLUMNS if name in columns), None)
    if names is None:
        return {}
    copies = {url: name.replace("\\", "/") for url, name in zip(cells, names, strict=True) if is_url(url)}
    uses = Counter(copies.values())
    return {url: name for url, name in copies.items() if name and "://" not in name and uses[name] == 1}


def _is_path_or_url(name: str) -> bool:
    if "://" in name:
        return is_url(name) or name.startswith(S3)
    return bool(name)


class _Disk:
    """Finds a name that differs in letter case or in how its accents are stored, as Windows and macOS would."""

    def __init__(self) -> None:
        self._listed: dict[Place, dict[str, list[str]]] = {}

    def find(self, path: Place) -> Place:
        """Gives the path as the disk spells it. It stays as it is unless exactly one name matches."""
        if path.is_remote or "\0" in str(path) or os.path.lexists(path):
            return path
        folder = self.find(path.parent)
        matches = self._names_in(folder).get(fold(visible(path.name)), [])
        return folder / matches[0] if len(matches) == 1 else path

    def _names_in(self, folder: Place) -> dict[str, list[str]]:
        """The folder's entries, by their folded names."""
        if folder not in self._listed:
            names: dict[str, list[str]] = {}
            if os.access(folder, os.R_OK) and folder.local.is_dir():
                for entry in folder.local.iterdir():
                    names.setdefault(fold(entry.name), []).append(entry.name)
            self._listed[folder] = names
        return self._listed[folder]
