"""Which files make up an index, given a file, a folder or a pattern."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from unskew.data.index import beside, faiss_flat, npy, parquet_vectors
from unskew.data.index.vector_file import VectorFile
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place

_KINDS = "Parquet, .npy with a list of ids, clip-retrieval's folders, or a flat FAISS index"
_MAY_BE_FAISS = ("", ".bin", ".idx", *faiss_flat.SUFFIXES)
_SHARD_NUMBER = re.compile(r"[0-9a-f-]*[0-9][0-9a-f-]*")
"""A number, or a UUID such as Spark puts in its files' names."""


class Part(NamedTuple):
    """Files of vectors in the order of their rows, and the list that names those rows, unless they name their own."""

    files: tuple[VectorFile, ...]
    id_list: Entry | None


def find_parts(ref: str) -> tuple[Part, ...]:
    files = [_open_file(entry) for entry in _vector_entries(Place(ref))]
    neighbours_in = cache(beside.Neighbours)
    parts: list[Part] = []
    for file in files:
        id_list = None
        if file.takes_id_list:
            path = file.entry.place
            neighbours = neighbours_in(path.parent)
            id_list = neighbours.id_list(path)
            if id_list is None and file.needs_id_list:
                raise neighbours.missing_list(path)
        if id_list and parts and parts[-1].id_list == id_list:
            _require_one_series(parts[-1].files[-1].entry, file.entry, id_list)
            parts[-1] = Part((*parts[-1].files, file), id_list)
        else:
            parts.append(Part((file,), id_list))
    return tuple(parts)


def _vector_entries(place: Place) -> list[Entry]:
    matches = place.expand()
    if not matches:
        raise InputError(f"the index {place} does not exist")
    if len(matches) == 1:
        return _in_folder(matches[0].place) if matches[0].is_folder else matches
    if all(match.is_folder for match in matches):
        return [entry for folder in matches for entry in _in_folder(folder.place)]
    files = [match for match in matches if not match.is_folder]
    return [entry for series in _series_of_vectors(place, files) for entry in series]


def _in_folder(folder: Place) -> list[Entry]:
    """A folder must hold one index: a single file, or numbered shards."""
    if (folder / beside.CLIP_RETRIEVAL_VECTORS).is_dir():
        return _in_folder(folder / beside.CLIP_RETRIEVAL_VECTORS)
    files = _with_partitions(folder)
    by_name = {file.name: file for file in files}
    if {"images.parquet", "texts.parquet"} <= by_name.keys():
        return [by_name["images.parquet"]]
    first, *others = _series_of_vectors(folder, files)
    if others:
        raise InputError(
            f"{folder} has vectors in both {first[0].name} and {others[0][0].name}; "
            "name the images' file, or give a pattern that matches all of theirs"
        )
    return first


def _series_of_vectors(place: Place, files: Sequence[Entry]) -> list[list[Entry]]:
    """Groups the files whose names differ only in numbers. A series counts whole, so no damaged shard is skipped."""
    by_pattern = defaultdict(list)
    for file in files:
        by_pattern[_pattern(file)].append(file)
    if found := [series for series in by_pattern.values() if any(map(_holds_vectors, series))]:
        return found
    for file in files:
        if file.place.suffix in (npy.SUFFIX, *parquet_vectors.SUFFIXES, *beside.PICKLE_SUFFIXES):
            _open_file(file)  # it fails with the reason
    raise InputError(f"{place} holds no vectors; an index is {_KINDS}")


def _pattern(file: Entry) -> tuple[str, str]:
    return _SHARD_NUMBER.sub("#", file.place.stem), file.place.suffix


def _require_one_series(earlier: Entry, later: Entry, id_list: Entry) -> None:
    """Only numbers say in which order one list runs through several files."""
    if _pattern(earlier) != _pattern(later):
        raise InputError(
            f"{id_list.path} may list the ids of {earlier.name} or of {later.name}; "
            f"give each its own list, such as {later.place.stem}.ids.txt"
        )


def _with_partitions(folder: Place) -> list[Entry]:
    """Lists a folder's files, and those in subfolders named as `day=1`, into which a Parquet table is partitioned."""
    files = []
    for entry in folder.entries():
        if beside.is_hidden(entry):
            continue
        if not entry.is_folder:
            files.append(entry)
        elif "=" in entry.name:
            files += _with_partitions(entry.place)
    return files


@lru_cache(maxsize=4096)
def _holds_vectors(file: Entry) -> bool:
    path = file.place
    if path.suffix == npy.SUFFIX:
        return npy.holds_vectors(path)
    if path.suffix in parquet_vectors.SUFFIXES:
        return parquet_vectors.holds_vectors(path)
    return path.suffix in _MAY_BE_FAISS and faiss_flat.is_faiss(path)


@lru_cache(maxsize=4096)
def _open_file(file: Entry) -> VectorFile:
    """Reads only the header. An entry changes when its file does, so the cache is never stale."""
    path = file.place
    if path.suffix == npy.SUFFIX:
        return npy.open_npy(file)
    if path.suffix in parquet_vectors.SUFFIXES:
        return parquet_vectors.open_parquet(file)
    if path.suffix in beside.PICKLE_SUFFIXES:
        raise InputError(
            f"{path} is a pickle, which is never loaded, as it can run code; save the vectors with numpy.save, "
            "and their ids beside them in ids.txt"
        )
    if path.suffix in faiss_flat.SUFFIXES or faiss_flat.is_faiss(path):
        return faiss_flat.open_faiss(file)
    raise InputError(f"{path} is not an index that can be read; give {_KINDS}")
