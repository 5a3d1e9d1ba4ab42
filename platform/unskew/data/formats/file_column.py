"""The column of a table that names each row's image, by a path or a URL."""

import os
import unicodedata
from dataclasses import replace

from unskew.data.formats.tables import ID, PATH, URL, Table
from unskew.data.http_download import is_url, public_name
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.storage.paths import S3, Place

FILE_COLUMNS = ("file", "image", "path", "url", "file_name", "filename")


def with_paths(table: Table, folder: Place) -> Table:
    """Replaces the file column by the columns ID, PATH and URL. Relative names start at `folder`."""
    key = _file_column(table)
    columns = dict(table.columns)
    cells = columns.pop(key)
    paths_in_shard = table.column_or_empty(PATH)
    disk = _Disk()
    ids = []
    paths = []
    urls = []
    for row, (cell, path_in_shard) in enumerate(zip(cells, paths_in_shard, strict=True)):
        name = cell.replace("\\", "/")
        if not _is_path_or_url(name):
            shown = public_name(name) if name else ""
            raise InputError(
                f"{table.where(row)}: {key!r} should be a path, or an http, https or s3 URL, not {shown!r}"
            )
        image_id = public_name(cell) if is_url(name) else unicodedata.normalize("NFC", name)
        ids.append(image_id)
        if is_url(name) and not path_in_shard:
            paths.append(image_id)  # until it is downloaded
            urls.append(cell)
        else:
            paths.append(path_in_shard or str(disk.find(folder / name)))
            urls.append("")
    return replace(table, columns=columns | {ID: ids, PATH: paths, URL: urls})


def _file_column(table: Table) -> str:
    for name in FILE_COLUMNS:
        if name in table.columns:
            return name
    raise InputError(
        f"{table.path} needs a column named {' or '.join(FILE_COLUMNS[:4])}, and has {', '.join(table.columns)}; "
        "name it as data: {ref: ..., columns: {file: ...}}"
    )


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
        matches = self._names_in(folder).get(fold(path.name), [])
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
