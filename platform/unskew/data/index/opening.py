"""Opening an index: its ids are read and checked, and its vectors are left where they are."""

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from unskew.data.index.id_lists import read_id_list
from unskew.data.index.ids import as_data_spells
from unskew.data.index.index import Index
from unskew.data.index.layout import Part, find_parts
from unskew.errors import InputError
from unskew.storage.hashing import digest_of
from unskew.storage.paths import Entry


def open_index(ref: str) -> Index:
    """`ref` is an absolute path or pattern, or an s3:// URI. The index is kept until one of its files changes."""
    return _open(ref, find_parts(ref))


def index_files(ref: str) -> list[Entry]:
    """Lists every file that `open_index` reads vectors or ids from."""
    return _entries(find_parts(ref))


@lru_cache(maxsize=4)
def _open(ref: str, parts: tuple[Part, ...]) -> Index:
    files = [file for part in parts for file in part.files if file.count]
    if not files:
        raise InputError(f"the index {ref} has no vectors")
    for file in files:
        if file.width != files[0].width:
            raise InputError(
                f"{file.entry.path} has vectors of {file.width} dimensions, and {files[0].entry.name} of "
                f"{files[0].width}; an index holds one model's vectors"
            )
    ids = pa.concat_arrays([_read_ids(part) for part in parts])
    return Index(ref, digest_of(_entries(parts)), ids, files)


def _entries(parts: Sequence[Part]) -> list[Entry]:
    vectors = [file.entry for part in parts for file in part.files]
    return vectors + [part.id_list for part in parts if part.id_list]


def _read_ids(part: Part) -> pa.Array:
    first = part.files[0]
    count = sum(file.count for file in part.files)
    if not count:
        return pa.array([], pa.string())
    source = part.id_list or first.entry
    ids = as_data_spells(read_id_list(source.place) if part.id_list else first.own_ids())
    if len(ids) != count:
        holder = f"{first.entry.name} has" if len(part.files) == 1 else f"its {len(part.files)} files have"
        raise InputError(
            f"{source.path} lists {len(ids):,} ids, and {holder} {count:,} vectors; "
            "it needs one id for each vector, in the same order"
        )
    first_empty = pc.index(ids, "").as_py()
    if first_empty >= 0:
        raise InputError(f"{source.path}: vector {first_empty + 1:,} of {count:,} has an empty id")
    return ids
